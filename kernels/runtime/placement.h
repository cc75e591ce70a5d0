/* Where a buffer lies, in terms that a later process can use. The catalog stores these bytes. */
#pragma once

#include <stdint.h>

enum slab_use {
    SLAB_OWN,
    SLAB_SHARED,
    SLAB_EXPOSED, /* its buffer's own, and a client has been given it */
};

struct placement {
    uint64_t slab; /* its fd holder's id for it; 0 for a buffer of no bytes */
    uint64_t slab_bytes, offset;
    uint64_t use;
};
