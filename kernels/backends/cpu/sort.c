/* A stable radix sort, most significant digit first, so that all but the first passes stay in the
 * cache and wide keys need few of their digits. Buckets alternate between the step's output and the
 * workspace, which has each part's counts, then keys, then updates. */
#include <string.h>

#include "kernels/backends/cpu/sorted.h"
#include "kernels/backends/cpu/steps.h"
#include "kernels/backends/cpu/vectors.h"
#include "kernels/math/bits.h"
#include "proto/integers.h"

enum {
    MAX_DIGIT_BITS = 11,
    MAX_DIGITS = 1 << MAX_DIGIT_BITS,
    MAX_INSERTED = 31, /* a bucket of so few is sorted by insertion */
    /* Between these, a bucket is for the team if it is much of a thread's share. */
    MIN_SHARED = 1 << 15,
    MAX_UNSHARED = 1 << 20,
    OUTPUT = 0,
    SPARE = 1,
};

struct counts {
    uint32_t of_digit[MAX_DIGITS]; /* then where the next key with it goes */
    uint64_t differing;            /* the bits in which some key is not like the bucket's first */
};

/* Keys that differ only in their lowest `bits`. */
struct bucket {
    struct range range;
    int side, bits;
};

struct pass {
    const struct loops *loops;
    struct pairs sides[2];
    struct bucket bucket;
    int shift, digits, parts;
    struct counts *counts; /* for each part */
    const uint32_t *ends;  /* of each digit's bucket */
    int64_t most_unshared;
};

struct loops {
    /* For a block of keys. The first returns their `differing`. */
    uint64_t (*digits)(const struct pass *pass, int64_t first, int count, uint32_t *digits);
    void (*move)(const struct pass *pass, int64_t first, int count, const uint32_t *digits,
                 uint32_t *places);
    void (*insert)(const struct pass *pass, struct range range, int side); /* into the output */
};

/* Values stand in the place of keys, and have no updates. */
#define LOOPS(name, T, KEY, key_of, has_updates)                                                  \
    VECTORISED static uint64_t digits_##name(const struct pass *pass, int64_t first, int count,   \
                                             uint32_t *restrict digits) {                         \
        const T *keys = pass->sides[pass->bucket.side].keys;                                      \
        KEY model = (KEY)key_of(keys[pass->bucket.range.first]), differing = 0;                   \
        for (int i = 0; i < count; i++) {                                                         \
            KEY key = (KEY)key_of(keys[first + i]);                                               \
            digits[i] = (uint32_t)(key >> pass->shift) & (pass->digits - 1U);                     \
            differing |= key ^ model;                                                             \
        }                                                                                         \
        return differing;                                                                         \
    }                                                                                             \
    static void move_##name(const struct pass *pass, int64_t first, int count,                    \
                            const uint32_t *digits, uint32_t *restrict places) {                  \
        struct pairs from = pass->sides[pass->bucket.side], to = pass->sides[!pass->bucket.side]; \
        for (int i = 0; i < count; i++) {                                                         \
            uint32_t place = places[digits[i]]++;                                                 \
            ((T *)to.keys)[place] = ((const T *)from.keys)[first + i];                            \
            if (has_updates)                                                                      \
                to.updates[place] = from.updates[first + i];                                      \
        }                                                                                         \
    }                                                                                             \
    static void insert_##name(const struct pass *pass, struct range range, int side) {            \
        struct pairs from = pass->sides[side], to = pass->sides[OUTPUT];                          \
        KEY greatest = 0;                                                                         \
        for (int64_t i = range.first, j = i; i < range.end; j = ++i) {                            \
            T value = ((const T *)from.keys)[i];                                                  \
            KEY key = (KEY)key_of(value);                                                         \
            uint32_t update = (has_updates) ? from.updates[i] : 0;                                \
            for (bool goes_back = key < greatest; goes_back;) {                                   \
                ((T *)to.keys)[j] = ((T *)to.keys)[j - 1];                                        \
                if (has_updates)                                                                  \
                    to.updates[j] = to.updates[j - 1];                                            \
                goes_back = --j > range.first && key < (KEY)key_of(((T *)to.keys)[j - 1]);        \
            }                                                                                     \
            greatest = key > greatest ? key : greatest;                                           \
            ((T *)to.keys)[j] = value;                                                            \
            if (has_updates)                                                                      \
                to.updates[j] = update;                                                           \
        }                                                                                         \
    }                                                                                             \
    static const struct loops name##_loops = {digits_##name, move_##name, insert_##name};
#define ENTRY(dtype, DTYPE, unused) [DTYPE_##DTYPE] = &dtype##_loops,

