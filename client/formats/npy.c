/* NumPy's .npy files: a signature, a version, a length, the text of a Python dictionary such as
 * {'descr': '<c16', 'fortran_order': False, 'shape': (2, 3), }, and the elements. */
#include <ctype.h>
#include <endian.h>
#include <stdlib.h>

#include "client/formats/elements.h"
#include "client/formats/input.h"

enum { SIGNATURE_BYTES = 6, MAX_HEADER_BYTES = 1 << 20, DATA_ALIGNMENT = 64 };

static const char signature[] = "\x93NUMPY";

struct parser {
    const char *at; /* in text that ends with NUL */
    struct error *error;
};

static bool accept(struct parser *parser, const char *token) {
    parser->at += strspn(parser->at, " \t\r\n");
    bool found = strncmp(parser->at, token, strlen(token)) == 0;
    parser->at += found ? strlen(token) : 0;
    return found;
}

static bool damaged(struct parser *parser, const char *expected) {
    return FAIL(parser->error, ERROR_INVALID, "the .npy header is damaged: expected %s at %s",
                expected, quote((struct text){parser->at, strnlen(parser->at, 20)}).string);
}

static bool expect(struct parser *parser, const char *token) {
    return accept(parser, token) || damaged(parser, quote(text_of(token)).string);
}

static bool parse_string(struct parser *parser, struct text *string) {
    bool opened = accept(parser, "'") || accept(parser, "\"");
    const char *end = opened ? strchr(parser->at, parser->at[-1]) : NULL;
    if (!end)
        return damaged(parser, "a string");
    *string = (struct text){parser->at, (size_t)(end - parser->at)};
    parser->at = end + 1;
    return true;
}

static const char *contents_of(char kind) {
    switch (kind) {
    case 'O':
        return "Python objects";
    case 'S':
    case 'U':
        return "strings";
    case 'M':
    case 'm':
        return "dates or durations";
    case 'f':
    case 'c':
        return "numbers of extended precision";
    default:
        return "elements of an unknown type";
    }
}

static bool parse_field(struct parser *parser, int part, struct encoding *encoding) {
    struct text name, descr;
    bool parsed = accept(parser, "(") && parse_string(parser, &name) && accept(parser, ",") &&
                  parse_string(parser, &descr) && accept(parser, ")");
    accept(parser, ",");
    return parsed && part_named(name) == part && encoding_parse(descr, encoding) &&
           dtype_kind(encoding->dtype) == KIND_REAL;
}

/* Two floats named as real and imaginary part, as they come from HDF5, are a complex number. */
static bool parse_fields(struct parser *parser, struct encoding *real) {
    struct encoding imaginary;
    if (!parse_field(parser, 0, real) || !parse_field(parser, 1, &imaginary) ||
        !accept(parser, "]") || real->part_size != imaginary.part_size ||
        real->big_endian != imaginary.big_endian)
        return FAIL(parser->error, ERROR_UNSUPPORTED,
                    "it holds a structured array: save each field as an array of its own");
    real->dtype = real->dtype == DTYPE_FLOAT32 ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
    return true;
}

static bool parse_descr(struct parser *parser, struct contents *contents) {
    if (accept(parser, "["))
        return parse_fields(parser, &contents->encoding);
    struct text descr;
    if (!parse_string(parser, &descr))
        return false;
    return encoding_parse(descr, &contents->encoding) ||
           FAIL(parser->error, ERROR_UNSUPPORTED, "it holds %s (%s), which cxd cannot store",
                contents_of(descr.start[strspn(descr.start, "<>|=")]), quote(descr).string);
}

static bool parse_order(struct parser *parser, struct contents *contents) {
    contents->fortran_order = accept(parser, "True");
    return contents->fortran_order || accept(parser, "False") || damaged(parser, "True or False");
}

static bool parse_shape(struct parser *parser, struct contents *contents) {
    struct shape *shape = &contents->shape;
    shape->rank = 0;
    if (!expect(parser, "("))
        return false;
    while (!accept(parser, ")")) {
        if (!isdigit((unsigned char)*parser->at))
            return damaged(parser, "an extent");
        if (shape->rank == MAX_RANK)
            return FAIL(parser->error, ERROR_LIMIT, "its shape is past the limit of %d axes",
                        MAX_RANK);
        char *end;
        shape->extent[shape->rank++] = strtoll(parser->at, &end, 10);
        parser->at = end + (*end == 'L'); /* Python 2 marked long integers so. */
        if (!accept(parser, ",") && *parser->at != ')')
            return damaged(parser, "',' or ')'");
    }
    return shape_check(shape, parser->error);
}

