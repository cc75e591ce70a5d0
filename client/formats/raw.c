/* Files of elements alone, in C order. The user says what they are. */
#include <string.h>

#include "client/formats/elements.h"

static bool raw_describe(FILE *header, const struct hints *hints, struct contents *contents,
                         struct error *error) {
    (void)header;
    *contents = (struct contents){.shape = hints->shape ? *hints->shape : (struct shape){1, {0}},
                                  .open_ended = !hints->shape};
    if (!hints->dtype)
        return FAIL(error, ERROR_INVALID, "a raw file does not say what it holds: give --dtype");
    if (!encoding_parse(text_of(hints->dtype), &contents->encoding))
        return FAIL(error, ERROR_INVALID,
                    "%s is not the dtype of a raw file, such as complex64, int16 or >float32",
                    quote(text_of(hints->dtype)).string);
    return shape_check(&contents->shape, error);
}

static bool raw_write(const struct output *output, const struct host_array *array,
                      struct error *error) {
    (void)error;
    elements_write(output, array);
    return true;
}

const struct format raw_format = {"raw",         {".raw", ".bin"}, .describe = raw_describe,
                                  elements_read, raw_write,        RAW};

/* A radio's I and Q, side by side. The extension gives their type, and integers scale as in SigMF.
 */
static bool describe_radio(struct encoding encoding, const struct hints *hints,
                           struct contents *contents, struct error *error) {
    const char *dtype = dtype_names[encoding.dtype];
    if (hints->dtype && strcmp(hints->dtype, dtype) != 0)
        return FAIL(error, ERROR_INVALID,
                    "its extension says %s: for another type, give --format raw", dtype);
    bool good = raw_describe(NULL, &(struct hints){dtype, .shape = hints->shape}, contents, error);
    contents->encoding = encoding;
    return good;
}

#define RADIO(name, letter, size, dtype, writer, ...)                                         \
    static bool name##_describe(FILE *header, const struct hints *hints,                      \
                                struct contents *contents, struct error *error) {             \
        (void)header;                                                                         \
        return describe_radio((struct encoding){letter, size, dtype, false}, hints, contents, \
                              error);                                                         \
    }                                                                                         \
    const struct format name##_format = {                                                     \
        #name, {__VA_ARGS__}, .describe = name##_describe, elements_read, writer, RAW}

static bool cf32_write(const struct output *output, const struct host_array *array,
                       struct error *error) {
    return elements_write_as(output, array, DTYPE_COMPLEX64, false, error);
}

static bool cf64_write(const struct output *output, const struct host_array *array,
                       struct error *error) {
    return elements_write_as(output, array, DTYPE_COMPLEX128, false, error);
}

RADIO(cf32, 'f', 4, DTYPE_COMPLEX64, cf32_write, ".cf32", ".fc32", ".cfile");
RADIO(cf64, 'f', 8, DTYPE_COMPLEX128, cf64_write, ".cf64", ".fc64");
RADIO(cs16, 'i', 2, DTYPE_COMPLEX64, NULL, ".cs16", ".sc16");
RADIO(cs8, 'i', 1, DTYPE_COMPLEX64, NULL, ".cs8", ".sc8");
RADIO(cu8, 'u', 1, DTYPE_COMPLEX64, NULL, ".cu8");
