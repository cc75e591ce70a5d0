/* An update as the atomic routes see it: an item bound for a cell. When accumulating, the item is a
 * value and the cell an element of the target. When claiming, the item is 1 + the update's number,
 * the cell is its key, and the greatest item wins. */
#pragma once

#include "kernels/backends/gpu/device/stages.cuh"

template <bool is_claim> struct item_type { typedef value_t type; };
template <> struct item_type<true> { typedef unsigned type; };
typedef item_type<claiming>::type item_t;
typedef parts_of<item_t>::type item_part_t;

#define NO_CELL (~(index_t)0)

struct update {
    index_t cell;
    item_t item;
};

/* Claims go backwards, so that most find their cell already taken by a later update. */
DEVICE element nth_update(const arguments &a, index_t n) {
    index_t last = (index_t)a.count - 1;
    n = at_most(n, last);
    return element_at(a, claiming ? last - n : n, a.update_count);
}

/* NO_CELL for a dropped update, and past the last. */
DEVICE index_t load_cell(const arguments &a, index_t n, fault &noted) {
    element at = nth_update(a, n);
    cx_int64 key = key_of(a, at.row, 0, noted);
    index_t cell = flat_index(a, {(index_t)key, at.column}, a.key_count);
    return key >= 0 && n < (index_t)a.count ? cell : NO_CELL;
}

template <class Item = item_t> DEVICE Item load_item(const arguments &a, index_t n) {
    element at = nth_update(a, n);
    fault ignored;
    if constexpr (claiming)
        return (Item)(at.row + 1);
    else
        return (Item)value_of(a, at.row, at.column, ignored);
}

DEVICE update load_update(const arguments &a, index_t n, fault &noted) {
    return {load_cell(a, n, noted), load_item(a, n)};
}

/* Keeping a fault's details would cost every thread registers, so one that has met a fault goes
 * over its updates again. */
DEVICE void report_among(const arguments &a, bool has_fault, index_t first, index_t end) {
    if (!has_fault)
        return;
    fault noted;

#pragma unroll 1
    for (index_t n = first; n < end; n += THREADS)
        load_cell(a, n, noted);
    report_fault(a, noted);
}

/* Joins neighbouring lanes that have one cell, and leaves the update to the last of them. */
template <class Update> DEVICE Update join_neighbours(Update mine) {
    int lane = this_lane();
    bool follows = (shuffle(mine.cell, lane - 1) == mine.cell) & (lane > 0);
    if constexpr (claiming) {
        /* It is enough that a claim yields to a greater one. */
        bool yields = (shuffle(mine.item, lane - 1) > mine.item) & follows;
        return {yields ? NO_CELL : mine.cell, mine.item};
    } else {
        lane_mask heads = ballot(!follows || mine.cell == NO_CELL);
        if (heads == ALL_LANES)
            return mine;
        bool is_last = lane == LANES - 1 || (heads >> (lane + 1) & 1);
        return {is_last ? mine.cell : NO_CELL, scan_runs<value_t, join>(mine.item, heads, 1)};
    }
}

/* What an op on bools leaves as it is. */
constexpr bool neutral_bool = joining == JOINING_MULTIPLY || joining == JOINING_MINIMUM;

template <class T> DEVICE void add_atomically(T *address, T part) {
    atomicAdd(address, part);
}

