/* Reduces and scans rows. A block takes one chunk of each of a few rows, with `width` threads to a
 * row. Its neighbouring threads take neighbours in a row if `rows` is ROWS_FASTEST, and else the
 * same place in neighbouring rows, so that loads coalesce either way.
 *
 * A row of several chunks needs several launches, with a value for each chunk between them. Those
 * values are rows again, laid out in the same way. They are read from `items` and written to
 * `items_out`; where these are NULL, the launch uses the programs. */
#pragma once

/* What is joined: a value, or for a reduction that locates, a value and its place in the row. */
template <bool has_place> struct item_of {
    value_t value;
    static __device__ item_of at(value_t value, index_t) {
        return {value};
    }
    __device__ item_of joined(item_of later) const {
        return {join(value, later.value)};
    }
    __device__ value_t result() const {
        return value;
    }
};

/* A NaN is the extreme, and equals nothing. */
template <> struct item_of<true> {
    value_t value;
    index_t place;
    static __device__ item_of at(value_t value, index_t place) {
        return {value, place};
    }
    __device__ item_of joined(item_of other) const {
        value_t extreme = join(value, other.value);
        bool is_own = equal(value, extreme) || !equal(value, value),
             is_others = equal(other.value, extreme) || !equal(other.value, other.value);
        return is_own && (!is_others || place < other.place) ? *this : other;
    }
    __device__ cx_int64 result() const {
        return place;
    }
};

typedef item_of<locates> item_t;

/* A thread's part in its block's work. */
struct seat {
    index_t row; /* the last, for a thread that has none */
    bool has_row;
    index_t chunk, chunks, begin, end;
    int place;    /* among the row's threads */
    int distance; /* from this thread to the row's next */
};

DEVICE seat take_seat(const arguments &a) {
    index_t count = (index_t)a.count, length = (index_t)a.row_length, chunk = (index_t)a.chunk;
    int height = BLOCK_THREADS >> a.shift, thread = threadIdx.x;
    unsigned block = this_block(a);
    seat s;
    s.chunks = (length - 1) / chunk + 1;
    if constexpr (rows == ROWS_FASTEST) {
        s.chunk = block % s.chunks;
        s.row = block / s.chunks * height + (thread >> a.shift);
        s.place = thread & (a.width - 1);
        s.distance = 1;
    } else {
        index_t strips = (count - 1) / height + 1;
        s.chunk = block / strips;
        s.row = block % strips * height + (thread & (height - 1));
        s.place = (thread << a.shift) / BLOCK_THREADS;
        s.distance = height;
    }
    s.has_row = s.row < count;
    s.row = at_most(s.row, count - 1);
    s.begin = s.chunk * chunk;
    s.end = at_most(s.begin + chunk, length);
    return s;
}

DEVICE cx_int64 between_launches(const arguments &a, index_t row, index_t i, cx_int64 length) {
    return rows == ROWS_FASTEST ? row * length + i : i * a.count + row;
}

/* Items `first`, `first + step` and so on: of an earlier launch, or else of the program. */
template <int n>
DEVICE void load_items(const arguments &a, const seat &s, bool are_earlier, index_t first,
                       index_t step, item_t (&values)[n]) {
    if (are_earlier) {
        FOR_ITEMS(k, n) {
            index_t i = at_most(first + k * step, s.end - 1);
            values[k] = ((const item_t *)a.items)[between_launches(a, s.row, i, a.row_length)];
        }
        return;
    }
    fault ignored;
    FOR_ITEMS(k, n) {
        index_t i = at_most(first + k * step, s.end - 1);
        values[k] = item_t::at(value_of(a, s.row, i, ignored), i);
    }
}

/* Returns, in each row's first thread, the values of its first `active` threads, joined. */
DEVICE item_t join_threads(const arguments &a, const seat &s, item_t value, int active) {
    __shared__ item_t offered[BLOCK_THREADS];
    for (int half = a.width / 2; half > 0; half /= 2) {
        int apart = half * s.distance;
        item_t other = value;
        if (apart < LANES) {
            other = shuffle(value, this_lane() + apart);
        } else { /* each thread offers once, so one barrier will do */
            if (s.place >= half && s.place < 2 * half)
                offered[threadIdx.x] = value;
            __syncthreads();
            if (s.place < half)
                other = offered[threadIdx.x + apart];
        }
        if (s.place < half && s.place + half < active)
            value = value.joined(other);
    }
    return value;
}

