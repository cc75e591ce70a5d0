/* A segregated-fit allocator whose bookkeeping stays on the host. */
#include "kernels/runtime/pool.h"

#include <stdlib.h>
#include <utlist.h>

#include "proto/integers.h"

enum {
    OWN_SLAB_BYTES = 32 << 20, /* a buffer of this size has a slab to itself */
    MIN_SLAB_BYTES = 2 << 20,
    MAX_SHARED_SLAB_BYTES = 256 << 20,
    SLABS_IN_THE_CAP = 16,
    GAPS_TRIED_IN_A_BIN = 8,
    MAX_SPARE_SLABS = 32,
    MIN_PROCESS_CAP = 32 << 20, /* under a lower cap, a few whole slabs would not fit */
};

struct slab {
    struct mapping mapping;
    struct pool *pool;
    struct fd_holder *fd_holder; /* that holds it, under `id` */
    uint64_t id;
    bool shared, exposed, spare, aged;
    struct extent *extents;   /* in the order of their addresses */
    struct slab *prev, *next; /* if spare or retired */
};

struct extent {
    struct slab *slab;
    size_t offset, bytes;
    bool taken, zeroed;
    struct extent *prev, *next;
    struct extent *prev_gap, *next_gap; /* in a bin, if free and in a shared slab */
};

/* Under a low cap it comes sooner, or small arrays would later pin a slab that was made for a large
 * one. */
static bool wants_own_slab(const struct buffer *buffer) {
    int64_t least =
        greater(MIN_SLAB_BYTES, (int64_t)(buffer->pool->memory->cap / SLABS_IN_THE_CAP));
    return (int64_t)buffer->bytes >= lesser(OWN_SLAB_BYTES, least) || buffer->stands_apart ||
           buffer->pool->memory->grain == 1;
}

static size_t aligned_bytes(const struct buffer *buffer) {
    return (size_t)round_up((int64_t)buffer->bytes, BUFFER_ALIGNMENT);
}

static size_t whole_grains(const struct buffer *buffer) {
    return (size_t)round_up((int64_t)buffer->bytes, (int64_t)buffer->pool->memory->grain);
}

static size_t charged_bytes(const struct buffer *buffer) {
    return buffer->exposed ? whole_grains(buffer) : buffer->bytes;
}

static struct holding *holding_of(const struct pool *pool, struct account *account) {
    return &account->holdings[pool->memory->number];
}

static void add_gap(struct pool *pool, struct extent *gap) {
    DL_PREPEND2(pool->gaps[bit_length((int64_t)gap->bytes)], gap, prev_gap, next_gap);
}

static void remove_gap(struct pool *pool, struct extent *gap) {
    DL_DELETE2(pool->gaps[bit_length((int64_t)gap->bytes)], gap, prev_gap, next_gap);
}

static struct extent *find_gap(const struct pool *pool, size_t bytes) {
    for (int bin = bit_length((int64_t)bytes); bin < POOL_BINS; bin++) {
        struct extent *gap = pool->gaps[bin];
        for (int tried = 0; gap && tried < GAPS_TRIED_IN_A_BIN; tried++, gap = gap->next_gap) {
            if (gap->bytes >= bytes)
                return gap;
        }
    }
    return NULL;
}

/* The smallest spare slab that the buffer would at least half fill. */
static struct extent *find_spare_slab(const struct pool *pool, size_t bytes) {
    struct extent *best = NULL;
    for (struct slab *slab = pool->memory->spare; slab; slab = slab->next) {
        struct extent *whole = slab->extents;
        if (slab->pool == pool && !slab->shared && !slab->exposed && whole->bytes >= bytes &&
            whole->bytes / 2 <= bytes && (!best || whole->bytes < best->bytes))
            best = whole;
    }
    return best;
}

static void end_spare(struct slab *slab) {
    if (!slab->spare)
        return;
    DL_DELETE(slab->pool->memory->spare, slab);
    slab->pool->memory->spare_count--;
    slab->spare = slab->aged = false;
}

/* Without host memory for the split, the buffer simply keeps the whole gap. */
static void split_gap(struct pool *pool, struct extent *gap, size_t bytes) {
    struct extent *rest = gap->bytes > bytes ? malloc(sizeof *rest) : NULL;
    if (!rest)
        return;
    *rest = *gap;
    rest->offset += bytes;
    rest->bytes -= bytes;
    gap->bytes = bytes;
    DL_APPEND_ELEM(gap->slab->extents, gap, rest);
    add_gap(pool, rest);
}

