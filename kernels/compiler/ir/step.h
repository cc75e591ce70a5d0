/* The units of work that a back end runs, in order, on a stream. No step is empty.
 *
 * Once a step has reported a bounds error, the later ones must not run, since gathers trust their
 * checked indices. Copies are exempt: they never follow a check with an existing array as target.
 */
#pragma once

#include "kernels/compiler/ir/gridding.h"
#include "kernels/compiler/ir/product.h"
#include "kernels/compiler/ir/program.h"
#include "kernels/compiler/ir/transform.h"
#include "kernels/math/functions.h"
#include "proto/integers.h"
#include "proto/options.h"

/* A scatter of so many elements or fewer may go into a batch. */
enum { SMALL_ELEMENTS = 1024 };

/* Updates are numbered from 0. Update u meets row `key(u)` of the target, unless that key is -1:
 * target(key, r) = op(target(key, r), values(u, r)) for each r of the row. */
struct scatter {
    enum scatter_op op; /* never SCATTER_SUB */
    struct program keys;
    struct program values;
    struct place target;
    int64_t update_count, key_count, row_length;
    int section_bits; /* if not 0, each 2^section_bits updates are sorted on their own */
    int key_bits; /* for a sort alone, with no `key_count`: keys are unsigned, and have so many */
    bool may_drop;
    bool row_is_fastest; /* neighbouring threads should take neighbouring r rather than u */
};

/* Whether an element must meet all its updates at once, because each store rounds it. Only a
 * STEP_FOLD over all updates takes such a scatter. */
static inline bool scatter_rounds_once(const struct scatter *scatter) {
    return scatter->op != SCATTER_SET && dtype_is_half(scatter->target.access.dtype);
}

/* The parts that a step's programs play. */
enum role { ROLE_KEYS, ROLE_VALUES, ROLE_POSITIONS, ROLE_COUNT };

/* The function that joins two updates of one element, for an op other than set. */
static inline enum function scatter_combiner(enum scatter_op op) {
    return op == SCATTER_ADD   ? FUNCTION_ADD
           : op == SCATTER_MIN ? FUNCTION_MINIMUM
           : op == SCATTER_MAX ? FUNCTION_MAXIMUM
                               : FUNCTION_MULTIPLY;
}

/* The function that brings updates, joined or not, into the target. */
static inline enum function scatter_applier(enum scatter_op op) {
    return op == SCATTER_DIV ? FUNCTION_DIVIDE : scatter_combiner(op);
}

/* Sorted keys are uint32_t where that holds `key_count` itself, else uint64_t. */
static inline size_t scatter_key_size(const struct scatter *scatter) {
    return scatter->key_count < UINT32_MAX && scatter->key_bits <= 32 ? sizeof(uint32_t)
                                                                      : sizeof(uint64_t);
}

static inline int scatter_key_bits(const struct scatter *scatter) {
    return scatter->key_bits ? scatter->key_bits
                             : bit_length(scatter->key_count - !scatter->may_drop);
}

/* Whether a GPU's launches would take longer than their work, so that they had better be one. */
static inline bool scatter_is_short(const struct scatter *scatter) {
    int64_t rows = scatter->op == SCATTER_SET ? scatter->key_count : 0;
    return greater(rows, scatter->update_count) * scatter->row_length <= 1 << 16 &&
           scatter->key_count * scatter->row_length <= INT32_MAX;
}

/* How updates that may meet in one element are kept from losing each other. */
enum route {
    ROUTE_ATOMIC,  /* straight to memory, with the device's atomics */
    ROUTE_TABLE,   /* joined first in a table that is private to a block or a thread */
    ROUTE_GROUPED, /* grouped by range of the target first, so that the atomics stay in cache */
    ROUTE_OWNED,   /* each thread applies, in order, the updates of its own part of the target */
};

/* What a back end knows of an index that was out of bounds. */
struct bounds_error {
    int64_t site, index, position;
};

