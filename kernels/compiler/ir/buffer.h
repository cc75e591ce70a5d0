/* A stretch of one device's memory. Steps refer to a buffer before it has an address: it is placed
 * when its task reaches the head of the device's queue. An executable's buffers are placeholders,
 * which have only their bytes, slot and version, and whether they are resident or exposed. */
#pragma once

#include "proto/description.h"
#include <stdbool.h>

#include <stddef.h>

enum { BUFFER_ALIGNMENT = 256 };

struct buffer {
    char *address;
    size_t bytes;

    struct pool *pool;
    struct account *account;
    bool charged;          /* to its device and its account */
    struct extent *extent; /* NULL until placed, and for no bytes */
    bool resident;         /* it belongs to a name, so plans may be kept about it */
    bool stands_apart;     /* set before it is placed, for a slab of its own at any size */
    /* A client has been given its slab, and nothing can take that back: so its bytes may change at
     * any moment, and the slab is never used again. */
    bool exposed;
    size_t reserved;   /* of its device's cap, for the slab that is being mapped for it */
    bool is_for_plan;  /* scratch that may outlast its task */
    bool is_inherited; /* from the task before */
    int plan_count;
    int slot;
    uint64_t version;           /* rises with each write */
    struct buffer *prev, *next; /* while a task holds it */
};

struct array {
    struct description description;
    struct buffer *buffer;
};
