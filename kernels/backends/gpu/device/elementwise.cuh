/* Kernels in which no two threads meet. */
#pragma once

DEVICE void map(const arguments &a) {
    constexpr int ITEMS = stores_several ? 1 : THREAD_ITEMS; /* what stores cannot be repeated */
    index_t first = first_item(a, ITEMS), count = (index_t)a.count;
    if (first >= count)
        return;
    fault ignored;
    value_t values[ITEMS];
    FOR_ITEMS(k, ITEMS) {
        /* Only its own element is safe to repeat: another thread may be storing to the last. */
        index_t i = first + k * BLOCK_THREADS;
        values[k] = value_of(a, (index_t)a.first + (i < count ? i : first), 0, ignored);
    }
    FOR_ITEMS(k, ITEMS) {
        index_t i = first + k * BLOCK_THREADS;
        if (i < count)
            target_of(a).store(position_of(a, i, 0, ignored), values[k]);
    }
}

DEVICE void clear(const arguments &a) {
    index_t first = first_item(a, KEY_ITEMS);
    FOR_ITEMS(k, KEY_ITEMS) {
        if (first + k * THREADS < (index_t)a.count)
            ((unsigned *)a.counts)[first + k * THREADS] = 0;
    }
}

DEVICE void check(const arguments &a) {
    index_t first = first_item(a, KEY_ITEMS), last = (index_t)a.count - 1;
    fault noted;
    FOR_ITEMS(k, KEY_ITEMS) {
        key_of(a, at_most<index_t>(first + k * THREADS, last), 0, noted);
    }
    report_fault(a, noted);
}

DEVICE void sample(const arguments &a) {
    int pair = (int)first_item(a, 1) / 2, second = threadIdx.x % 2;
    fault ignored;
    ((cx_int64 *)a.keys_out)[2 * pair + second] =
        key_of(a, (index_t)sample_position(pair, a.update_count) + second, 0, ignored);
    __threadfence_system(); /* the host has the keys before the completion flag */
}

DEVICE void pull(const arguments &a) {
    constexpr int items = is_short ? 1 : THREAD_ITEMS;
    index_t first = first_item(a, items), count = (index_t)a.count;
    fault ignored;
    element at[items];
    unsigned winners[items];
    value_t values[items];
    FOR_ITEMS(k, items) {
        at[k] = element_at(a, at_most<index_t>(first + k * THREADS, count - 1), a.key_count);
        winners[k] = a.winners[at[k].row];
    }
    FOR_ITEMS(k, items) {
        values[k] = value_of(a, winners[k] ? winners[k] - 1 : 0, at[k].column, ignored);
    }
    FOR_ITEMS(k, items) {
        if (winners[k] && first + k * THREADS < count)
            target_of(a).store(position_of(a, at[k].row, at[k].column, ignored), values[k]);
    }
}
