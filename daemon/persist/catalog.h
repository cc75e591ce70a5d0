/* Describes the named arrays in a memfd that outlives the daemon. The daemon may die between any
 * two instructions, so a cell is filled while it is vacant, and published with one store. */
#pragma once

#include <stdatomic.h>

#include "daemon/persist/record.h"
#include "kernels/runtime/placement.h"
#include "proto/uuid.h"

enum { CATALOG_VERSION = 1, NO_CELL = 0 };

struct cell {
    /* 0 if vacant. Of two cells with one owner and name, the higher is the truth. */
    _Atomic uint64_t sequence;
    _Atomic uint64_t unfinished_writes; /* those begun, less those finished */
    struct placement placement;
    struct record record;
    _Atomic uint64_t saved_as; /* as in its entry */
    struct uuid_text gpu; /* which may have another ordinal at the next start; 0.1 left it empty */
    char unused[15];
    uint64_t next_vacant; /* means nothing to a later process */
};

_Static_assert(sizeof(struct cell) == 1024, "cells are stored");

struct catalog {
    struct cell *cells; /* NULL unless open; the first holds the header */
    size_t count;
    int descriptor;
    uint64_t sequence;
    size_t vacant; /* the first of a list */
    size_t spare;  /* vacant but in no list, so that publishing cannot fail */
};

/* Both leave the catalog closed on failure. `catalog_open` takes the descriptor. */
bool catalog_create(struct catalog *catalog, struct error *error);
bool catalog_open(struct catalog *catalog, int descriptor, struct error *error);
/* Leaves the cells as they are. */
void catalog_close(struct catalog *catalog);

/* Sets `*index` to a cell that stays vacant until it is published. Cells may move. */
bool catalog_reserve(struct catalog *catalog, size_t *index, struct error *error);
/* Replaces the reserved or published cell `*index`, which changes. */
void catalog_publish(struct catalog *catalog, size_t *index, const struct record *record,
                     const char *gpu, struct placement placement, uint64_t unfinished_writes);
void catalog_remove(struct catalog *catalog, size_t index);