LOOPS(narrow, uint32_t, uint32_t, , true)
LOOPS(wide, uint64_t, uint64_t, , true)
LOOPS(int32, cx_int32, uint32_t, sort_key_int32, false)
LOOPS(int64, cx_int64, uint64_t, sort_key_int64, false)
LOOPS(float32, cx_float32, uint32_t, sort_key_float32, false)
LOOPS(float64, cx_float64, uint64_t, sort_key_float64, false)

static struct range part_of(const struct pass *pass, int64_t share) {
    struct range all = pass->bucket.range;
    if (pass->parts == 1)
        return all;
    struct range part = range_part(all.end - all.first, pass->parts, share);
    return (struct range){all.first + part.first, all.first + part.end};
}

size_t sort_workspace(const struct step *step, int team_size) {
    return (size_t)team_size * sizeof(struct counts) +
           (size_t)step->count *
               (scatter_key_size(step->scatter) + (step->sorted_updates ? sizeof(uint32_t) : 0));
}

static void list_share(struct worker *worker, int64_t share, const void *context) {
    const struct pass *pass = context;
    const struct step *step = worker->step;
    struct pairs to = pass->sides[pass->bucket.side];
    int64_t dropped = step->scatter->key_count;
    size_t size = scatter_key_size(step->scatter);
    struct range range = part_of(pass, share);
    for (int64_t first = range.first; first < range.end; first += BLOCK) {
        struct block block = block_from(step->first + first, lesser(BLOCK, range.end - first));
        const void *values = evaluate_dense(&worker->evaluators[ROLE_KEYS], &block);
        const int64_t *keys = values;
        if (!step->sorted_updates)
            memmove((char *)to.keys + (size_t)first * size, values, (size_t)block.count * size);
        for (int i = 0; step->sorted_updates && i < block.count; i++)
            pairs_set(to, first + i, keys[i] < 0 && dropped ? dropped : keys[i],
                      (uint32_t)(first + i));
    }
}

static void count_share(struct worker *worker, int64_t share, const void *context) {
    const struct pass *pass = context;
    struct counts *counts = &pass->counts[share];
    struct range range = part_of(pass, share);
    memset(counts->of_digit, 0, (size_t)pass->digits * sizeof(uint32_t));
    counts->differing = 0;
    for (uint32_t digits[BLOCK]; range.first < range.end; range.first += BLOCK) {
        int count = (int)lesser(BLOCK, range.end - range.first);
        counts->differing |= pass->loops->digits(pass, range.first, count, digits);
        for (int i = 0; i < count; i++)
            counts->of_digit[digits[i]]++;
    }
    (void)worker;
}

static void move_share(struct worker *worker, int64_t share, const void *context) {
    const struct pass *pass = context;
    struct range range = part_of(pass, share);
    for (uint32_t digits[BLOCK]; range.first < range.end; range.first += BLOCK) {
        int count = (int)lesser(BLOCK, range.end - range.first);
        pass->loops->digits(pass, range.first, count, digits);
        pass->loops->move(pass, range.first, count, digits, pass->counts[share].of_digit);
    }
    (void)worker;
}

/* With no team, this thread is the only part. False once a long run must end. */
static bool run_parts(const struct team *team, share_function *function, const struct pass *pass) {
    if (team)
        team_run(team, pass->parts, function, pass);
    else
        function(NULL, 0, pass);
    return !team || team_goes_on(team);
}

/* Returns whether some count is too many for insertion. Inlined, for a constant `parts`. */
static inline __attribute__((always_inline)) bool counts_to_places(const struct pass *pass,
                                                                   int parts) {
    uint32_t place = (uint32_t)pass->bucket.range.first, any = 0;
    for (int digit = 0, digits = pass->digits; digit < digits; digit++)
        for (int part = 0; part < parts; part++) {
            uint32_t count = pass->counts[part].of_digit[digit];
            pass->counts[part].of_digit[digit] = place;
            place += count;
            any |= count;
        }
    return any > MAX_INSERTED;
}

static struct bucket bucket_of(const struct pass *pass, int64_t digit) {
    return (struct bucket){
        {digit ? pass->ends[digit - 1] : pass->bucket.range.first, pass->ends[digit]},
        !pass->bucket.side,
        pass->shift};
}

static int64_t size_of(struct bucket bucket) {
    return bucket.range.end - bucket.range.first;
}

static void sort_bucket(const struct team *team, const struct pass *outer, struct bucket bucket);

