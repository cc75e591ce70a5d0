/* HDF5 files, MATLAB's among them. Each job ends with H5close, which releases all its identifiers.
 */
#include <hdf5.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/formats/containers/containers.h"

struct dataset {
    struct source source;
    hid_t id, space, type; /* the last is that of an element in a piece */
    struct contents contents;
    struct shape stored;
    int64_t done;
    char *piece;
};

static herr_t take_cause(unsigned depth, const H5E_error2_t *entry, void *error) {
    if (depth == 0 || strstr(entry->desc, "filter '"))
        error_set(error, ERROR_INVALID, "HDF5: %s", quote(text_of(entry->desc)).string);
    const char *system = strstr(entry->desc, "error message = ");
    if (depth == 0 && system)
        error_set(error, ERROR_INVALID, "%.*s", (int)strcspn(system + 17, "'"), system + 17);
    return 0;
}

/* Always false: sets the error to the library's innermost one. */
static bool failed(struct error *error) {
    error_set(error, ERROR_INVALID, "HDF5 cannot read it");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_cause, error);
    return false;
}

static hid_t open_file(const char *path, struct error *error) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0 && !failed(error))
        error_set(error, ERROR_INVALID, "the file is cut short, in use or of another kind: %s",
                  error->message);
    return file;
}

/* The type in memory of a real number, or H5I_INVALID_HID if cxd has none. h5py's bool is an enum.
 */
static hid_t find_real(hid_t type, struct encoding *encoding) {
    size_t size = H5Tget_size(type);
    H5T_class_t class = H5Tget_class(type);
    bool is_bool = class == H5T_ENUM && size == 1 && H5Tget_nmembers(type) == 2 &&
                   H5Tget_member_index(type, "TRUE") == 1;
    if (size > 8 || !(is_bool || class == H5T_INTEGER || class == H5T_FLOAT))
        return H5I_INVALID_HID;
    hid_t native = class != H5T_FLOAT ? H5Tget_native_type(type, H5T_DIR_ASCEND)
                   : size > 4         ? H5T_NATIVE_DOUBLE
                                      : H5T_NATIVE_FLOAT;
    char code[32];
    snprintf(code, sizeof code, "%c%zu",
             is_bool                             ? 'b'
             : class == H5T_FLOAT                ? 'f'
             : H5Tget_sign(type) == H5T_SGN_NONE ? 'u'
                                                 : 'i',
             H5Tget_size(native));
    return encoding_parse(text_of(code), encoding) ? native : H5I_INVALID_HID;
}

static hid_t complex_type(const char *real, const char *imaginary, hid_t part) {
    size_t size = H5Tget_size(part);
    hid_t type = H5Tcreate(H5T_COMPOUND, 2 * size);
    H5Tinsert(type, real, 0, part);
    H5Tinsert(type, imaginary, size, part);
    return type;
}

/* Parts that are integers become floats that hold them exactly, which none does for 64 bits. */
static hid_t find_complex(hid_t type, struct encoding *encoding) {
    char names[2][16] = {""};
    bool wide = false;
    for (unsigned member = 0; member < 2; member++) {
        char *name = H5Tget_member_name(type, member);
        int part = name ? part_named(text_of(name)) : -1;
        if (part >= 0)
            snprintf(names[part], sizeof names[part], "%s", name);
        H5free_memory(name);
        if (find_real(H5Tget_member_type(type, member), encoding) < 0 ||
            (encoding->kind != 'f' && encoding->part_size == 8))
            return H5I_INVALID_HID;
        wide |= encoding->part_size > (encoding->kind == 'f' ? 4 : 2);
    }
    encoding_parse(text_of(wide ? "c16" : "c8"), encoding);
    return *names[0] && *names[1]
               ? complex_type(names[0], names[1], wide ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT)
               : H5I_INVALID_HID;
}

/* Empty unless MATLAB wrote the object. */
struct matlab_class {
    char string[32];
};

static struct matlab_class matlab_class(hid_t object) {
    struct matlab_class class = {""};
    if (H5Aexists(object, "MATLAB_class") <= 0)
        return class;
    hid_t attribute = H5Aopen(object, "MATLAB_class", H5P_DEFAULT), type = H5Aget_type(attribute);
    if (H5Tis_variable_str(type) || H5Tget_size(type) >= sizeof class.string ||
        H5Sget_simple_extent_npoints(H5Aget_space(attribute)) != 1 ||
        H5Aread(attribute, type, class.string) < 0)
        class.string[0] = '?';
    H5Aclose(attribute);
    return class;
}

