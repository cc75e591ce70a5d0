/* A request's text, parsed, with what it does to each of its names. This needs no arrays, so the
 * daemon can lock them before anything is typed. */
#pragma once

#include "proto/syntax/tree.h"

enum source_form {
    SOURCE_EXPRESSION,
    SOURCE_STATEMENTS,
    SOURCE_SCATTER, /* `text` is the target */
    SOURCE_WRITE,   /* likewise, and the value is the first name, which has no text */
};

struct source_text {
    enum source_form form;
    enum scatter_op op;
    struct text text, values;
};

struct name_use {
    struct text text;
    bool is_read, is_written, is_deleted;
    bool is_local;              /* it is first assigned whole, and last deleted */
    bool needs_array;           /* it is subscripted, or has a member taken */
    struct mention *assignment; /* the latest, while the text is analysed */
};

struct source {
    struct arena arena; /* holds all of it */
    struct source_text text;
    struct parsed parsed;
    struct name_use *names; /* in the order of their first mention */
    int name_count;

    /* For the cache. */
    int users;
    const void *owner;
    uint64_t hash;
    struct executable *executables; /* the most recently used first */
    struct cached_call *calls;      /* the newest first */
    struct source *prev, *next, *same_bucket;
};

/* End it with `arena_release`. */
struct source *source_new(struct source_text text, struct error *error);