static void bucket_share(struct worker *worker, int64_t digit, const void *context) {
    const struct pass *pass = context;
    if (size_of(bucket_of(pass, digit)) <= pass->most_unshared)
        sort_bucket(NULL, pass, bucket_of(pass, digit));
    (void)worker;
}

/* Small neighbours are inserted in one loop, since no key passes another bucket's. */
static void sort_digits(const struct team *team, const struct pass *pass, bool has_large) {
    struct range small = {pass->bucket.range.first, pass->bucket.range.end};
    if (team)
        team_run(team, pass->digits, bucket_share, pass);
    for (int digit = 0; has_large && digit < pass->digits; digit++) {
        struct bucket bucket = bucket_of(pass, digit);
        if (size_of(bucket) <= (team ? pass->most_unshared : MAX_INSERTED))
            continue;
        if (!team)
            pass->loops->insert(pass, (struct range){small.first, bucket.range.first}, bucket.side);
        sort_bucket(team, pass, bucket);
        small.first = bucket.range.end;
    }
    if (!team)
        pass->loops->insert(pass, small, !pass->bucket.side);
}

/* The last two digits go least significant first, which leaves no small buckets. */
static void sort_by_halves(const struct team *team, struct pass pass, int half) {
    pass.digits = 1 << half;
    for (pass.shift = 0; pass.shift <= half; pass.shift += half, pass.bucket.side ^= 1) {
        if (!run_parts(team, count_share, &pass))
            return;
        counts_to_places(&pass, pass.parts);
        if (!run_parts(team, move_share, &pass))
            return;
    }
    if (pass.bucket.side == SPARE)
        pass.loops->insert(&pass, pass.bucket.range, SPARE);
}

static void sort_bucket(const struct team *team, const struct pass *outer, struct bucket bucket) {
    if (bucket.bits == 0 || size_of(bucket) <= MAX_INSERTED) {
        outer->loops->insert(outer, bucket.range, bucket.side);
        return;
    }
    struct counts own;
    struct pass pass = *outer;
    pass.bucket = bucket;
    pass.parts = team ? team->size : 1;
    pass.counts = team ? outer->counts : &own;
    pass.ends = own.of_digit;
    int most = (int)lesser(MAX_DIGIT_BITS, bit_length(size_of(bucket)));
    if (bucket.bits > most && bucket.bits <= 2 * lesser(most, bit_length(size_of(bucket)) - 1)) {
        sort_by_halves(team, pass, (bucket.bits + 1) / 2);
        return;
    }
    pass.shift = (int)greater(0, bucket.bits - most);
    pass.digits = 1 << (bucket.bits - pass.shift);
    if (!run_parts(team, count_share, &pass))
        return;
    uint64_t differing = 0;
    for (int part = 0; part < pass.parts; part++)
        differing |= pass.counts[part].differing;
    if (differing >> pass.shift == 0) { /* bits that all keys share are passed over */
        bucket.bits = bit_length((int64_t)differing);
        sort_bucket(team, outer, bucket);
        return;
    }
    bool has_large = team ? counts_to_places(&pass, pass.parts) : counts_to_places(&pass, 1);
    if (!run_parts(team, move_share, &pass) || (pass.shift == 0 && bucket.side == SPARE))
        return;
    if (team)
        own = pass.counts[pass.parts - 1];
    sort_digits(team, &pass, has_large || team);
}

void run_sort(const struct team *team) {
    static const struct loops *const of_values[DTYPE_COUNT] = {DOMAIN_REAL_NUMBER(ENTRY, _)};
    const struct step *step = team->step;
    int bits = scatter_key_bits(step->scatter);
    struct counts *counts = (struct counts *)step->workspace->address;
    char *keys = (char *)(counts + team->size);
    struct pairs output = step->sorted_updates
                              ? sorted_pairs(step)
                              : (struct pairs){.keys = place_address(step->target)};
    struct pass pass = {
        !step->sorted_updates ? of_values[step->target->access.dtype]
        : output.wide         ? &wide_loops
                              : &narrow_loops,
        {output,
         {keys, (uint32_t *)(keys + (size_t)step->count * scatter_key_size(step->scatter)),
          output.wide}},
        {{0, step->count}, divide_up(bits, MAX_DIGIT_BITS) % 2 ? SPARE : OUTPUT, bits},
        .parts = team->size,
        .counts = counts,
        .most_unshared =
            lesser(MAX_UNSHARED, greater(MIN_SHARED, step->count / (4 * (int64_t)team->size))),
    };
    if (run_parts(team, list_share, &pass))
        sort_bucket(step->count > MIN_SHARED ? team : NULL, &pass, pass.bucket);
}
