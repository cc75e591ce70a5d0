/* MATLAB's .mat files. matio reads version 5, and writes both that and 7.3. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "client/formats/containers/containers.h"
#include "client/formats/containers/matlab_checks.h"
#include "client/formats/walk.h"

enum { MAX_NAME = 63, MAX_DEFLATE_RATIO = 1032, VERSION_5_BYTES = INT32_MAX - 1024 };

static const char *const codes[] = {
    [MAT_C_DOUBLE] = "f8", [MAT_C_SINGLE] = "f4", [MAT_C_INT8] = "i1",  [MAT_C_UINT8] = "u1",
    [MAT_C_INT16] = "i2",  [MAT_C_UINT16] = "u2", [MAT_C_INT32] = "i4", [MAT_C_UINT32] = "u4",
    [MAT_C_INT64] = "i8",  [MAT_C_UINT64] = "u8"};

/* matio tells of some failures only in its log, which has no context. */
static struct error logged;

static void keep_message(int level, char *message) {
    if (level & (MATIO_LOG_LEVEL_ERROR | MATIO_LOG_LEVEL_CRITICAL) && !logged.kind)
        error_set(&logged, ERROR_INVALID, "the file is damaged: %s",
                  quote(text_of(message)).string);
}

static bool check(bool good, struct error *error) {
    if (logged.kind)
        *error = logged;
    return !logged.kind && (good || FAIL(error, ERROR_INVALID, "matio failed on it"));
}

static void begin_log(void) {
    logged.kind = ERROR_NONE;
    Mat_LogInitFunc("cxctl", keep_message);
}

static bool is_array(const matvar_t *variable) {
    return variable->class_type >= MAT_C_DOUBLE && variable->class_type <= MAT_C_UINT64;
}

static bool mat_list(const struct input *input, struct visitor visitor, struct error *error) {
    enum mat_ft version;
    if (!find_version(input->file, &version, error))
        return false;
    if (version == MAT_FT_MAT73)
        return hdf5_list(input, visitor, error);
    begin_log();
    mat_t *mat = Mat_Open(input->path, MAT_ACC_RDONLY);
    /* The one with no name holds the state of objects. */
    for (matvar_t *variable; mat && (variable = Mat_VarReadNextInfo(mat)); Mat_VarFree(variable))
        visitor.visit(variable->name ? variable->name : "",
                      is_array(variable) && variable->name && *variable->name, visitor.context);
    Mat_Close(mat);
    return check(mat, error);
}

struct variable {
    struct source source;
    mat_t *mat;
    matvar_t *info;
    struct contents contents;
    int64_t done;
    char *memory;
};

static double part_at(enum matio_classes class, const void *parts, size_t i) {
    switch (class) {
    case MAT_C_INT8:
        return ((const int8_t *)parts)[i];
    case MAT_C_UINT8:
        return ((const uint8_t *)parts)[i];
    case MAT_C_INT16:
        return ((const int16_t *)parts)[i];
    case MAT_C_UINT16:
        return ((const uint16_t *)parts)[i];
    case MAT_C_INT32:
        return ((const int32_t *)parts)[i];
    default:
        return ((const uint32_t *)parts)[i];
    }
}

static void interleave(enum matio_classes class, const mat_complex_split_t *split, size_t count,
                       size_t size, char *to) {
    for (size_t i = 0; i < 2 * count; i++, to += size) {
        const char *parts = i % 2 ? split->Im : split->Re;
        if (class <= MAT_C_SINGLE)
            memcpy(to, parts + i / 2 * size, size);
        else if (size == sizeof(float))
            *(float *)to = (float)part_at(class, parts, i / 2);
        else
            *(double *)to = part_at(class, parts, i / 2);
    }
}

