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
    batch->request_start = batch->count;
}

static uint32_t hash_of(const void *element) {
    return (uint32_t)((uintptr_t)element * UINT64_C(0x9E3779B97F4A7C15) >>
                      (64 - CHAIN_SLOT_BITS - TAG_BITS));
}

static uint32_t mark_of(uint32_t stamp, uint32_t hash) {
    return stamp + hash % (1 << TAG_BITS) * MAX_RECORDS;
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

/* For the record at `index`, whose first slot is taken. Returns the slot that is to point to it, or
 * NULL if it has been joined into an earlier one. */
static __attribute__((noinline)) uint32_t *probe(struct batch *batch, unsigned index,
                                                 uint32_t hash) {
    struct record *update = &batch->records[index];
    uint32_t *slots = batch->ends->slots, stamp = batch->ends->stamp;
    size_t slot = hash >> TAG_BITS;
    for (; slots[slot] - stamp < STAMP_STEP; slot = (slot + 1) % SLOTS) {
        uint32_t last = slots[slot] - mark_of(stamp, hash);
        if (last >= MAX_RECORDS || batch->records[last].element != update->element)
            continue;
        if (last >= batch->request_start) {
            join_into(&batch->records[last], update);
            return NULL;
        }
        batch->records[last].head.next = index;
        update->head.follows = batch->is_chained = true;
        break;
    }
    return &slots[slot];
}

/* Inlined for each common size of a value, which is then copied in one instruction. */
static inline __attribute__((always_inline)) void
write_records(struct batch *batch, struct record_head head, char *const *elements,
              const uint32_t *hashes, const char *values, size_t size, int count) {
    struct record *records = batch->records;
    uint32_t *slots = batch->ends->slots, stamp = batch->ends->stamp;
    unsigned index = batch->count;
    for (int i = 0; i < count; i++, values += size) {
        if (!elements[i])
            continue;
        records[index].head = head;
        records[index].element = elements[i];
        memcpy(records[index].value, values, size);
        uint32_t *slot = &slots[hashes[i] >> TAG_BITS];
        if (*slot - stamp < STAMP_STEP)
            slot = probe(batch, index, hashes[i]);
        if (slot)
            *slot = mark_of(stamp, hashes[i]) + index++;
    }
    batch->count = index;
}

void batch_add(struct batch *batch, const struct access *target, enum scatter_op op,
               struct series positions, const void *values, int count) {
    int64_t part_size = (int64_t)dtype_part_size(target->dtype);
    /* The real part is at p + (p & doubled), in every layout. */
    bool is_dense = dtype_kind(target->dtype) != KIND_COMPLEX || target->layout == LAYOUT_PLANAR;
    int64_t doubled = is_dense ? 0 : -target->gap;
    char *base = target->buffer->address, *elements[BLOCK];
    uint32_t hashes[BLOCK];
    for (int i = 0; i < count; i++) {
        int64_t position = series_at(positions, i);
        elements[i] = position < 0 ? NULL : base + (position + (position & doubled)) * part_size;
        hashes[i] = hash_of(elements[i]);
        __builtin_prefetch(&batch->ends->slots[hashes[i] >> TAG_BITS]);
    }

    struct record_head head = {
        .gap = (uint64_t)target->gap, .dtype = target->dtype, .part = target->part, .op = op};
    size_t size = dtype_size(access_dtype(target));
    if (size == 16)
        write_records(batch, head, elements, hashes, values, 16, count);
    else if (size == 8)
        write_records(batch, head, elements, hashes, values, 8, count);
    else
        write_records(batch, head, elements, hashes, values, size, count);
}
