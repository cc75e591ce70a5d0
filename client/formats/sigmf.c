/* SigMF recordings: a .sigmf-data of samples, with the channels of each side by side, and a
 * .sigmf-meta of JSON that describes them. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "client/formats/elements.h"
#include "client/formats/lines.h"

/* Such as cf32_le, ri16_be or cu8. Integers become float32, as in SigMF's own Python package. */
static bool parse_datatype(const char *name, struct encoding *encoding) {
    static const struct {
        const char *name;
        size_t size;
    } parts[] = {{"f64", 8}, {"f32", 4}, {"i32", 4}, {"u32", 4},
                 {"i16", 2}, {"u16", 2}, {"i8", 1},  {"u8", 1}};
    static const enum dtype dtypes[2][2] = {{DTYPE_FLOAT32, DTYPE_FLOAT64},
                                            {DTYPE_COMPLEX64, DTYPE_COMPLEX128}};
    if (*name != 'c' && *name != 'r')
        return false;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        size_t length = strlen(parts[i].name), size = parts[i].size;
        if (strncmp(name + 1, parts[i].name, length) != 0)
            continue;
        const char *ending = name + 1 + length;
        *encoding = (struct encoding){name[1], size, dtypes[*name == 'c'][size == 8],
                                      strcmp(ending, "_be") == 0};
        return encoding->big_endian || strcmp(ending, "_le") == 0 || (!*ending && size == 1);
    }
    return false;
}

/* Leaves `count` as it is if the key is missing. */
static bool read_count(const json_t *object, const char *key, int64_t *count, struct error *error) {
    const json_t *value = json_object_get(object, key);
    if (!value)
        return true;
    double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number >= 0x1p62 || number != floor(number))
        return FAIL(error, ERROR_INVALID, "its %s is not a count", key);
    *count = (int64_t)number;
    return true;
}

static bool add_gap(struct contents *contents, struct gap gap, struct error *error) {
    int count = contents->gap_count;
    if (count == MAX_GAPS)
        return FAIL(error, ERROR_LIMIT,
                    "it is past the limit of %d captures with core:header_bytes", MAX_GAPS);
    if (count > 0 && gap.row < contents->gaps[count - 1].row)
        return FAIL(error, ERROR_INVALID, "its captures are not in the order of core:sample_start");
    contents->gaps[contents->gap_count++] = gap;
    return true;
}

/* Raises the first extent to the furthest that a capture or an annotation reaches. */
static bool read_segments(const json_t *segments, int64_t offset, struct contents *contents,
                          struct error *error) {
    int64_t *samples = &contents->shape.extent[0];
    for (size_t i = 0; i < json_array_size(segments); i++) {
        const json_t *segment = json_array_get(segments, i);
        int64_t start = 0, count = 0, header_bytes = 0;
        if (!read_count(segment, "core:sample_start", &start, error) ||
            !read_count(segment, "core:sample_count", &count, error) ||
            !read_count(segment, "core:header_bytes", &header_bytes, error))
            return false;
        if (header_bytes > 0 &&
            !add_gap(contents, (struct gap){start > offset ? start - offset : 0, header_bytes},
                     error))
            return false;
        if (start + count - offset > *samples)
            *samples = start + count - offset;
    }
    return true;
}

static bool read_layout(const json_t *root, struct contents *contents, struct error *error) {
    const json_t *global = json_object_get(root, "global");
    int64_t channels = 1, offset = 0;
    if (!read_count(global, "core:num_channels", &channels, error) ||
        !read_count(global, "core:offset", &offset, error) ||
        !read_count(global, "core:trailing_bytes", &contents->trailing_bytes, error) ||
        !read_segments(json_object_get(root, "captures"), offset, contents, error) ||
        !read_segments(json_object_get(root, "annotations"), offset, contents, error))
        return false;
    if (channels == 0)
        return FAIL(error, ERROR_INVALID, "its core:num_channels is 0");
    contents->shape = (struct shape){channels > 1 ? 2 : 1, {contents->shape.extent[0], channels}};
    return shape_check(&contents->shape, error);
}