static bool next_piece(struct source *source, struct error *error) {
    struct variable *variable = (struct variable *)source;
    bool complex = variable->info->isComplex;
    int64_t total = shape_size(&variable->contents.shape), limit = piece_elements(total),
            count = total - variable->done < limit ? total - variable->done : limit;
    size_t size = variable->contents.encoding.part_size, part_bytes = (size_t)limit * size;
    if (count == 0)
        return true;
    if (!variable->memory && !(variable->memory = calloc(complex ? 4 : 1, part_bytes)))
        return FAIL(error, ERROR_NO_MEMORY, "no memory to read it");
    char *piece = variable->memory;
    mat_complex_split_t split = {complex ? piece + 2 * part_bytes : NULL,
                                 complex ? piece + 3 * part_bytes : NULL};
    if (!check(Mat_VarReadDataLinear(variable->mat, variable->info,
                                     complex ? (void *)&split : piece, (int)variable->done, 1,
                                     (int)count) == 0,
               error))
        return false;
    if (complex)
        interleave(variable->info->class_type, &split, (size_t)count, size, piece);
    variable->done += count;
    source->piece = piece;
    source->length = (size_t)count * size * (complex ? 2 : 1);
    return true;
}

static bool describe(const matvar_t *info, int64_t file_bytes, struct contents *contents,
                     struct error *error) {
    struct encoding *encoding = &contents->encoding;
    struct shape *shape = &contents->shape;
    if (info->rank > MAX_RANK)
        return FAIL(error, ERROR_LIMIT, "its shape is past the limit of %d axes", MAX_RANK);
    for (shape->rank = 0; shape->rank < info->rank; shape->rank++)
        shape->extent[shape->rank] = (int64_t)info->dims[shape->rank];
    drop_matlab_row(shape);
    contents->fortran_order = true;
    encoding_parse(text_of(info->isLogical && info->class_type == MAT_C_UINT8
                               ? "b1"
                               : codes[info->class_type]),
                   encoding);
    if (!shape_check(shape, error))
        return false;
    if (shape_size(shape) > file_bytes * (info->compression ? MAX_DEFLATE_RATIO : 1))
        return FAIL(error, ERROR_INVALID, "the file is cut short: it cannot hold shape %s",
                    shape_format(shape).string);
    if (shape_size(shape) * (int64_t)encoding->part_size > INT64_C(1) << 31)
        return FAIL(error, ERROR_LIMIT,
                    "it is past the limit of 2 GiB for version 5: save it with -v7.3");
    if (!info->isComplex)
        return true;
    if (encoding->kind != 'f' && encoding->part_size == 8)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "it holds complex integers of 64 bits, which cxd cannot store");
    return encoding_parse(
        text_of(encoding->part_size > (encoding->kind == 'f' ? 4 : 2) ? "c16" : "c8"), encoding);
}

static bool mat_read(struct input *input, const struct contents *contents, struct host_array *array,
                     struct error *error) {
    enum mat_ft version;
    if (!find_version(input->file, &version, error))
        return false;
    if (version == MAT_FT_MAT73)
        return hdf5_read(input, contents, array, error);
    begin_log();
    struct variable variable = {.source.next = next_piece,
                                .mat = Mat_Open(input->path, MAT_ACC_RDONLY)};
    int index = 0;
    for (; variable.mat && (variable.info = Mat_VarReadNextInfo(variable.mat)); index++) {
        if (variable.info->name && strcmp(variable.info->name, input->name) == 0)
            break;
        Mat_VarFree(variable.info);
    }
    bool good = check(variable.info && is_array(variable.info), error) &&
                describe(variable.info, bytes_left(input->file), &variable.contents, error) &&
                source_read(&variable.source, input, &variable.contents, array, error) &&
                check_variable(input->file, index, shape_size(&array->shape), error);
    free(variable.memory);
    Mat_VarFree(variable.info);
    Mat_Close(variable.mat);
    return good;
}