enum step_kind {
    /* Zeroes, or copies from or to `copy.host`, `copy.bytes` at `copy.offset` of `copy.buffer`. */
    STEP_ZERO,
    STEP_UPLOAD,
    STEP_DOWNLOAD,
    /* Unless there was a bounds error, stores `copy.bytes` in the uint64_t at `copy.host`, with
     * release order, once the steps before it are done. */
    STEP_SIGNAL,
    /* Copies all of `peer.source`, on this device or one that it reaches, to `peer.target`. */
    STEP_PEER_COPY,
    /* Applies the `count` records of `batch`. */
    STEP_BATCH,
    /* target(i - first) = values(i), for `count` outer indices from `first`. */
    STEP_MAP,
    /* target(i) joins values(i, r) over the row, for `count` rows. It does so pairwise, in an order
     * that depends on `count`, `row_length` and `row_is_fastest` alone. */
    STEP_REDUCE,
    /* target(i, r) joins values(i, 0…r), in an order that depends on the same. */
    STEP_SCAN,
    /* Transforms `count` lines of `row_length` points. values(i, 0…) fills the `given` window of a
     * line of zeros, and may read what target(i, 0…), its `kept` window, replaces. Where one of the
     * two is real, the other is the first half of a Hermitian line. On a GPU, `keys` may turn each
     * result, of `fourier.dtype`, into what is stored. */
    STEP_FOURIER,
    /* The int64 target(i) is the place of values(i) among the `row_length` rising elements of
     * operands[0]. */
    STEP_SEARCH,
    /* target(j) = values(i), for the j-th of `count` indices i at which the bool keys(i) is true.
     * A client may have changed an exported mask since it was counted, so exactly `kept_count`
     * elements are written: fewer than there are, or zeros after them. */
    STEP_COMPACT,
    /* A `product`, whose left operand is `keys` and whose right is `values`, with `count` elements
       of the target. If it also has them as `operands`, a library may compute it. */
    STEP_PRODUCT, /* Has the FFT library transform operands[0] into the target, `count` elements in
                   * all, with no scale. The two are the same elements, or lie in different buffers.
                   */
    STEP_TRANSFORM,
    /* Evaluates `keys` at outer indices 0 to `count`, for its bounds errors alone. */
    STEP_CHECK,
    /* Gives `sample` the keys of each update sample_position(i, update_count) and the next. Not for
     * a device that owns ranges. */
    STEP_SAMPLE,
    /* Applies every update, by `route`. With `checks_keys` it also checks them, and after a bounds
     * error has written nothing. But a GPU's route that is neither short nor grouped may have. */
    STEP_ACCUMULATE,
    /* Sets the uint32_t winners[key] to 1 + the last update with that key, or else to 0, by
     * `route`. There are fewer than UINT32_MAX updates. */
    STEP_CLAIM,
    /* target(key, r) = values(winners[key] - 1, r), for each key that has a winner. With
     * `checks_keys`, which is for a short one, it first does the STEP_CLAIM. */
    STEP_PULL,
    /* Sorts the `count` updates from `first` by key, stably, into `sorted_keys` and the uint32_t
     * `sorted_updates`, which count from `first`. A key of -1 is stored as key_count. With no
     * `sorted_updates`, the keys are real numbers, of `key_bits`, and go to the plain target, which
     * they may read at their own place. */
    STEP_SORT,
    /* Applies those sorted updates, in an order that depends on keys and shapes alone. */
    STEP_FOLD,
    /* Both take `count` points, in the order of a STEP_BIN, at the float64 keys(point, axis). The
       first puts values(point, r) on the grids target(cell, r), in an order that depends on points
       and shapes alone. The second gives target(point, r) from values(cell, r). Both indices count
       through the frames. */
    STEP_SPREAD,
    STEP_INTERPOLATE,

    /* The rest are an executable's, and become others before they run. */
    /* A STEP_SORT of `keys`, whose sorted updates are the target and whose sorted keys are
       operands[0]; or without that, whose sorted keys are the target. */
    STEP_ORDER,
    /* Sorts `count` points by their `keys`, as `updates` describes them, unless a plan has. */
    STEP_BIN,
    /* A scatter of `count` updates, as `updates` describes it. */
    STEP_SCATTER,
    /* Sends the host `count` elements: those of operands[0], or else `values`, through the target.
     */
    STEP_FETCH,
};

enum { MAX_STEP_OPERANDS = 2 };

/* What a kind does not use is NULL. In an executable, the union holds no pointer. */
struct step {
    enum step_kind kind;
    int64_t first, count, row_length;
    const struct program *keys, *values;
    const struct place *target; /* which a stage's values never read, unless its kind says so */
    const struct place *operands[MAX_STEP_OPERANDS]; /* read at their `place_address` */
    bool row_is_fastest, inverse, after_equals;
    bool locates; /* a reduction gives the int64 place of the first extreme, or the first NaN */
    union {
        struct {
            struct buffer *buffer;
            size_t offset, bytes;
            void *host;
        } copy;
        struct {
            struct device *device;
            const struct buffer *source, *target;
        } peer;
        const struct batch *batch;
        enum function join;
        struct product product;
        int key_bits;
        int64_t kept_count;
        struct transform_layout transform;
        struct {
            struct window given, kept;
            enum scaling scaling;
            enum dtype dtype;
        } fourier;
        struct {
            enum scatter_op op;
            int64_t key_count;
            bool may_drop, may_refuse, reproducible;
            int order; /* its number */
        } updates;
        struct gridding gridding;
        struct {
            const struct scatter *scatter;
            const struct scatter_facts *facts; /* that chose its strategy */
            enum route route;
            bool checks_keys;
            int64_t busy_keys; /* about how many keys take most updates; 0 if unknown */
            int64_t (*sample)[2];
            struct buffer *winners, *sorted_keys, *sorted_updates;
        };
    };
    struct step *next;

    /* Once it is bound. */
    bool writes_in_place;     /* an array that has a name */
    bool is_trusted;          /* its keys are known to be within bounds */
    double work;              /* only in a long task */
    struct buffer *workspace; /* as large as the back end asked; its contents are undefined */
    struct planner *planner;  /* of a scatter or a check */
    struct step *next_bound;
};

static inline const struct program *step_program(const struct step *step, enum role role) {
    if (role == ROLE_POSITIONS)
        return step->target ? &step->target->position : NULL;
    return role == ROLE_KEYS ? step->keys : step->values;
}

static inline bool step_is_library_call(const struct step *step) {
    return step->kind == STEP_TRANSFORM || (step->kind == STEP_PRODUCT && step->operands[0]);
}

static inline bool step_is_gridding(const struct step *step) {
    return step->kind == STEP_SPREAD || step->kind == STEP_INTERPOLATE;
}

static inline bool step_is_transfer(const struct step *step) {
    return step->kind == STEP_UPLOAD || step->kind == STEP_DOWNLOAD;
}

typedef void buffer_visitor(struct buffer *buffer, bool is_written, void *context);
/* Those of its programs and places. */
void step_visit_buffers(const struct step *step, buffer_visitor *visit, void *context);
