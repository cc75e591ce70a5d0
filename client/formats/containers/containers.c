/* Turns a library's pieces into a stream, so that elements are placed as those of any other file.
 */
#include "client/formats/containers/containers.h"

#include <fcntl.h>
#include <string.h>

static ssize_t pull(void *cookie, char *bytes, size_t wanted) {
    struct source *source = cookie;
    if (source->failure.kind || (source->length == 0 && !source->next(source, &source->failure)))
        return -1;
    size_t length = wanted < source->length ? wanted : source->length;
    if (length > 0) {
        memcpy(bytes, source->piece, length);
        source->piece += length;
    }
    source->length -= length;
    return (ssize_t)length;
}

FILE *source_open(struct source *source) {
    FILE *stream = fopencookie(source, "r", (cookie_io_functions_t){.read = pull});
    if (!stream)
        error_set_no_host_memory(&source->failure);
    return stream;
}

bool source_close(struct source *source, FILE *stream, bool was_read, struct error *error) {
    if (stream)
        fclose(stream);
    if (source->failure.kind)
        *error = source->failure;
    return was_read && !source->failure.kind;
}

bool source_read(struct source *source, const struct input *input, const struct contents *contents,
                 struct host_array *array, struct error *error) {
    struct input inner = *input;
    inner.file = source_open(source);
    return source_close(source, inner.file,
                        inner.file && elements_read(&inner, contents, array, error), error);
}

int64_t piece_elements(int64_t total) {
    enum { PIECES = 16, MIN_ELEMENTS = 1 << 18 };
    return total / PIECES > MIN_ELEMENTS ? total / PIECES : MIN_ELEMENTS;
}

/* HDF5 and matio cope badly with a full disk, so the space is tried first. */
bool output_path(const struct output *output, const struct host_array *array,
                 struct file_path *path, struct error *error) {
    enum { METADATA_BYTES = 64 << 10 };
    snprintf(path->string, sizeof path->string, "/proc/self/fd/%d", fileno(output->file));
    if (output->file == stdout || bytes_left(output->file) < 0)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "this format needs a regular file: a pipe takes npy, raw or text");
    int cause =
        posix_fallocate(fileno(output->file), 0, (off_t)host_array_bytes(array) + METADATA_BYTES);
    return cause == 0 || FAIL(error, ERROR_INVALID, "cannot write it: %s", strerror(cause));
}

void drop_matlab_row(struct shape *shape) {
    if (shape->rank == 2 && shape->extent[0] == 1)
        *shape = (struct shape){shape->extent[1] != 1, {shape->extent[1]}};
}
