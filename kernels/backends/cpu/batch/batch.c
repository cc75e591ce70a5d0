/* Writes records, and chains those of one element. */
#include "kernels/backends/cpu/batch/batch.h"

#include <string.h>
#include <sys/mman.h>

#include "kernels/math/records.h"

#define AGREE(a, b) _Static_assert((int)(a) == (int)(b), "records.h is out of date")
#define DTYPE_CODE(name, ID, unused) CODE_OF_##name = DTYPE_##ID,
enum { DOMAIN_ALL(DTYPE_CODE, _) };
#define AGREE_INTEGER(code, name) AGREE(code, CODE_OF_##name);
#define AGREE_COMPLEX(code, name, real_code, real) \
    AGREE_INTEGER(code, name) AGREE_INTEGER(real_code, real)
RECORD_INTEGERS(AGREE_INTEGER)
RECORD_COMPLEXES(AGREE_COMPLEX)
AGREE(RECORD_COMPLEX64, DTYPE_COMPLEX64);
AGREE(RECORD_COMPLEX32, DTYPE_COMPLEX32);
AGREE(RECORD_BCOMPLEX32, DTYPE_BCOMPLEX32);
AGREE(RECORD_ADD, SCATTER_ADD);
AGREE(RECORD_MUL, SCATTER_MUL);
AGREE(RECORD_MAX, SCATTER_MAX);
AGREE(RECORD_IMAGINARY, PART_IMAGINARY);

/* A slot holds, from its high bits down: the stamp of its batch, so that the table need not be
 * cleared; more of the element's hash, so that a probe seldom reads a record; and an index. */
enum { SLOTS = 1 << CHAIN_SLOT_BITS, TAG_BITS = 8, STAMP_STEP = MAX_RECORDS << TAG_BITS };
_Static_assert(4 * MAX_RECORDS <= SLOTS, "probing needs free slots");

#define RECORDS_BYTES (MAX_RECORDS * sizeof(struct record))

