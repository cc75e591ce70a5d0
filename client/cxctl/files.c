/* Finds a path's format, and the other file of a pair. */
#include "client/cxctl/files.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#include "client/formats/input.h"

bool is_standard(const char *path) {
    return strcmp(path, "-") == 0;
}

/* A name may have colons, and a file that exists keeps its own. */
struct location locate(const char *word, const struct format *format) {
    struct location location = {0};
    struct error error;
    for (const char *colon = strchr(word, ':'); colon && access(word, F_OK) != 0;
         colon = strchr(colon + 1, ':')) {
        snprintf(location.path, PATH_MAX, "%.*s", (int)(colon - word), word);
        const struct format *found = format;
        if (!format_of_path(location.path, &found, &error))
            found = strchr(colon + 1, ':') || access(location.path, F_OK) != 0 ? NULL : format;
        location.name = colon + 1;
        if (found && (format ? format : found)->kind == CONTAINER)
            return location;
    }
    location.name = NULL;
    snprintf(location.path, PATH_MAX, "%s", word);
    return location;
}

enum outcome choose_format(const struct session *session, const char *path, const char *name,
                           const struct format *standard, const struct format **format) {
    struct error error;
    *format = standard;
    if (!(name ? format_named(name, format, &error)
               : is_standard(path) || format_of_path(locate(path, NULL).path, format, &error)))
        return complain(session, WRONG_USAGE, "%s: %s", path, error.message);
    return format_load(format, &error) ? DONE
                                       : complain(session, REFUSED, "%s: %s", path, error.message);
}

static void consider(const char *name, bool is_array, void *context) {
    enum { SHOWN_NAMES = 6 };
    struct selection *selection = context;
    const char *wanted = selection->wanted;
    bool matches =
        is_array && (!wanted || strcmp(name + (*name == '/'), wanted + (*wanted == '/')) == 0);
    selection->matches += matches;
    selection->others += !matches;
    if (matches)
        snprintf(selection->found, PATH_MAX, "%s", name);
    if (is_array && selection->arrays++ <= SHOWN_NAMES)
        error_set(&selection->names, ERROR_INVALID, "%s %s", selection->names.message,
                  selection->arrays > SHOWN_NAMES ? "and more" : quote(text_of(name)).string);
}

bool select_array(const struct format *format, const struct input *input,
                  struct selection *selection, struct error *error) {
    if (bytes_left(input->file) < 0)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "this format needs a regular file: a pipe takes npy, raw or text");
    return format->list(input, (struct visitor){consider, selection}, error);
}

/* The extension is in the letter case of the one given, unless only the other case exists. */
static void add_extension(char *path, size_t stem, const char *extension, bool upper) {
    for (int tries = 0; tries < 3; tries++, upper = !upper) {
        for (size_t i = 0; i <= strlen(extension); i++)
            path[stem + i] = (char)(upper ? toupper(extension[i]) : extension[i]);
        if (access(path, F_OK) == 0)
            return;
    }
}

enum outcome find_pair(const struct session *session, const char *path, const struct format *format,
                       struct pair *pair) {
    enum { EXTENSION_ROOM = 16 };
    const char *const *extensions = format->extensions;
    if (is_standard(path))
        return complain(session, WRONG_USAGE,
                        "%s is two files, %s and %s: a pipe takes npy, raw or text", format->name,
                        extensions[0], extensions[1]);
    if (strlen(path) >= PATH_MAX - EXTENSION_ROOM)
        return complain(session, REFUSED, "%s: File name too long", path);
    const char *dot = strrchr(path, '.');
    char *paths[] = {pair->elements, pair->header};
    int given = -1;
    for (int i = 0; i < 2; i++)
        given = dot && strcasecmp(dot, extensions[i]) == 0 ? i : given;
    for (int i = 0; i < 2; i++) {
        snprintf(paths[i], PATH_MAX, "%s", path);
        if (i != given)
            add_extension(paths[i], given < 0 ? strlen(path) : (size_t)(dot - path), extensions[i],
                          given >= 0 && isupper((unsigned char)dot[1]));
    }
    return DONE;
}