/* False unless it is a dataset of numbers. MATLAB stores text and objects as integers too. */
static bool find_type(struct dataset *dataset) {
    struct encoding *encoding = &dataset->contents.encoding;
    if (H5Iget_type(dataset->id) != H5I_DATASET)
        return false;
    hid_t type = H5Dget_type(dataset->id);
    dataset->type = H5Tget_class(type) == H5T_COMPOUND && H5Tget_nmembers(type) == 2
                        ? find_complex(type, encoding)
                        : find_real(type, encoding);
    struct matlab_class class = matlab_class(dataset->id);
    dataset->contents.fortran_order = *class.string;
    if (!*class.string || dataset->type < 0)
        return dataset->type >= 0;
    const char *name = class.string;
    name = !strcmp(name, "double")    ? "f8"
           : !strcmp(name, "single")  ? "f4"
           : !strcmp(name, "logical") ? "b1"
                                      : name;
    struct encoding named;
    if (!encoding_parse(text_of(name), &named))
        return false;
    if (H5Aexists(dataset->id, "MATLAB_empty") > 0 || (named.kind == 'b' && H5Tget_size(type) == 1))
        *encoding = named;
    return true;
}

static bool is_stored_elsewhere(hid_t object) {
    if (H5Iget_type(object) != H5I_DATASET)
        return false;
    hid_t creation = H5Dget_create_plist(object);
    bool elsewhere = H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0;
    H5Pclose(creation);
    return elsewhere;
}

struct listing {
    struct visitor visitor;
    struct error *error;
    bool is_matlab;
};

/* A soft link is not followed, since what it names is visited too. */
static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    struct listing *listing = context;
    if (link->type == H5L_TYPE_SOFT ||
        (listing->is_matlab && *name == '#' && link->type == H5L_TYPE_HARD))
        return 0;
    struct dataset dataset = {.id = link->type == H5L_TYPE_HARD ? H5Oopen(root, name, H5P_DEFAULT)
                                                                : H5I_INVALID_HID};
    if (link->type != H5L_TYPE_HARD || is_stored_elsewhere(dataset.id))
        return !FAIL(
            listing->error, ERROR_UNSUPPORTED,
            "%s links to data in another file, which is not followed: copy the data into this one",
            quote(text_of(name)).string);
    if (dataset.id < 0)
        return !failed(listing->error);
    /* MATLAB's sparse matrices are groups, whose parts have no class. */
    if (H5Iget_type(dataset.id) == H5I_DATASET)
        listing->visitor.visit(
            name, find_type(&dataset) && (dataset.contents.fortran_order || !listing->is_matlab),
            listing->visitor.context);
    H5Oclose(dataset.id);
    return 0;
}

bool hdf5_list(const struct input *input, struct visitor visitor, struct error *error) {
    char start[6] = "";
    struct listing listing = {visitor, error,
                              pread(fileno(input->file), start, sizeof start, 0) > 0 &&
                                  memcmp(start, "MATLAB", sizeof start) == 0};
    hid_t file = open_file(input->path, error);
    herr_t status = file < 0 ? 1 : H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &listing);
    if (status < 0)
        failed(error);
    H5close();
    return status == 0;
}

/* Selects the largest box that starts at element `first`, is one run, and has at most `limit`. */
static hid_t select_run(hid_t space, const struct shape *shape, int64_t first, int64_t limit,
                        int64_t *length) {
    hsize_t start[MAX_RANK], count[MAX_RANK];
    bool split = false;
    *length = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t stride = shape_span(shape, axis + 1, shape->rank),
                index = first / stride % shape->extent[axis], left = shape->extent[axis] - index;
        int64_t taken = split                   ? left
                        : stride > limit        ? 1
                        : limit / stride < left ? limit / stride
                                                : left;
        split |= stride <= limit;
        start[axis] = (hsize_t)index;
        count[axis] = (hsize_t)taken;
        *length *= taken;
    }
    if (shape->rank > 0)
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
    return H5Screate_simple(shape->rank, count, NULL);
}

static bool next_run(struct source *source, struct error *error) {
    struct dataset *dataset = (struct dataset *)source;
    int64_t total = shape_size(&dataset->stored), limit = piece_elements(total), length;
    size_t size = H5Tget_size(dataset->type);
    if (dataset->done == total)
        return true;
    if (!dataset->piece && !(dataset->piece = calloc((size_t)limit, size)))
        return FAIL(error, ERROR_NO_MEMORY, "no memory to read it");
    hid_t memory = select_run(dataset->space, &dataset->stored, dataset->done, limit, &length);
    if (H5Dread(dataset->id, dataset->type, memory, dataset->space, H5P_DEFAULT, dataset->piece) <
        0)
        return failed(error);
    dataset->done += length;
    source->piece = dataset->piece;
    source->length = (size_t)length * size;
    return true;
}