/* matio takes the whole array at once, in Fortran order, with the real parts first. */
static void split_parts(const struct output *output, const struct host_array *array, char *parts) {
    enum { OBSERVED_STEP = 1 << 16 };
    size_t count = (size_t)shape_size(&array->shape), size = dtype_size(array->dtype),
           part = dtype_part_size(array->dtype);
    struct walk walk = walk_of(&array->shape, true);
    for (size_t i = 0; i < count; i++, walk_on(&walk)) {
        for (size_t at = 0; at < size; at += part)
            memcpy(parts + at * count + i * part,
                   (const char *)array->elements + (size_t)walk.place * size + at, part);
        if (i % OBSERVED_STEP == 0)
            observe(output->observer, i * size, count * size);
    }
}

static matvar_t *make_variable(const char *name, const struct host_array *array,
                               mat_complex_split_t *split) {
    static const struct {
        enum matio_classes class;
        enum matio_types type;
    } types[] = {[DTYPE_BOOL] = {MAT_C_UINT8, MAT_T_UINT8},
                 [DTYPE_INT32] = {MAT_C_INT32, MAT_T_INT32},
                 [DTYPE_INT64] = {MAT_C_INT64, MAT_T_INT64},
                 [DTYPE_FLOAT32] = {MAT_C_SINGLE, MAT_T_SINGLE},
                 [DTYPE_FLOAT64] = {MAT_C_DOUBLE, MAT_T_DOUBLE}};
    const struct shape *shape = &array->shape;
    size_t extents[MAX_RANK] = {1, 1};
    for (int axis = 0; axis < shape->rank; axis++)
        extents[axis + (shape->rank == 1)] = (size_t)shape->extent[axis];
    enum dtype part = dtype_part(array->dtype);
    bool complex = part != array->dtype;
    return Mat_VarCreate(name, types[part].class, types[part].type,
                         shape->rank < 2 ? 2 : shape->rank, extents, complex ? split : split->Re,
                         MAT_F_DONT_COPY_DATA | (complex ? MAT_F_COMPLEX : 0) |
                             (part == DTYPE_BOOL ? MAT_F_LOGICAL : 0));
}

static bool is_variable_name(const char *name) {
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_')
        length++;
    return isalpha((unsigned char)*name) && !name[length] && length <= MAX_NAME;
}

static bool write_version(const struct output *output, const struct host_array *array,
                          enum mat_ft version, struct error *error) {
    struct file_path path;
    size_t bytes = host_array_bytes(array);
    if (!is_variable_name(output->name))
        return FAIL(error, ERROR_INVALID, "%s is not a name that MATLAB allows",
                    quote(text_of(output->name)).string);
    if (!output_path(output, array, &path, error))
        return false;
    char *parts = malloc(bytes + 1);
    if (!parts)
        return FAIL(error, ERROR_NO_MEMORY, "no memory to put it in MATLAB's order");
    split_parts(output, array, parts);
    begin_log();
    mat_complex_split_t split = {parts, parts + bytes / 2};
    matvar_t *variable = make_variable(output->name, array, &split);
    mat_t *mat = variable ? Mat_CreateVer(path.string, NULL, version) : NULL;
    bool written = mat && Mat_VarWrite(mat, variable, MAT_COMPRESSION_NONE) == 0;
    written = Mat_Close(mat) == 0 && written;
    Mat_VarFree(variable);
    free(parts);
    /* It does not check its writes. */
    return check(written && bytes_left(output->file) > (int64_t)bytes, error) &&
           find_version(output->file, &version, error);
}

static bool mat_write(const struct output *output, const struct host_array *array,
                      struct error *error) {
    return write_version(output, array,
                         host_array_bytes(array) > VERSION_5_BYTES ? MAT_FT_MAT73 : MAT_FT_MAT5,
                         error);
}

static bool mat73_write(const struct output *output, const struct host_array *array,
                        struct error *error) {
    return write_version(output, array, MAT_FT_MAT73, error);
}

EXPORTED const struct format mat_format = {"mat", .read = mat_read, mat_write, CONTAINER, mat_list};
EXPORTED const struct format mat73_format = {"mat73", .read = mat_read, mat73_write, CONTAINER,
                                             mat_list};
