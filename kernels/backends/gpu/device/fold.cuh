/* Applies sorted updates with no atomics. A warp takes a chunk of them, for `width` columns of the
 * row. It joins each run of one key, and applies the runs that end in its chunk, so each element
 * has one writer. A run that goes on leaves its tail in `keys_out` and `items_out`, and the tails
 * are folded in the same way by the next launch, until one chunk holds them all.
 *
 * `shift` is the level: at 0 the items are updates' numbers, and above it rows of values.
 *
 * A target in half precision must be stored once. So a run that began in an earlier chunk is not
 * applied: its head is left after the tails, and the next launch joins it to the run's last tail.
 *
 * Updates that were sorted in sections have a run of a key in each. Those runs go to
 * `subtotals`, with a flag in `counts` for each that exists, and a last launch applies them. */
#pragma once

constexpr bool rounds_once = target_t::is_half && joining != JOINING_LAST;

struct entry {
    sort_key_t key;
    bool applies; /* it ends a run, and was not dropped */
    bool ends_run;
};

/* The key `key_count` means none, in any section. */
DEVICE sort_key_t in_section(const arguments &a, sort_key_t key, unsigned section) {
    sort_key_t none = (sort_key_t)a.key_count;
    return key == none ? none : section * (none + 1) + key;
}

DEVICE sort_key_t key_at(const arguments &a, unsigned n) {
    sort_key_t key =
        n < (unsigned)a.count ? ((const sort_key_t *)a.keys)[n] : (sort_key_t)a.key_count;
    return in_sections && a.shift == 0 ? in_section(a, key, n >> a.section_bits) : key;
}

DEVICE entry load_entry(const arguments &a, unsigned n) {
    sort_key_t key = key_at(a, n), next = key_at(a, n + 1), none = (sort_key_t)a.key_count;
    return {key, key != none && key != next, key == none || key != next};
}

/* A set needs only the values that win. */
DEVICE void load_values(const arguments &a, const unsigned (&at)[THREAD_ITEMS],
                        const entry (&entries)[THREAD_ITEMS], index_t column,
                        value_t (&values)[THREAD_ITEMS]) {
    unsigned last = (unsigned)a.count - 1;
    if (a.shift > 0) {
        FOR_ITEMS(k, THREAD_ITEMS) {
            values[k] = ((const value_t *)a.items)[at_most(at[k], last) * a.row_length + column];
            if (rounds_once && entries[k].applies)
                values[k] =
                    join(values[k],
                         ((const value_t *)a.items)[(a.count + at[k] + 1) * a.row_length + column]);
        }
        return;
    }
    unsigned updates[THREAD_ITEMS];
    FOR_ITEMS(k, THREAD_ITEMS) {
        bool needed = joining != JOINING_LAST || entries[k].applies;
        updates[k] = needed ? ((const unsigned *)a.items)[at_most(at[k], last)] : 0;
    }
    fault ignored;
    FOR_ITEMS(k, THREAD_ITEMS) {
        values[k] = value_of(a, (index_t)a.first + updates[k], column, ignored);
    }
}

DEVICE void apply_runs(const arguments &a, const entry (&entries)[THREAD_ITEMS], index_t column,
                       const value_t (&values)[THREAD_ITEMS]) {
    fault ignored;
    cx_int64 positions[THREAD_ITEMS];
    value_t before[THREAD_ITEMS] = {};
    FOR_ITEMS(k, THREAD_ITEMS) {
        positions[k] = position_of(a, entries[k].applies ? entries[k].key : 0, column, ignored);
        if (joining != JOINING_LAST && entries[k].applies)
            before[k] = target_of(a).load(positions[k]);
    }
    FOR_ITEMS(k, THREAD_ITEMS) {
        if (entries[k].applies)
            target_of(a).store(positions[k], apply(before[k], values[k]));
    }
}

/* Every run ends at level 0, so that level is the first to meet each subtotal. */
DEVICE void keep_runs(const arguments &a, const entry (&entries)[THREAD_ITEMS],
                      const value_t (&values)[THREAD_ITEMS]) {
    FOR_ITEMS(k, THREAD_ITEMS) {
        if (!entries[k].applies)
            continue;
        value_t &subtotal = ((value_t *)a.subtotals)[entries[k].key];
        subtotal = a.shift == 0 ? values[k] : join(values[k], subtotal);
        ((bool *)a.counts)[entries[k].key] = true;
    }
}

