/* Reads an array from memory, writes it, and reads it again. */
#include "tests/fuzz/files/fuzzed_file.h"

enum { MAX_BYTES = 1 << 20, END_OF_HEADER = 0x1e };

/* A stream has no length to check, so the reader asks for all that its header promises. */
static void *allocate(size_t bytes, void *context) {
    struct input *input = context;
    REQUIRE(input->heap == NULL);
    input->heap = bytes <= MAX_BYTES ? malloc(bytes) : NULL;
    return input->heap;
}

static FILE *open_text(struct text text) {
    FILE *file = fmemopen((void *)text.start, text.length, "r");
    REQUIRE(file != NULL);
    return file;
}

/* If true, free the elements. */
static bool read_array(const struct format *format, struct hints hints, struct text header,
                       struct text body, struct host_array *array, struct error *error) {
    FILE *header_file = open_text(header);
    struct input input = {.file = open_text(body), .hints = hints};
    input.allocator = (struct allocator){allocate, &input};
    struct contents contents;
    FILE *described = format->paired ? header_file : input.file;
    bool was_read = (!format->describe || format->describe(described, &hints, &contents, error)) &&
                    format->read(&input, &contents, array, error);
    if (input.doubt.kind)
        require_explained(&input.doubt);
    if (was_read)
        REQUIRE(array->elements == input.heap);
    else
        free(input.heap);
    fclose(input.file);
    fclose(header_file);
    return was_read;
}

static void require_round_trip(const struct format *format, const struct host_array *array) {
    char *header, *body;
    size_t header_length, body_length;
    struct output output = {.file = open_memstream(&body, &body_length),
                            .header = open_memstream(&header, &header_length)};
    struct error error;
    REQUIRE(output.file && output.header);
    bool written = format->write(&output, array, &error);
    REQUIRE(fclose(output.file) == 0 && fclose(output.header) == 0);
    /* BART's own headers have fewer axes than those that are read. */
    REQUIRE(written || error.kind == ERROR_LIMIT);

    struct host_array again;
    struct hints hints = {.dtype = dtype_names[array->dtype], .decimal = DECIMAL_UNKNOWN};
    if (written) {
        REQUIRE(read_array(format, hints, (struct text){header, header_length},
                           (struct text){body, body_length}, &again, &error));
        REQUIRE(again.dtype == array->dtype && shape_equal(&again.shape, &array->shape));
        REQUIRE(memcmp(again.elements, array->elements, host_array_bytes(array)) == 0);
        free((void *)again.elements);
    }
    free(header);
    free(body);
}

void fuzz_file(const struct format *format, struct hints hints, const uint8_t *bytes,
               size_t length) {
    const uint8_t *end = format->paired ? memchr(bytes, END_OF_HEADER, length) : NULL;
    size_t skipped = end ? (size_t)(end - bytes) + 1 : 0;
    struct text header = {(const char *)bytes, end ? skipped - 1 : length};
    struct text body = {(const char *)bytes + skipped, length - skipped};
    struct host_array array;
    struct error error = {0};
    if (!read_array(format, hints, header, body, &array, &error)) {
        require_explained(&error);
        return;
    }
    require_round_trip(format, &array);
    free((void *)array.elements);
}