static void absorb(struct pool *pool, struct extent *extent, struct extent *neighbour) {
    if (!neighbour || neighbour->taken)
        return;
    remove_gap(pool, neighbour);
    extent->offset = neighbour->offset < extent->offset ? neighbour->offset : extent->offset;
    extent->bytes += neighbour->bytes;
    DL_DELETE(extent->slab->extents, neighbour);
    free(neighbour);
}

static void end_reservation(struct buffer *buffer) {
    buffer->pool->memory->reserved -= buffer->reserved;
    buffer->reserved = 0;
}

static void occupy(struct buffer *buffer, struct extent *extent) {
    end_reservation(buffer);
    if (extent->slab->shared) {
        remove_gap(buffer->pool, extent);
        split_gap(buffer->pool, extent, aligned_bytes(buffer));
    }
    end_spare(extent->slab);
    extent->taken = true;
    buffer->extent = extent;
    buffer->address = extent->slab->mapping.address + extent->offset;
}

static size_t new_slab_bytes(const struct buffer *buffer) {
    const struct pool *pool = buffer->pool;
    int64_t bytes = (int64_t)buffer->bytes;
    if (!wants_own_slab(buffer)) {
        int64_t most =
            lesser(MAX_SHARED_SLAB_BYTES, (int64_t)(pool->memory->cap / SLABS_IN_THE_CAP));
        int64_t grown = greater(MIN_SLAB_BYTES, lesser((int64_t)pool->shared_bytes, most));
        bytes = greater((int64_t)aligned_bytes(buffer), grown);
    }
    return (size_t)round_up(bytes, (int64_t)pool->memory->grain);
}

size_t buffer_place(struct buffer *buffer) {
    if (buffer->extent || buffer->bytes == 0)
        return 0;
    struct extent *extent = wants_own_slab(buffer) ? find_spare_slab(buffer->pool, buffer->bytes)
                                                   : find_gap(buffer->pool, aligned_bytes(buffer));
    if (!extent)
        return new_slab_bytes(buffer);
    occupy(buffer, extent);
    return 0;
}

static size_t process_cap(const struct memory *memory) {
    return memory->cap > MIN_PROCESS_CAP ? memory->cap : MIN_PROCESS_CAP;
}

static size_t process_bytes(const struct memory *memory) {
    return memory->mapped + memory->reserved + memory->host;
}

bool memory_is_overdrawn(const struct memory *memory) {
    return process_bytes(memory) > process_cap(memory);
}

static size_t process_room(const struct memory *memory, const struct account *account) {
    const struct holding *own = &account->holdings[memory->number];
    size_t held = (own->mapped > own->used ? own->mapped : own->used) + own->host;
    return fair_share(process_cap(memory), process_bytes(memory), held, account->keeps_reserve);
}

static bool fail_for_room(const char *what, size_t bytes, size_t taken, size_t cap,
                          struct error *error) {
    bool is_reserved = taken <= cap && bytes <= cap - taken;
    return FAIL(error, ERROR_NO_MEMORY,
                "not enough %s: %zu more bytes are needed, and %zu of %zu are in use%s", what,
                bytes, taken, cap, is_reserved ? "; the rest is kept for other users" : "");
}

bool memory_admit(struct memory *memory, const struct account *account, size_t bytes,
                  struct error *error) {
    if (bytes > process_room(memory, account))
        memory_trim(memory);
    return bytes <= process_room(memory, account) ||
           fail_for_room("memory", bytes, process_bytes(memory), process_cap(memory), error);
}

bool buffer_reserve_slab(struct buffer *buffer, size_t *slab_bytes, struct error *error) {
    struct pool *pool = buffer->pool;
    struct memory *memory = pool->memory;
    end_reservation(buffer);
    /* As if it were not charged yet, or it would count twice among what its user holds. */
    holding_of(pool, buffer->account)->used -= buffer->bytes;
    if (*slab_bytes > process_room(memory, buffer->account) ||
        (pool->fd_holder && pool->fd_holder->is_full(pool->fd_holder)))
        memory_trim(memory);
    size_t room = process_room(memory, buffer->account) / memory->grain * memory->grain;
    holding_of(pool, buffer->account)->used += buffer->bytes;
    if (whole_grains(buffer) > room)
        return fail_for_room("device memory, with the gaps between arrays", whole_grains(buffer),
                             process_bytes(memory), process_cap(memory), error);
    *slab_bytes = buffer->reserved = *slab_bytes < room ? *slab_bytes : room;
    memory->reserved += buffer->reserved;
    return true;
}