DEVICE void leave_head(const arguments &a, unsigned chunk, unsigned chunks, index_t column,
                       entry (&entries)[THREAD_ITEMS], const value_t (&values)[THREAD_ITEMS]) {
    if (chunk == 0)
        return;
    sort_key_t earlier = ((const sort_key_t *)a.keys)[chunk * a.chunk - 1];
    FOR_ITEMS(k, THREAD_ITEMS) {
        if (entries[k].applies && entries[k].key == earlier) {
            ((value_t *)a.items_out)[(chunks + chunk) * a.row_length + column] = values[k];
            entries[k].applies = false;
        }
    }
}

/* The run that is still open after the entries seen so far. */
struct carry {
    bool open;
    value_t value;
};

DEVICE value_t join_runs(value_t value, bool ends_run, int width, carry &carried) {
    int lane = this_lane();
    lane_mask ends = ballot(ends_run);
    if (carried.open && lane < width)
        value = join(carried.value, value);
    carried.open = !(ends >> (LANES - 1));
    if (ends == ALL_LANES)
        return value;
    lane_mask heads = ends << (width - 1) << 1 | lanes_through(width - 1);
    value = scan_runs<value_t, join>(value, heads, width);
    carried.value = shuffle(value, LANES - width + (lane & (width - 1)));
    return value;
}

DEVICE void fold(const arguments &a) {
    const int width = rows == ROWS_FASTEST ? a.width : 1, entries_at_once = LANES / width;
    unsigned count = (unsigned)a.count, chunks = (count - 1) / (unsigned)a.chunk + 1;
    index_t strips = rows == ROWS_NONE ? 1 : ((index_t)a.row_length - 1) / width + 1;
    /* The shuffle shows the compiler that the lanes stay together. */
    index_t warp =
        (index_t)block_index(a) * (BLOCK_THREADS / LANES) + shuffle(threadIdx.x / LANES, 0);
    if (warp >= chunks * strips)
        return;
    unsigned chunk = (unsigned)(rows == ROWS_SLOWEST ? warp % chunks : warp / strips);
    index_t strip = rows == ROWS_SLOWEST ? warp / chunks : warp % strips;
    index_t column = strip * width + (this_lane() & (width - 1));
    bool has_column = column < (index_t)a.row_length;
    column = has_column ? column : 0;

    carry carried = {};
    unsigned begin = chunk * (unsigned)a.chunk, end = at_most(begin + (unsigned)a.chunk, count);
    for (unsigned first = begin; first < end; first += entries_at_once * THREAD_ITEMS) {
        unsigned at[THREAD_ITEMS];
        entry entries[THREAD_ITEMS];
        value_t values[THREAD_ITEMS];
        FOR_ITEMS(k, THREAD_ITEMS) {
            at[k] = first + k * entries_at_once + this_lane() / width;
            entries[k] = load_entry(a, at[k]);
            entries[k].applies &= has_column;
        }
        load_values(a, at, entries, column, values);
        if constexpr (joining != JOINING_LAST) {
            FOR_ITEMS(k, THREAD_ITEMS) {
                values[k] = join_runs(values[k], entries[k].ends_run, width, carried);
            }
        }
        if constexpr (rounds_once)
            leave_head(a, chunk, chunks, column, entries, values);
        if constexpr (in_sections)
            keep_runs(a, entries, values);
        else
            apply_runs(a, entries, column, values);
    }

    if (!a.keys_out || this_lane() >= width || !has_column)
        return;
    ((value_t *)a.items_out)[chunk * a.row_length + column] = carried.value;
    if (column == 0)
        ((sort_key_t *)a.keys_out)[chunk] =
            carried.open ? key_at(a, end - 1) : (sort_key_t)a.key_count;
}

/* A thread for each key. There are `width` sections. */
DEVICE void apply_subtotals(const arguments &a) {
    sort_key_t key = first_item(a, 1);
    if (key >= (sort_key_t)a.key_count)
        return;
    carry total = {};
    for (int first = 0; first < a.width; first += KEY_ITEMS) {
        carry subtotals[KEY_ITEMS];
        FOR_ITEMS(k, KEY_ITEMS) {
            sort_key_t at = in_section(a, key, at_most(first + k, a.width - 1));
            subtotals[k] = {((const bool *)a.counts)[at], ((const value_t *)a.subtotals)[at]};
        }
        FOR_ITEMS(k, KEY_ITEMS) {
            if (subtotals[k].open && first + k < a.width)
                total = {true,
                         total.open ? join(total.value, subtotals[k].value) : subtotals[k].value};
        }
    }
    fault ignored;
    cx_int64 position = position_of(a, key, 0, ignored);
    if (total.open)
        target_of(a).store(position, apply(target_of(a).load(position), total.value));
}