/* MATLAB stores its axes in reverse, and for an empty array only its extents. */
static bool find_shape(struct dataset *dataset, struct error *error) {
    struct shape *stored = &dataset->stored, *shape = &dataset->contents.shape;
    hsize_t extents[H5S_MAX_RANK];
    dataset->space = H5Dget_space(dataset->id);
    stored->rank = H5Sget_simple_extent_dims(dataset->space, extents, NULL);
    if (stored->rank < 0)
        return failed(error);
    if (H5Sget_simple_extent_type(dataset->space) == H5S_NULL)
        return FAIL(error, ERROR_INVALID, "the dataset has no shape");
    bool is_matlab = dataset->contents.fortran_order;
    shape->rank = stored->rank;
    for (int axis = 0; axis < stored->rank; axis++)
        shape->extent[is_matlab ? stored->rank - 1 - axis : axis] = stored->extent[axis] =
            (int64_t)extents[axis];
    if (!shape_check(stored, error))
        return false;
    if (is_matlab && H5Aexists(dataset->id, "MATLAB_empty") > 0) {
        shape->rank = shape_size(stored) <= MAX_RANK ? (int)shape_size(stored) : 0;
        if (!shape->rank ||
            H5Dread(dataset->id, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, shape->extent) <
                0 ||
            !shape_check(shape, error) || shape_size(shape) > 0)
            return FAIL(error, ERROR_INVALID, "the extents of its empty array are damaged");
        *stored = *shape;
    }
    if (is_matlab)
        drop_matlab_row(shape);
    return true;
}

bool hdf5_read(struct input *input, const struct contents *contents, struct host_array *array,
               struct error *error) {
    (void)contents;
    hid_t file = open_file(input->path, error);
    struct dataset dataset = {.source.next = next_run,
                              .id = H5Dopen2(file, input->name, H5P_DEFAULT)};
    bool good = file >= 0 && (find_type(&dataset) || failed(error)) &&
                find_shape(&dataset, error) &&
                source_read(&dataset.source, input, &dataset.contents, array, error);
    free(dataset.piece);
    H5close();
    return good;
}

/* As h5py stores it. */
static hid_t type_of(enum dtype dtype) {
    hid_t part = dtype_part(dtype) == DTYPE_FLOAT32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
    if (dtype_kind(dtype) >= KIND_REAL)
        return dtype_kind(dtype) == KIND_REAL ? part : complex_type("r", "i", part);
    if (dtype != DTYPE_BOOL)
        return dtype == DTYPE_INT32 ? H5T_NATIVE_INT32 : H5T_NATIVE_INT64;
    hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(type, "FALSE", &(int8_t){0});
    H5Tenum_insert(type, "TRUE", &(int8_t){1});
    return type;
}

static bool write_dataset(hid_t file, const struct output *output, const struct host_array *array) {
    hsize_t extents[MAX_RANK];
    for (int axis = 0; axis < array->shape.rank; axis++)
        extents[axis] = (hsize_t)array->shape.extent[axis];
    hid_t space = H5Screate_simple(array->shape.rank, extents, NULL), type = type_of(array->dtype),
          links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, true);
    hid_t dataset = H5Dcreate2(file, output->name, type, space, links, H5P_DEFAULT, H5P_DEFAULT);
    int64_t total = shape_size(&array->shape), length;
    size_t size = dtype_size(array->dtype);
    for (int64_t done = 0; dataset >= 0 && done < total; done += length) {
        hid_t memory = select_run(space, &array->shape, done, piece_elements(total), &length);
        if (H5Dwrite(dataset, type, memory, space, H5P_DEFAULT,
                     (const char *)array->elements + (size_t)done * size) < 0)
            return false;
        observe(output->observer, (size_t)(done + length) * size, (size_t)total * size);
    }
    return dataset >= 0 && H5Dclose(dataset) >= 0 && H5Fclose(file) >= 0;
}

static bool hdf5_write(const struct output *output, const struct host_array *array,
                       struct error *error) {
    struct file_path path;
    if (!output_path(output, array, &path, error))
        return false;
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t file = H5Fcreate(path.string, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    bool written = (file >= 0 && write_dataset(file, output, array)) || failed(error);
    H5close();
    return written;
}

EXPORTED const struct format hdf5_format = {"hdf5", .read = hdf5_read, hdf5_write, CONTAINER,
                                            hdf5_list};
