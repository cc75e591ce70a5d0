/* Opens array files, hands them to their formats, and finds memory that holds them only once. */
#include "client/cxctl/load.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/cxctl/progress.h"
#include "client/formats/input.h"

/* From this size, an array goes in memory that the daemon maps. */
enum { BUFFERED_BYTES = 1 << 20 };

struct loading {
    struct session *session;
    const char *name; /* for messages */
    struct input input;
    struct contents contents;
    struct loaded_array *loaded;
    struct error refusal; /* of the memory for the array, if it has a kind */
};

/* Whatever keeps an array from getting one will be met again, and reported, when it is sent. */
static cx_status find_buffer(const struct loading *loading, size_t bytes) {
    if (bytes < BUFFERED_BYTES || !session_try_to_connect(loading->session))
        return CX_INVALID;
    return cx_buffer_alloc(loading->session->connection, bytes, &loading->loaded->buffer);
}

/* A buffer is pinned whole, so a pipe, which may hold less than it promises, gets none yet. A small
 * compressed file may promise any size, so the limits are met before it is unpacked. */
static void *find_memory(size_t bytes, void *context) {
    struct loading *loading = context;
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    bool is_regular = bytes_left(loading->input.file) >= 0;
    cx_status status = is_regular && bytes <= memory ? find_buffer(loading, bytes) : CX_INVALID;
    if (status == CX_OK)
        return loading->loaded->buffer;
    if (is_regular && bytes > memory)
        error_set(&loading->refusal, ERROR_LIMIT,
                  "its array of %zu bytes is past the limit of this machine's memory", bytes);
    else if (status == CX_LIMIT && loading->loaded->format->kind == CONTAINER)
        error_set(&loading->refusal, ERROR_LIMIT, "%s: %s", cx_status_name(status),
                  cx_error(loading->session->connection));
    else
        loading->input.heap = malloc(bytes ? bytes : 1);
    return loading->input.heap;
}

/* Gives back each piece of the heap as it is copied; the library would keep both whole. */
static void move_to_buffer(const struct loading *loading) {
    struct loaded_array *loaded = loading->loaded;
    size_t bytes = host_array_bytes(&loaded->array), page = (size_t)sysconf(_SC_PAGESIZE);
    if (loaded->buffer || find_buffer(loading, bytes) != CX_OK)
        return;
    char *heap = loaded->heap;
    for (size_t done = 0, length = -(uintptr_t)heap % page; done < bytes; length = BUFFERED_BYTES) {
        length = length < bytes - done ? length : bytes - done;
        memcpy((char *)loaded->buffer + done, heap + done, length);
        madvise(heap + done, length - length % page, MADV_DONTNEED);
        done += length;
    }
    free(heap);
    loaded->heap = NULL;
    loaded->array.elements = loaded->buffer;
}

static bool describe(struct loading *loading, struct error *error) {
    const struct format *format = loading->loaded->format;
    return !format->describe ||
           format->describe(loading->input.file, &loading->input.hints, &loading->contents, error);
}

static bool read_elements(struct loading *loading, struct error *error) {
    struct loaded_array *loaded = loading->loaded;
    struct progress progress;
    loading->input.observer = progress_begin(&progress, loading->name, loading->input.file);
    bool whole = loaded->format->read(&loading->input, &loading->contents, &loaded->array, error);
    progress_end(&progress);
    loaded->heap = loading->input.heap;
    if (loading->refusal.kind)
        *error = loading->refusal;
    return whole;
}

static bool select_and_read(struct loading *loading, struct error *error) {
    struct selection selection = {.wanted = loading->input.name};
    if (!select_array(loading->loaded->format, &loading->input, &selection, error))
        return false;
    if (selection.arrays == 0)
        return FAIL(error, ERROR_INVALID, "it has no full array of numbers");
    if (selection.matches == 0)
        return FAIL(error, ERROR_INVALID, "it has no array %s, only%s",
                    quote(text_of(selection.wanted)).string, selection.names.message);
    if (selection.matches > 1)
        return FAIL(error, ERROR_INVALID, "give FILE:NAME to pick one of its arrays:%s",
                    selection.names.message);
    loading->input.name = selection.found;
    bool whole = read_elements(loading, error);
    loading->input.name = NULL;
    return whole;
}

