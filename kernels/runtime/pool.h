/* Divides a device's mappings among buffers. Small buffers share their pool's slabs, which grow
 * geometrically, and a large one has a slab to itself. Mapping and unmapping block, so a pool only
 * says what it needs and what it has done with. */
#pragma once

#include "kernels/runtime/account.h"
#include "kernels/runtime/backend.h"
#include "kernels/runtime/placement.h"

/* The memory of one device, shared by its pools. */
struct memory {
    size_t cap, grain;
    int number;  /* among an account's holdings */
    size_t used; /* by buffers */
    /* The cap also applies to these three together. */
    size_t mapped;      /* by slabs */
    size_t reserved;    /* for slabs that are being mapped */
    size_t host;        /* in the host's memory, what the daemon holds for users outside slabs */
    struct slab *spare; /* empty, and kept a while for their pools; the oldest first */
    int spare_count;
    uint64_t mappings;    /* since the start */
    struct slab *retired; /* waiting to be unmapped */
};

/* Holds slabs' descriptors outside the process, so that their memory outlives it. The first two
 * block, and any thread may call them. */
struct fd_holder {
    /* Returns the slab's id, or 0. Fails with ERROR_LIMIT if it is full. */
    uint64_t (*keep)(struct fd_holder *fd_holder, int descriptor, struct error *error);
    void (*drop)(struct fd_holder *fd_holder, uint64_t id);
    bool (*is_full)(const struct fd_holder *fd_holder);
};

enum { POOL_BINS = 64 };

/* One for each user's arrays on a device, and one for its scratch. */
struct pool {
    struct memory *memory;
    struct account *account;     /* NULL for scratch */
    struct fd_holder *fd_holder; /* NULL if its memory goes with the process */
    size_t shared_bytes;
    struct extent *gaps[POOL_BINS]; /* free extents, by the bit length of their size */
};

/* A pool must not move while it is open, and is closed only when it holds no buffer. */
void pool_open(struct pool *pool, struct memory *memory, struct account *account);
void pool_close(struct pool *pool);

/* A buffer is made, charged and placed, in that order. */
struct buffer *buffer_new(struct pool *pool, struct account *account, size_t bytes,
                          struct error *error);
/* Fails with ERROR_LIMIT for the account, or ERROR_NO_MEMORY for the device. */
bool buffer_charge(struct buffer *buffer, struct error *error);
void buffer_refund(struct buffer *buffer);
/* Returns 0 once it has an address, or else the size of the slab that it needs. */
size_t buffer_place(struct buffer *buffer);
/* Makes room for that slab under the cap, and may make it smaller. Fails with ERROR_NO_MEMORY. */
bool buffer_reserve_slab(struct buffer *buffer, size_t *slab_bytes, struct error *error);
void buffer_place_in(struct buffer *buffer, struct slab *slab);
/* Accepts NULL. */
void buffer_free(struct buffer *buffer);
/* Whether no buffer has had this one's memory since the device zeroed it. */
bool buffer_is_zeroed(const struct buffer *buffer);

/* All of the slab that a placed buffer has to itself, or NULL if it shares one or has no bytes. */
const struct mapping *buffer_own_mapping(const struct buffer *buffer);
/* For a buffer with a slab of its own. From now on it is charged to the end of its last grain,
 * which fails as `buffer_charge` does. */
bool buffer_expose(struct buffer *buffer, struct error *error);

/* For a placed buffer of a pool that has an fd holder. */
struct placement buffer_placement(const struct buffer *buffer);
/* Blocks. Maps a slab that the pool's fd holder holds, and takes the descriptor unless it fails. */
struct slab *slab_adopt(struct pool *pool, struct device *device, const struct placement *place,
                        int descriptor, struct error *error);
/* A buffer that lies in an adopted slab already, beyond its others. It is charged, even past a cap
 * or a quota. One of no bytes needs no slab. */
struct buffer *buffer_adopt(struct pool *pool, struct slab *slab, size_t offset, size_t bytes,
                            struct error *error);

/* Whether the account may have that many more bytes outside slabs, for which spare slabs give way.
 * Fails with ERROR_NO_MEMORY. */
bool memory_admit(struct memory *memory, const struct account *account, size_t bytes,
                  struct error *error);
/* Whether the process holds more than the cap allows. */
bool memory_is_overdrawn(const struct memory *memory);

/* Retires all spare slabs. Returns whether there were any. */
bool memory_trim(struct memory *memory);
/* Retires those that were spare at the last call already. */
void memory_age(struct memory *memory);

/* These block, and any thread may call them. `slabs` is a list taken from `memory.retired`. */
struct slab *slab_map(struct device *device, size_t bytes, struct error *error);
/* Unmaps the slab if the fd holder does not take it. */
bool slab_keep(struct slab *slab, struct device *device, struct fd_holder *fd_holder,
               struct error *error);
void slabs_unmap(struct device *device, struct slab *slabs);