/* Maps new memory, unless `mapping` has a descriptor. */
static struct slab *new_slab(struct device *device, struct mapping mapping, struct error *error) {
    struct slab *slab = calloc(1, sizeof *slab);
    struct extent *whole = calloc(1, sizeof *whole);
    if (!slab || !whole) {
        error_set_no_host_memory(error);
    } else if (mapping.descriptor < 0 ? device->backend->map(device, mapping.bytes, &mapping, error)
                                      : device->backend->adopt(device, &mapping, error)) {
        slab->mapping = mapping;
        *whole = (struct extent){.slab = slab, .bytes = mapping.bytes, .zeroed = mapping.zeroed};
        DL_APPEND(slab->extents, whole);
        return slab;
    }
    free(slab);
    free(whole);
    return NULL;
}

struct slab *slab_map(struct device *device, size_t bytes, struct error *error) {
    return new_slab(device, (struct mapping){.bytes = bytes, .descriptor = -1}, error);
}

bool slab_keep(struct slab *slab, struct device *device, struct fd_holder *fd_holder,
               struct error *error) {
    slab->id = fd_holder->keep(fd_holder, slab->mapping.descriptor, error);
    if (slab->id == 0) {
        slabs_unmap(device, slab);
        return false;
    }
    slab->fd_holder = fd_holder;
    return true;
}

void slabs_unmap(struct device *device, struct slab *slabs) {
    struct slab *slab, *next;
    LL_FOREACH_SAFE (slabs, slab, next) {
        if (slab->fd_holder)
            slab->fd_holder->drop(slab->fd_holder, slab->id);
        device->backend->unmap(device, &slab->mapping);
        free(slab->extents);
        free(slab);
    }
}

static void add_slab(struct pool *pool, struct slab *slab, bool shared) {
    slab->pool = pool;
    pool->memory->mappings++;
    pool->memory->mapped += slab->mapping.bytes;
    if (pool->account)
        holding_of(pool, pool->account)->mapped += slab->mapping.bytes;
    slab->shared = shared;
    if (shared) {
        pool->shared_bytes += slab->mapping.bytes;
        add_gap(pool, slab->extents);
    }
}

void buffer_place_in(struct buffer *buffer, struct slab *slab) {
    add_slab(buffer->pool, slab, !wants_own_slab(buffer));
    occupy(buffer, slab->extents);
}

static void begin_spare(struct slab *slab) {
    slab->spare = true;
    DL_APPEND(slab->pool->memory->spare, slab);
    slab->pool->memory->spare_count++;
}

struct placement buffer_placement(const struct buffer *buffer) {
    const struct extent *extent = buffer->extent;
    if (!extent)
        return (struct placement){0};
    const struct slab *slab = extent->slab;
    enum slab_use use = slab->exposed ? SLAB_EXPOSED : slab->shared ? SLAB_SHARED : SLAB_OWN;
    return (struct placement){slab->id, slab->mapping.bytes, extent->offset, use};
}

struct slab *slab_adopt(struct pool *pool, struct device *device, const struct placement *place,
                        int descriptor, struct error *error) {
    struct mapping mapping = {.bytes = place->slab_bytes, .descriptor = descriptor};
    struct slab *slab = new_slab(device, mapping, error);
    if (slab) {
        slab->fd_holder = pool->fd_holder;
        slab->id = place->slab;
        slab->exposed = place->use == SLAB_EXPOSED;
        add_slab(pool, slab, place->use == SLAB_SHARED);
        begin_spare(slab);
    }
    return slab;
}

/* Leaves the gap with just `bytes`. */
static bool cut_gap(struct pool *pool, struct extent *gap, size_t bytes, struct error *error) {
    remove_gap(pool, gap);
    split_gap(pool, gap, bytes);
    add_gap(pool, gap);
    if (gap->bytes > bytes)
        error_set_no_host_memory(error);
    return gap->bytes <= bytes;
}

/* Cuts the buffer's extent from the slab's last gap. */
static struct extent *extent_at(const struct buffer *buffer, struct slab *slab, size_t offset,
                                struct error *error) {
    struct extent *gap = slab->extents->prev;
    size_t end = slab->mapping.bytes;
    if (slab->pool != buffer->pool || gap->taken || offset < gap->offset || offset > end ||
        buffer->bytes > end - offset || offset % BUFFER_ALIGNMENT != 0 ||
        (offset > 0 && !slab->shared)) {
        error_set(error, ERROR_INVALID, "its place in memory makes no sense");
        return NULL;
    }
    if (offset > gap->offset && !cut_gap(slab->pool, gap, offset - gap->offset, error))
        return NULL;
    gap = slab->extents->prev;
    if (!slab->shared || cut_gap(slab->pool, gap, aligned_bytes(buffer), error))
        return gap;
    remove_gap(slab->pool, gap);
    absorb(slab->pool, gap, gap == slab->extents ? NULL : gap->prev);
    add_gap(slab->pool, gap);
    return NULL;
}