static bool parse_dictionary(struct parser *parser, struct contents *contents) {
    enum { KEY_COUNT = 3 };
    static const char *const keys[KEY_COUNT] = {"descr", "fortran_order", "shape"};
    static bool (*const parse_value[KEY_COUNT])(struct parser *, struct contents *) = {
        parse_descr, parse_order, parse_shape};
    bool seen[KEY_COUNT] = {false};
    if (!expect(parser, "{"))
        return false;
    while (!accept(parser, "}")) {
        struct text name;
        int key;
        if (!parse_string(parser, &name) ||
            !choice_parse(name, ".npy header key", keys, KEY_COUNT, &key, parser->error) ||
            !expect(parser, ":") || !parse_value[key](parser, contents))
            return false;
        seen[key] = true;
        if (!accept(parser, ",") && *parser->at != '}')
            return damaged(parser, "',' or '}'");
    }
    for (int key = 0; key < KEY_COUNT; key++) {
        if (!seen[key])
            return FAIL(parser->error, ERROR_INVALID, "the .npy header lacks '%s'", keys[key]);
    }
    return true;
}

static bool read_signature(FILE *file, struct error *error) {
    char start[SIGNATURE_BYTES] = {0};
    size_t count = fread(start, 1, sizeof start, file);
    if (count == 0 && !ferror(file))
        return FAIL(error, ERROR_INVALID, "the file is empty");
    if (memcmp(start, signature, count) != 0)
        return check_not_foreign((struct text){start, count}, "a .npy file", error) &&
               FAIL(error, ERROR_INVALID, "this is not a .npy file: it starts with %s",
                    quote((struct text){start, count}).string);
    return count == sizeof start || read_failed(file, "header", error);
}

static bool read_length(FILE *file, uint32_t *length, struct error *error) {
    uint8_t version[2];
    if (fread(version, sizeof version, 1, file) != 1)
        return read_failed(file, "header", error);
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return FAIL(error, ERROR_UNSUPPORTED, "version %d.%d of the .npy format is not known",
                    version[0], version[1]);
    uint32_t little_endian = 0;
    if (fread(&little_endian, version[0] == 1 ? 2 : 4, 1, file) != 1)
        return read_failed(file, "header", error);
    *length = le32toh(little_endian);
    return *length <= MAX_HEADER_BYTES ||
           FAIL(error, ERROR_LIMIT, "the .npy header is past the limit of 1 MiB");
}

static bool npy_describe(FILE *file, const struct hints *hints, struct contents *contents,
                         struct error *error) {
    (void)hints;
    uint32_t length = 0;
    if (!read_signature(file, error) || !read_length(file, &length, error))
        return false;
    char *text = calloc((size_t)length + 1, 1);
    if (!text)
        return FAIL(error, ERROR_NO_MEMORY, "no memory for the header");
    *contents = (struct contents){.may_go_on = true};
    bool done = fread(text, 1, length, file) == length
                    ? parse_dictionary(&(struct parser){text, error}, contents)
                    : read_failed(file, "header", error);
    free(text);
    return done;
}

static void write_header(FILE *file, enum dtype dtype, const struct shape *shape) {
    char text[sizeof(struct shape_text) + 64];
    int length =
        snprintf(text, sizeof text, "{'descr': '%c%s', 'fortran_order': False, 'shape': %s, }",
                 dtype == DTYPE_BOOL ? '|' : '<', dtype_code(dtype), shape_format(shape).string);
    const int prefix = SIGNATURE_BYTES + 4;
    int padded = (prefix + length + DATA_ALIGNMENT) / DATA_ALIGNMENT * DATA_ALIGNMENT - prefix;
    fprintf(file, "%s%c%c%c%c%-*s\n", signature, 1, 0, padded & 0xff, padded >> 8, padded - 1,
            text);
}

static bool npy_write(const struct output *output, const struct host_array *array,
                      struct error *error) {
    (void)error;
    write_header(output->file, array->dtype, &array->shape);
    elements_write(output, array);
    return true;
}

const struct format npy_format = {
    "npy", {".npy"}, .describe = npy_describe, elements_read, npy_write};
