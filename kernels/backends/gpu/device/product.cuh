/* Matrix products. A block computes a tile of ROWS x COLUMNS in each of MATRICES, and a thread
 * THREAD_ROWS x THREAD_COLUMNS of one of those. The operands pass through shared memory, DEPTH
 * terms at a time, while the next are on their way. Every sum goes from its first term to its last.
 *
 * `count`, `update_count`, `key_count` and `row_length` are the batch, rows, columns and depth. */

DEVICE cx_bool add_term(cx_bool sum, cx_bool x, cx_bool y) {
    return sum | (x & y);
}
DEVICE cx_int32 add_term(cx_int32 sum, cx_int32 x, cx_int32 y) {
    return add_int32(sum, multiply_int32(x, y));
}
DEVICE cx_int64 add_term(cx_int64 sum, cx_int64 x, cx_int64 y) {
    return add_int64(sum, multiply_int64(x, y));
}
DEVICE cx_float32 add_term(cx_float32 sum, cx_float32 x, cx_float32 y) {
    return fmaf(x, y, sum);
}
DEVICE cx_float64 add_term(cx_float64 sum, cx_float64 x, cx_float64 y) {
    return fma(x, y, sum);
}
template <class T> DEVICE T add_term(T sum, T x, T y) {
    return {add_term(add_term(sum.re, x.re, y.re), -x.im, y.im),
            add_term(add_term(sum.im, x.re, y.im), x.im, y.re)};
}

struct spot {
    unsigned matrix, outer, inner;
};

/* Counts through MATRICES of `outers` x `inners` in the order of an operand's memory. */
template <unsigned outers, unsigned inners, int operand> DEVICE spot spot_at(unsigned i) {
    constexpr unsigned run = RUNS >> 8 * operand & 255, close = run && run < outers ? run : outers;
    constexpr bool batch_is_fastest = BATCHES_ARE_FASTEST >> operand & 1;
    unsigned within = batch_is_fastest ? i / MATRICES : i % (outers * inners);
    return {batch_is_fastest ? i % MATRICES : i / (outers * inners),
            within / (close * inners) * close + within % close, within / close % inners};
}

/* An operand's part in a round, as each thread carries its share of it to shared memory. */
template <unsigned side, int operand> struct panel {
    static constexpr unsigned size = MATRICES * side * DEPTH,
                              items = (size + BLOCK_THREADS - 1) / BLOCK_THREADS;
    /* Gaps spread the stores of neighbouring terms, or matrices, over the banks. */
    static constexpr unsigned banks = 128 / sizeof(value_t), run = RUNS >> 8 * operand & 255,
                              spread = banks > DEPTH ? banks / DEPTH : 1;
    static constexpr unsigned span =
        side + (BATCHES_ARE_FASTEST >> operand & 1 ? banks / MATRICES : 0);
    static constexpr unsigned pitch =
        MATRICES * span + (run ? (run > spread ? run : spread) % banks : 0);
    index_t first_matrix, first, length;
    value_t values[items];

    /* Neighbouring threads, which follow the target, read neighbours. */
    static __device__ __forceinline__ unsigned slot(spot at) {
        return at.inner * pitch + (BATCHES_ARE_FASTEST >> 2 & 1 ? at.outer * MATRICES + at.matrix
                                                                : at.matrix * span + at.outer);
    }

    static __device__ __forceinline__ spot item(int k) {
        return spot_at<side, DEPTH, operand>(threadIdx.x % size + k * BLOCK_THREADS);
    }

    __device__ __forceinline__ void load(const arguments &a, index_t term) {
        fault ignored;
        FOR_ITEMS(k, items) {
            spot at = item(k);
            index_t outer = at_most(first_matrix + at.matrix, (index_t)a.count - 1) * length +
                            at_most(first + at.outer, length - 1),
                    inner = at_most(term + at.inner, (index_t)a.row_length - 1);
            values[k] = operand == 0 ? key_of(a, outer, inner, ignored)
                                     : value_of(a, outer, inner, ignored);
        }
    }

    __device__ __forceinline__ void offer(const arguments &a, index_t term, value_t *shared) const {
        FOR_ITEMS(k, items) {
            if (threadIdx.x < size)
                shared[slot(item(k))] =
                    term + item(k).inner < (index_t)a.row_length ? values[k] : value_t{};
        }
    }
};

typedef panel<ROWS, 0> left_t;
typedef panel<COLUMNS, 1> right_t;

/* A thread's rows, and its columns, lie this far apart. */
constexpr unsigned THREADS_DOWN = ROWS / THREAD_ROWS, THREADS_ACROSS = COLUMNS / THREAD_COLUMNS;

DEVICE void add_round(value_t (&sums)[THREAD_ROWS][THREAD_COLUMNS], spot own, const value_t *lefts,
                      const value_t *rights) {
#ifdef __AMDGCN__ /* its compiler would load every term first, and spill */
#pragma unroll 2
#else
#pragma unroll
#endif
    for (int k = 0; k < (int)DEPTH; k++) {
        value_t row[THREAD_COLUMNS];
        FOR_ITEMS(j, THREAD_COLUMNS) {
            row[j] =
                rights[right_t::slot({own.matrix, own.outer + j * THREADS_ACROSS, (unsigned)k})];
        }
        FOR_ITEMS(i, THREAD_ROWS) {
            value_t x =
                lefts[left_t::slot({own.matrix, own.inner + i * THREADS_DOWN, (unsigned)k})];
            FOR_ITEMS(j, THREAD_COLUMNS) {
                sums[i][j] = add_term(sums[i][j], x, row[j]);
            }
        }
    }
}

DEVICE void product(const arguments &a) {
    __shared__ value_t lefts[BUFFERS][DEPTH * left_t::pitch],
        rights[BUFFERS][DEPTH * right_t::pitch];
    index_t height = (index_t)a.update_count, width = (index_t)a.key_count,
            depth = (index_t)a.row_length;
    unsigned block = this_block(a), across = (width - 1) / COLUMNS + 1,
             down = (height - 1) / ROWS + 1;
    index_t first_matrix = (index_t)(block / across / down) * MATRICES;
    left_t left = {first_matrix, (index_t)(block / across % down) * ROWS, height};
    right_t right = {first_matrix, (index_t)(block % across) * COLUMNS, width};
    spot own = spot_at<THREADS_ACROSS, THREADS_DOWN, 2>(threadIdx.x);
    value_t sums[THREAD_ROWS][THREAD_COLUMNS] = {};
    left.load(a, 0);
    right.load(a, 0);
#pragma unroll 1
    for (index_t term = 0, side = 0;; term += DEPTH, side ^= BUFFERS - 1) {
        bool is_last = BUFFERS == 1 || term + DEPTH >= depth;
        left.offer(a, term, lefts[side]);
        right.offer(a, term, rights[side]);
        __syncthreads();
        if (BUFFERS >
            1) { /* past the end too, since a branch would keep the loads from going early */
            left.load(a, term + DEPTH);
            right.load(a, term + DEPTH);
        }
        add_round(sums, own, lefts[side], rights[side]);
        if (is_last)
            break;
    }
    fault ignored;
    FOR_ITEMS(j, THREAD_COLUMNS) {
        FOR_ITEMS(i, THREAD_ROWS) {
            index_t matrix = first_matrix + own.matrix,
                    row = left.first + own.inner + i * THREADS_DOWN,
                    column = right.first + own.outer + j * THREADS_ACROSS;
            cx_int64 position = position_of(a, matrix * width + column, row, ignored);
            if (matrix < (index_t)a.count && row < height && column < width)
                target_of(a).store(position, sums[i][j]);
        }
    }
}