template <class To, class From> DEVICE To same_bits(From value) {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

/* Adding -0 changes no number, but could change the bits of a NaN. */
DEVICE void add_atomically(double *address, double part) {
    if (same_bits<unsigned long long>(part) != 1ULL << 63)
        atomicAdd(address, part);
}

/* An atomic add of floats takes a subnormal operand, cell or sum for zero. With an operand of
 * 2^-100 or more that changes nothing: a subnormal cell is lost in rounding, and no sum is
 * subnormal. */
DEVICE bool is_tiny(float part) {
    return (same_bits<unsigned>(part) & 0x7fffffffU) < (127U - 100) << 23;
}

DEVICE void add_atomically(float *address, float part) {
    const unsigned minus_zero = 0x80000000U;
    unsigned *cell = (unsigned *)address, bits = same_bits<unsigned>(part);
    if (!is_tiny(part)) {
        atomicAdd(address, part);
    } else if (bits == 0) {
        atomicCAS(cell, minus_zero, 0U);
    } else if (bits != minus_zero) {
        unsigned seen = *cell, expected;
        do {
            expected = seen;
            seen =
                atomicCAS(cell, expected, same_bits<unsigned>(same_bits<float>(expected) + part));
        } while (seen != expected);
    }
}

template <class T> DEVICE void join_atomically(T *address, T part) {
    if constexpr (sizeof(T) == 1) {
        /* A bool can only move one way, so all who store to it store the same. */
        if (part != neutral_bool && *address != part)
            *address = part;
    } else if constexpr (joining == JOINING_MINIMUM) {
        atomicMin(address, part);
    } else if constexpr (joining != JOINING_ADD) {
        atomicMax(address, part);
    } else if constexpr (sizeof(T) == 8 && (T)0.5 == 0) {
        atomicAdd((unsigned long long *)address, (unsigned long long)part);
    } else {
        add_atomically(address, part);
    }
}

/* Two lanes add the two parts of one update, and then of the other: memory sees one request for
 * each update, where a lane that added both its own parts would make two. */
template <class Part, class Complex>
DEVICE void add_in_lane_pairs(Part *base, cx_int64 offset, cx_int64 gap, Complex value) {
    int partner = this_lane() ^ 1;
    bool odd = this_lane() & 1;
    cx_int64 other_offset = shuffle(offset, partner);
    Part other_part = shuffle(odd ? value.re : value.im, partner);
    cx_int64 of_even = odd ? other_offset : offset, of_odd = odd ? offset : other_offset;
    base += odd ? gap : 0;
    if (of_even >= 0)
        add_atomically(base + of_even, odd ? other_part : value.re);
    if (of_odd >= 0)
        add_atomically(base + of_odd, odd ? value.im : other_part);
}

template <class Target, class Item>
DEVICE void accumulate_at(Target target, cx_int64 position, bool active, Item item) {
    auto *first = target.first_part(position);
    if constexpr (!Target::is_complex) {
        if (active)
            join_atomically(first, item);
#ifdef ADDS_FLOAT2
    } else if constexpr (Target::is_packed && sizeof(Item) == sizeof(float2)) {
        if (active && !is_tiny(item.re) && !is_tiny(item.im)) {
            atomicAdd((float2 *)first, float2{item.re, item.im});
        } else if (active) {
            add_atomically(first, item.re);
            add_atomically(first + 1, item.im);
        }
#endif
    } else {
        add_in_lane_pairs(target.base, active ? first - target.base : -1, target.gap, item);
    }
}

DEVICE cx_int64 position_of_cell(const arguments &a, index_t cell) {
    fault ignored;
    element at = element_at(a, cell, a.key_count);
    return position_of(a, at.row, at.column, ignored);
}

/* Brings a warp's updates into device memory. */
template <class Update> DEVICE void deposit(const arguments &a, Update mine) {
    bool active = mine.cell != NO_CELL;
    if constexpr (claiming) {
        if (active)
            atomicMax(a.winners + mine.cell, mine.item);
    } else {
        accumulate_at(target_of(a), position_of_cell(a, active ? mine.cell : 0), active, mine.item);
    }
}

/* A read costs less than an atomic, so claims that have already lost go no further. It may come
 * from the nearest cache, since a stale holder is only ever too small. */
template <class Update, int count>
DEVICE void deposit_all(const arguments &a, Update (&mine)[count]) {
    if constexpr (claiming && !is_short) {
        unsigned holders[count];
        FOR_ITEMS(k, count) {
            holders[k] = mine[k].cell == NO_CELL ? ~0U : a.winners[mine[k].cell];
        }
        FOR_ITEMS(k, count) {
            mine[k].cell = holders[k] < mine[k].item ? mine[k].cell : NO_CELL;
        }
    }
    FOR_ITEMS(k, count) {
        deposit(a, mine[k]);
    }
}