static bool read_metadata(const json_t *root, struct contents *contents, struct error *error) {
    const json_t *global = json_object_get(root, "global"),
                 *dataset = json_object_get(global, "core:dataset");
    const char *datatype = json_string_value(json_object_get(global, "core:datatype"));
    const char *sha512 = json_string_value(json_object_get(global, "core:sha512"));
    const char *name = json_is_string(dataset) ? json_string_value(dataset) : "";
    *contents = (struct contents){.open_ended = true};
    if (!datatype)
        return FAIL(error, ERROR_INVALID, "this is not SigMF metadata: it has no core:datatype");
    if (!parse_datatype(datatype, &contents->encoding))
        return FAIL(error, ERROR_INVALID,
                    "its core:datatype %s is not one such as cf32_le, ri16_be or cu8",
                    quote(text_of(datatype)).string);
    if (json_is_true(json_object_get(global, "core:metadata_only")))
        return FAIL(error, ERROR_INVALID, "it is core:metadata_only, so it has no samples");
    if (dataset && (!*name || strchr(name, '/') || strlen(name) > NAME_MAX))
        return FAIL(error, ERROR_INVALID,
                    "its core:dataset is not the name of a file in the same folder");
    snprintf(contents->data_name, sizeof contents->data_name, "%s", name);
    snprintf(contents->sha512, sizeof contents->sha512, "%s", sha512 ? sha512 : "");
    return read_layout(root, contents, error);
}

static bool parse_json(const char *text, size_t length, struct contents *contents,
                       struct error *error) {
    json_error_t failure;
    /* Fields that are not ours may pass the range of int64. */
    json_t *root = json_loadb(text, length, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &failure);
    if (!root && json_error_code(&failure) == json_error_premature_end_of_input)
        return FAIL(error, ERROR_INVALID, "the file is cut short: it ends within its JSON");
    if (!root)
        return FAIL_AT((int64_t)failure.line, "this is not JSON in UTF-8: %s",
                       quote(text_of(failure.text)).string);
    bool done = read_metadata(root, contents, error);
    json_decref(root);
    return done;
}

static bool sigmf_describe(FILE *header, const struct hints *hints, struct contents *contents,
                           struct error *error) {
    (void)hints;
    char *text = NULL;
    size_t length = 0;
    FILE *joined = open_memstream(&text, &length);
    if (!joined)
        return FAIL(error, ERROR_NO_MEMORY, "no memory for the metadata");
    struct lines lines = {.file = header};
    bool good;
    while ((good = lines_next(&lines, "SigMF metadata", error)) && !lines.ended)
        fprintf(joined, "%s%s", lines.number > 1 ? "\n" : "", lines.text);
    lines_release(&lines);
    fclose(joined);
    good = good && parse_json(text, length, contents, error);
    free(text);
    return good;
}

/* Integers go as floats, since readers take SigMF's integers for fractions. */
static bool sigmf_write(const struct output *output, const struct host_array *array,
                        struct error *error) {
    const struct shape *shape = &array->shape;
    if (shape->rank > 2 || shape_size(shape) == 0)
        return FAIL(error, ERROR_INVALID,
                    "a recording has shape (samples,) or (samples, channels) and is not empty, "
                    "unlike %s",
                    shape_format(shape).string);
    enum dtype dtype = dtype_kind(array->dtype) >= KIND_REAL ? array->dtype : DTYPE_FLOAT64;
    fprintf(output->header,
            "{\n"
            "  \"global\": {\n"
            "    \"core:datatype\": \"%cf%zu_le\",\n"
            "    \"core:num_channels\": %" PRId64 ",\n"
            "    \"core:recorder\": \"cxctl " CXD_VERSION "\",\n"
            "    \"core:version\": \"1.2.0\"\n"
            "  },\n"
            "  \"captures\": [{\"core:sample_start\": 0}],\n"
            "  \"annotations\": []\n"
            "}\n",
            dtype_kind(dtype) == KIND_COMPLEX ? 'c' : 'r', 8 * dtype_size(dtype_part(dtype)),
            shape_span(shape, 1, shape->rank));
    return elements_write_as(output, array, dtype, false, error);
}

const struct format sigmf_format = {"sigmf",       {".sigmf-data", ".sigmf-meta"},
                                    true,          .describe = sigmf_describe,
                                    elements_read, sigmf_write};
