/* Hands drafts to their writers, and reports what goes wrong. */
#include "client/cxctl/save.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cxctl/progress.h"
#include "client/cxctl/replace.h"

static enum outcome cannot_write(const struct session *session, const char *path) {
    return complain(session, REFUSED, "cannot write %s: %s", path, strerror(errno));
}

/* Such as /dev/stdout. To replace that file would lose all else that is written to it. */
static bool is_output_itself(const char *path) {
    struct stat named, output;
    return stat(path, &named) == 0 && S_ISREG(named.st_mode) &&
           fstat(STDOUT_FILENO, &output) == 0 && named.st_dev == output.st_dev &&
           named.st_ino == output.st_ino;
}

enum outcome save_file(const struct session *session, const char *path,
                       bool (*write)(FILE *file, void *context), void *context) {
    if (is_standard(path) || is_output_itself(path))
        return write(stdout, context) ? DONE : REFUSED;
    struct replacement replacement;
    if (!replacement_begin(&replacement, path))
        return cannot_write(session, path);
    if (write(replacement.file, context))
        return replacement_end(&replacement, NULL) ? DONE : cannot_write(session, path);
    replacement_abandon(&replacement);
    return REFUSED;
}

struct saving {
    const struct session *session;
    const struct destination *destination;
    const struct host_array *array;
    FILE *header;
    const char *name; /* of the array, in a container */
};

static bool write_array(FILE *file, void *context) {
    const struct saving *saving = context;
    const struct destination *destination = saving->destination;
    const char *name = file == stdout ? "standard output" : destination->path;
    struct progress progress;
    struct error error;
    struct output output = {file, saving->header, saving->name, destination->view,
                            progress_begin(&progress, name, file)};
    bool written = destination->format->write(&output, saving->array, &error);
    progress_end(&progress);
    if (!written)
        complain(saving->session, REFUSED, "%s: %s", name, error.message);
    return written;
}

static enum outcome save_pair(struct saving *saving, const struct pair *pair) {
    struct replacement elements, header;
    if (!replacement_begin(&elements, pair->elements))
        return cannot_write(saving->session, pair->elements);
    if (replacement_begin(&header, pair->header)) {
        saving->header = header.file;
        if (write_array(elements.file, saving))
            return replacement_end(&elements, &header)
                       ? DONE
                       : cannot_write(saving->session, saving->destination->path);
        replacement_abandon(&header);
    } else {
        cannot_write(saving->session, pair->header);
    }
    replacement_abandon(&elements);
    return REFUSED;
}

/* A container is replaced whole, and whoever names an array in one expects the others to stay. */
static bool would_lose_others(const struct format *format, const struct location *location) {
    struct stat status;
    if (stat(location->path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return false;
    struct input input = {fopen(location->path, "rbe"), .path = location->path};
    struct selection selection = {.wanted = location->name};
    struct error error;
    bool is_alone =
        input.file && select_array(format, &input, &selection, &error) && selection.others == 0;
    if (input.file)
        fclose(input.file);
    return !is_alone;
}

enum outcome save_array(const struct session *session, const struct destination *destination,
                        const struct host_array *array) {
    const struct format *format = destination->format;
    struct location location = locate(destination->path, format);
    struct saving saving = {session, destination, array, NULL,
                            location.name ? location.name : "data"};
    if (!format->write)
        return complain(session, WRONG_USAGE, "%s: %s is read but not written", destination->path,
                        format->name);
    if (location.name && would_lose_others(format, &location))
        return complain(session, REFUSED,
                        "%s holds other data, which would be lost: write another file",
                        location.path);
    if (!format->paired)
        return save_file(session, location.name ? location.path : destination->path, write_array,
                         &saving);
    struct pair pair;
    enum outcome outcome = find_pair(session, destination->path, destination->format, &pair);
    return outcome == DONE ? save_pair(&saving, &pair) : outcome;
}
