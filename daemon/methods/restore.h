/* Fills new storage from an array's file, and gives it to the name. */
#pragma once

#include "daemon/exec/request.h"

/* A request's `state`. Set `device`, and zero the rest. Its `entry` is locked for writing. */
struct restoring {
    int device;
    struct array_file file;
    struct array array;
    size_t done, piece;
    continuation *when_loaded;
};

/* A continuation for a name that has no array. It blocks, briefly. The file also gives its grants,
 * and one that is outdated makes the array interrupted. */
continuation restore_at_start;
/* Gives the name to the array of a file that no device has room for, until it is restored or freed.
 */
bool restore_later(struct store *store, const struct array_header *header, int device,
                   struct error *error);
/* The request's `on_end`. */
void restoring_release(struct request *request, const struct error *error);