bool batch_open(struct batch *batch, struct chain_ends *ends, struct device *device,
                struct error *error) {
    /* Whole pages, since those are what is pinned. */
    void *records =
        mmap(NULL, RECORDS_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (records == MAP_FAILED) {
        error_set_no_host_memory(error);
        return false;
    }
    if (device->backend->pin && !device->backend->pin(device, records, RECORDS_BYTES, error)) {
        munmap(records, RECORDS_BYTES);
        return false;
    }
    *batch = (struct batch){.records = records, .ends = ends};
    return true;
}

void batch_close(struct batch *batch, struct device *device) {
    if (!batch->records)
        return;
    if (device->backend->unpin)
        device->backend->unpin(device, batch->records);
    munmap(batch->records, RECORDS_BYTES);
}

void batch_clear(struct batch *batch) {
    batch->count = 0;
    batch->requests = 0;
    batch->is_chained = false;
}

bool batch_has_room(const struct batch *batch, int64_t elements) {
    return batch->requests < BATCH_REQUESTS && batch->count + elements <= MAX_RECORDS;
}

static void forget_chains(struct chain_ends *ends) {
    ends->stamp += STAMP_STEP;
    if (ends->stamp == 0) {
        memset(ends->slots, 0, sizeof ends->slots);
        ends->stamp = STAMP_STEP;
    }
}

void batch_begin_request(struct batch *batch) {
    if (batch->requests++ == 0)
        forget_chains(batch->ends);
    batch_finish(batch);
    batch->request_start = batch->count;
}

/* Its top bits choose the slot, and the next are the tag. */
static uint64_t hash_of(const void *element) {
    return (uintptr_t)element * UINT64_C(0x9E3779B97F4A7C15);
}

static size_t first_slot(uint64_t hash) {
    return hash >> (64 - CHAIN_SLOT_BITS);
}

static uint32_t tag_of(uint64_t hash) {
    return (uint32_t)(hash >> (64 - CHAIN_SLOT_BITS - TAG_BITS)) % (1 << TAG_BITS) * MAX_RECORDS;
}

/* Only the updates of one request are joined, so its result is the same in any company. */
static void join_into(struct record *last, const struct record *update) {
    int op = update->head.op == RECORD_DIV ? RECORD_MUL : update->head.op;
    enum dtype dtype = update->head.part == RECORD_WHOLE ? dtype_computed(update->head.dtype)
                                                         : dtype_part(update->head.dtype);
    union number joined =
        number_update(record_value(last), (int)dtype, RECORD_WHOLE, op, record_value(update));
    memcpy(last->value, &joined, sizeof last->value);
}

/* For a record whose first slot was taken. One that is joined into an earlier one is left as a link
 * of no chain, which nothing applies. */
static void probe(struct batch *batch, unsigned index) {
    struct record *update = &batch->records[index];
    uint64_t hash = hash_of(update->element);
    uint32_t *slots = batch->ends->slots, stamp = batch->ends->stamp, mark = stamp + tag_of(hash);
    size_t slot = first_slot(hash);
    for (; slots[slot] - stamp < STAMP_STEP; slot = (slot + 1) % SLOTS) {
        uint32_t last = slots[slot] - mark;
        if (last >= MAX_RECORDS || batch->records[last].element != update->element)
            continue;
        update->head.follows = true;
        if (last >= batch->request_start) {
            join_into(&batch->records[last], update);
            return;
        }
        batch->records[last].head.next = index;
        batch->is_chained = true;
        break;
    }
    slots[slot] = mark + index;
}

/* The real part of the element at position p is at base + (p + (p & doubled)) * part_size. */
struct addressing {
    char *base;
    int64_t doubled, part_size;
};

/* Inlined for each common size of a value, which is then copied in one instruction. Returns how
 * many it wrote. */
static inline __attribute__((always_inline)) int
write_records(struct record *records, struct record_head head, struct addressing to,
              struct series positions, const char *values, size_t size, int count) {
    struct record *record = records;
    for (int i = 0; i < count; i++) {
        int64_t position = series_at(positions, i);
        if (position < 0)
            continue;
        record->element = to.base + (position + (position & to.doubled)) * to.part_size;
        memcpy(&record->head, &head, sizeof head);
        memcpy(record++->value, values + (size_t)i * size, size);
    }
    return (int)(record - records);
}

/* No branch could foresee which records find their slots taken, so those are left to the end. */
void batch_finish(struct batch *batch) {
    struct chain_ends *ends = batch->ends;
    uint32_t stamp = ends->stamp, first = batch->count - ends->waiting;
    uint64_t collided = 0;
    for (size_t i = 0, count = ends->waiting; i < count; i++) {
        uint32_t *slot = &ends->slots[ends->places[i]], mark = ends->marks[i];
        uint32_t is_taken = *slot - stamp < STAMP_STEP;
        *slot = mark ^ ((mark ^ *slot) & -is_taken);
        collided |= (uint64_t)is_taken << i;
    }
    ends->waiting = 0;
    for (; collided; collided &= collided - 1)
        probe(batch, first + (unsigned)__builtin_ctzll(collided));
}

static void count_records(struct batch *batch, unsigned count) {
    struct chain_ends *ends = batch->ends;
    const struct record *records = &batch->records[batch->count];
    uint32_t first_mark = ends->stamp + batch->count;
    batch_finish(batch);
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hash_of(records[i].element);
        ends->places[i] = (uint32_t)first_slot(hash);
        ends->marks[i] = first_mark + (uint32_t)i + tag_of(hash);
        __builtin_prefetch(&ends->slots[first_slot(hash)]);
    }
    ends->waiting = count;
    batch->count += count;
}

void batch_add(struct batch *batch, const struct access *target, enum scatter_op op,
               const struct series *positions, const void *values, int count) {
    bool is_dense = dtype_kind(target->dtype) != KIND_COMPLEX || target->layout == LAYOUT_PLANAR;
    struct addressing to = {target->buffer->address, is_dense ? 0 : -target->gap,
                            (int64_t)dtype_part_size(target->dtype)};
    struct record_head head = {
        .gap = (uint64_t)target->gap, .dtype = target->dtype, .part = target->part, .op = op};
    size_t size = dtype_size(access_dtype(target));
    struct record *records = &batch->records[batch->count];
    int left = size == 16  ? write_records(records, head, to, *positions, values, 16, count)
               : size == 8 ? write_records(records, head, to, *positions, values, 8, count)
                           : write_records(records, head, to, *positions, values, size, count);
    for (; left > 0; left -= CHAIN_GROUP)
        count_records(batch, (unsigned)lesser(left, CHAIN_GROUP));
    /* The device has read these lines since they were last written, and the next request needs
     * them. */
    for (int i = 0; i < count; i += CACHE_LINE / sizeof *records)
        __builtin_prefetch(&batch->records[(batch->count + (unsigned)i) % MAX_RECORDS], 1);
}
