/* Files by path, where `-` is standard input or output. */
#pragma once

#include <limits.h>

#include "client/cxctl/session.h"
#include "client/formats/format.h"

bool is_standard(const char *path);
/* `name` is the value of --format, or NULL. `standard` is the format of `-` without it. */
enum outcome choose_format(const struct session *session, const char *path, const char *name,
                           const struct format *standard, const struct format **format);

/* FILE:NAME. `name` points into the word, and is NULL where that is all a path. */
struct location {
    char path[PATH_MAX];
    const char *name;
};

/* `format` is NULL if the extension is to say whether FILE is a container. */
struct location locate(const char *word, const struct format *format);

/* What a container holds, and which array of it is `wanted`; with NULL, its only one. */
struct selection {
    const char *wanted;
    int64_t arrays, matches, others; /* the last counts all that is not the wanted array */
    char found[PATH_MAX];
    struct error names; /* of the first arrays, as its message */
};

bool select_array(const struct format *format, const struct input *input,
                  struct selection *selection, struct error *error);

struct pair {
    char elements[PATH_MAX], header[PATH_MAX];
};

/* The two files of a paired format, from the path of either, or from what both start with. */
enum outcome find_pair(const struct session *session, const char *path, const struct format *format,
                       struct pair *pair);