/* A thread's share of the chunk, `n` items at a time. */
template <int n> DEVICE item_t join_share(const arguments &a, const seat &s, bool are_earlier) {
    index_t step = a.width, start = s.begin + s.place;
    item_t total = {};
#pragma unroll 1
    for (index_t first = start; first < s.end; first += step * n) {
        item_t values[n];
        load_items(a, s, are_earlier, first, step, values);
        /* As selections, since a branch would hold back the loads that it guards. */
        FOR_ITEMS(k, n - 1) {
            item_t joined = values[0].joined(values[k + 1]);
            values[0] = first + (k + 1) * step < s.end ? joined : values[0];
        }
        total = first == start ? values[0] : total.joined(values[0]);
    }
    return total;
}

DEVICE void reduce(const arguments &a) {
    /* A later launch is too small to hide its loads' latency, so it has more of them in flight. */
    constexpr int later_items = sizeof(item_t) <= 8 ? 2 * THREAD_ITEMS : THREAD_ITEMS;
    seat s = take_seat(a);
    item_t total =
        a.items ? join_share<later_items>(a, s, true) : join_share<THREAD_ITEMS>(a, s, false);
    total = join_threads(a, s, total, (int)at_most<index_t>(s.end - s.begin, a.width));
    if (s.place > 0 || !s.has_row)
        return;
    fault ignored;
    if (a.items_out)
        ((item_t *)a.items_out)[between_launches(a, s.row, s.chunk, s.chunks)] = total;
    else
        target_of(a).store(position_of(a, s.row, 0, ignored), total.result());
}

/* What has come before, if anything has. */
struct prefix {
    bool exists;
    value_t value;
};

DEVICE value_t after(prefix before, value_t value) {
    return before.exists ? join(before.value, value) : value;
}

/* Returns what precedes this thread's `value` in the row, and moves `carried` past all threads. */
DEVICE prefix scan_threads(const arguments &a, const seat &s, value_t value, prefix &carried) {
    __shared__ value_t sides[2][BLOCK_THREADS];
    int side = 0, thread = threadIdx.x;
    __syncthreads(); /* an earlier call may still be reading */
    for (int behind = 1;; behind *= 2, side ^= 1) {
        sides[side][thread] = value;
        __syncthreads();
        if (behind == a.width)
            break;
        if (s.place >= behind)
            value = join(sides[side][thread - behind * s.distance], value);
    }
    prefix before = carried;
    if (s.place > 0)
        before = {true, after(carried, sides[side][thread - s.distance])};
    carried = {true, after(carried, sides[side][thread + (a.width - 1 - s.place) * s.distance])};
    return before;
}

/* `counts` has the running totals of the chunks, if there are several. */
DEVICE void scan(const arguments &a) {
    seat s = take_seat(a);
    prefix carried = {s.chunk > 0, {}};
    if (carried.exists)
        carried.value =
            ((const value_t *)a.counts)[between_launches(a, s.row, s.chunk - 1, s.chunks)];
    fault ignored;
    for (index_t round = s.begin; round < s.end; round += a.width * THREAD_ITEMS) {
        index_t first = round + s.place * THREAD_ITEMS;
        item_t values[THREAD_ITEMS];
        load_items(a, s, a.items, first, 1, values);
        FOR_ITEMS(k, THREAD_ITEMS - 1) {
            values[k + 1] = values[k].joined(values[k + 1]);
        }
        prefix before = scan_threads(a, s, values[THREAD_ITEMS - 1].value, carried);
        FOR_ITEMS(k, THREAD_ITEMS) {
            if (!s.has_row || first + k >= s.end)
                continue;
            item_t sum = item_t::at(after(before, values[k].value), 0);
            if (a.items_out)
                ((item_t *)a.items_out)[between_launches(a, s.row, first + k, a.row_length)] = sum;
            else
                target_of(a).store(position_of(a, s.row, first + k, ignored), sum.result());
        }
    }
}
