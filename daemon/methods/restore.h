/* Fills new storage from an array's file, and gives it to the name. */
#pragma once

#include "daemon/exec/request.h"

/* A request's `state`. Set `entry` and `device`, and zero the rest. */
struct restoring {
    struct entry *entry; /* locked for writing */
    int device;
    struct array_file file;
    struct array array;
    bool holds_array; /* from when it is placed until the name has it */
    size_t done, piece;
    continuation *when_loaded;
};

/* A continuation for a name that has no array. It blocks, briefly. The file also gives its grants,
 * and one that is outdated makes the array interrupted. */
continuation restore_at_start;
/* The request's `on_end`. */
void restoring_release(struct request *request, const struct error *error);