/* A pipe such as /dev/fd/63 has no extension, so its format is still to be found. */
static bool describe_and_read(struct loading *loading, struct error *error) {
    if (!loading->loaded->format)
        loading->loaded->format = format_of_stream(loading->input.file);
    if (loading->loaded->format->kind == CONTAINER)
        return select_and_read(loading, error);
    return describe(loading, error) && read_elements(loading, error);
}

static enum outcome with_file(struct loading *loading, const char *path,
                              bool (*use)(struct loading *loading, struct error *error)) {
    FILE *file = is_standard(path) ? stdin : fopen(path, "rbe");
    if (!file)
        return complain(loading->session, REFUSED, "%s: %s", path, strerror(errno));
    loading->name = file == stdin ? "standard input" : path;
    loading->input.file = file;
    loading->input.path = file == stdin ? "/dev/stdin" : path;
    struct error error;
    bool used = use(loading, &error);
    const char *name = loading->name;
    loading->name = loading->input.path = NULL;
    if (file != stdin)
        fclose(file);
    if (!used)
        return complain(loading->session, REFUSED, "%s: %s", name, error.message);
    if (loading->input.doubt.kind)
        complain(loading->session, DONE, "%s: warning: %s", name, loading->input.doubt.message);
    return DONE;
}

static enum outcome load_pair(struct loading *loading, const char *path) {
    struct pair pair;
    enum outcome outcome = find_pair(loading->session, path, loading->loaded->format, &pair);
    if (outcome == DONE)
        outcome = with_file(loading, pair.header, describe);
    if (outcome != DONE)
        return outcome;
    const char *name = loading->contents.data_name;
    int folder = (int)(basename(pair.header) - pair.header);
    if (*name && snprintf(pair.elements, PATH_MAX, "%.*s%s", folder, pair.header, name) >= PATH_MAX)
        return complain(loading->session, REFUSED, "%s: File name too long", name);
    return with_file(loading, pair.elements, read_elements);
}

static bool lacks_extension(const char *path) {
    const char *dot = strrchr(path, '.');
    return !dot || strchr(dot, '/');
}

static enum outcome check_usage(const struct session *session, const char *path,
                                const struct format *format, const struct hints *hints) {
    struct contents contents;
    struct error error;
    if (format && !format->read)
        return complain(session, WRONG_USAGE, "%s: %s is written but not read", path, format->name);
    if (format && format->kind == RAW && !format->describe(NULL, hints, &contents, &error))
        return complain(session, WRONG_USAGE, "%s: %s", path, error.message);
    if (is_standard(path) && session->script_is_input)
        return complain(session, WRONG_USAGE, "standard input holds the script, so no array");
    return DONE;
}

enum outcome load_array(struct session *session, const char *path, const char *format_name,
                        const struct hints *hints, struct loaded_array *loaded) {
    *loaded = (struct loaded_array){0};
    enum outcome outcome = DONE;
    if (format_name || !lacks_extension(locate(path, NULL).path))
        outcome = choose_format(session, path, format_name, NULL, &loaded->format);
    if (outcome == DONE)
        outcome = check_usage(session, path, loaded->format, hints);
    if (outcome != DONE)
        return outcome;
    struct location location = locate(path, loaded->format);
    struct loading loading = {
        .session = session, .input = {.name = location.name, .hints = *hints}, .loaded = loaded};
    loading.input.allocator = (struct allocator){find_memory, &loading};
    outcome = loaded->format && loaded->format->paired
                  ? load_pair(&loading, path)
                  : with_file(&loading, location.name ? location.path : path, describe_and_read);
    if (outcome == DONE)
        move_to_buffer(&loading);
    else
        unload_array(session, loaded);
    return outcome;
}

void unload_array(const struct session *session, struct loaded_array *loaded) {
    if (loaded->buffer)
        cx_buffer_free(session->connection, loaded->buffer);
    free(loaded->heap);
    *loaded = (struct loaded_array){0};
}

cx_array array_to_send(const struct loaded_array *loaded) {
    const struct host_array *array = &loaded->array;
    return (cx_array){dtype_names[array->dtype], array->shape.rank, array->shape.extent,
                      array->elements, host_array_bytes(array)};
}