struct buffer *buffer_adopt(struct pool *pool, struct slab *slab, size_t offset, size_t bytes,
                            struct error *error) {
    struct buffer *buffer = buffer_new(pool, pool->account, bytes, error);
    if (buffer && slab) {
        struct extent *extent = extent_at(buffer, slab, offset, error);
        if (!extent) {
            free(buffer);
            return NULL;
        }
        occupy(buffer, extent);
        buffer->exposed = slab->exposed;
        pool->memory->used += charged_bytes(buffer);
        pool->account->bytes += charged_bytes(buffer);
        holding_of(pool, pool->account)->used += charged_bytes(buffer);
        buffer->charged = true;
    }
    return buffer;
}

static void retire(struct slab *slab) {
    struct pool *pool = slab->pool;
    end_spare(slab);
    if (slab->shared) {
        pool->shared_bytes -= slab->mapping.bytes;
        remove_gap(pool, slab->extents);
    }
    pool->memory->mapped -= slab->mapping.bytes;
    if (pool->account)
        holding_of(pool, pool->account)->mapped -= slab->mapping.bytes;
    LL_PREPEND(pool->memory->retired, slab);
}

static void vacate(struct pool *pool, struct extent *extent) {
    struct slab *slab = extent->slab;
    extent->taken = extent->zeroed = false;
    if (slab->shared) {
        absorb(pool, extent, extent->next);
        absorb(pool, extent, extent == slab->extents ? NULL : extent->prev);
        add_gap(pool, extent);
    }
    if (slab->extents->next)
        return;
    struct memory *memory = pool->memory;
    if (slab->exposed) {
        retire(slab);
        return;
    }
    begin_spare(slab);
    if (memory->spare_count > (memory->grain == 1 ? 0 : MAX_SPARE_SLABS))
        retire(memory->spare);
}

bool memory_trim(struct memory *memory) {
    bool had_any = memory->spare != NULL;
    while (memory->spare)
        retire(memory->spare);
    return had_any;
}

void memory_age(struct memory *memory) {
    while (memory->spare && memory->spare->aged)
        retire(memory->spare);
    for (struct slab *slab = memory->spare; slab; slab = slab->next)
        slab->aged = true;
}

struct buffer *buffer_new(struct pool *pool, struct account *account, size_t bytes,
                          struct error *error) {
    struct buffer *buffer = or_no_memory(malloc(sizeof *buffer), error);
    if (buffer)
        *buffer = (struct buffer){.bytes = bytes, .pool = pool, .account = account};
    return buffer;
}

static bool charge(const struct buffer *buffer, size_t bytes, struct error *error) {
    struct memory *memory = buffer->pool->memory;
    if (!account_charge(buffer->account, bytes, error))
        return false;
    struct holding *own = holding_of(buffer->pool, buffer->account);
    if (bytes > fair_share(memory->cap, memory->used, own->used, buffer->account->keeps_reserve)) {
        account_refund(buffer->account, bytes);
        return fail_for_room("device memory", bytes, memory->used, memory->cap, error);
    }
    own->used += bytes;
    memory->used += bytes;
    return true;
}

bool buffer_charge(struct buffer *buffer, struct error *error) {
    buffer->charged = buffer->charged || charge(buffer, buffer->bytes, error);
    return buffer->charged;
}

const struct mapping *buffer_own_mapping(const struct buffer *buffer) {
    return buffer->extent && !buffer->extent->slab->shared ? &buffer->extent->slab->mapping : NULL;
}

bool buffer_expose(struct buffer *buffer, struct error *error) {
    if (!buffer->exposed && charge(buffer, whole_grains(buffer) - buffer->bytes, error))
        buffer->exposed = buffer->extent->slab->exposed = true;
    return buffer->exposed;
}

void buffer_refund(struct buffer *buffer) {
    if (!buffer->charged)
        return;
    end_reservation(buffer);
    holding_of(buffer->pool, buffer->account)->used -= charged_bytes(buffer);
    buffer->pool->memory->used -= charged_bytes(buffer);
    account_refund(buffer->account, charged_bytes(buffer));
    buffer->charged = false;
}

void buffer_free(struct buffer *buffer) {
    if (!buffer)
        return;
    buffer_refund(buffer);
    if (buffer->extent)
        vacate(buffer->pool, buffer->extent);
    free(buffer);
}

bool buffer_is_zeroed(const struct buffer *buffer) {
    return buffer->extent && buffer->extent->zeroed;
}

void pool_open(struct pool *pool, struct memory *memory, struct account *account) {
    *pool = (struct pool){.memory = memory, .account = account};
}

void pool_close(struct pool *pool) {
    struct slab *slab, *next;
    DL_FOREACH_SAFE (pool->memory->spare, slab, next) {
        if (slab->pool == pool)
            retire(slab);
    }
}
