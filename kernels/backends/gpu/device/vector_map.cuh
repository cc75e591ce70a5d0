/* Large maps. A thread takes ITEMS bundles of BUNDLE neighbours, none of which spans two rows. The
 * generated source has, for an element's flat index:
 *   load_direct, load_transposed: the early loads of its bundle;
 *   compute: the value of one element of that bundle;
 *   place_of: its position in the target. */
#pragma once

struct item {
    index_t flat; /* from the launch's first */
    bool is_stored;
};

/* Past the end, a thread takes its first item again, and stores the same values. A branch would
 * let the compiler move that item's loads behind it.
 *
 * With COVERS_PADDING, `count` includes the target's padding, so that each warp's stores are
 * aligned. Rows of `row_length` then lie `chunk` apart, and `key_count` is that reciprocal. */
DEVICE item nth_item(const arguments &a, index_t first, index_t n) {
    index_t count = (index_t)a.count, width = (index_t)a.row_length;
    if constexpr (!COVERS_PADDING)
        return {n < count ? n : first, true};
    index_t row = at_most(n, count - BUNDLE); /* which is padding */
    index_t column = divide_down(row, {a.chunk}, {a.key_count});
    return {row * width + at_most(column, width - BUNDLE), column < width};
}

DEVICE void vector_map(const arguments &a) {
    constexpr int apart = BLOCK_THREADS * BUNDLE;
    index_t first = (index_t)this_block(a) * (apart * ITEMS) + threadIdx.x * BUNDLE;
    if (!COVERS_PADDING && first >= (index_t)a.count)
        return;
    item items[ITEMS];
    direct_t operands[ITEMS];
    value_t values[ITEMS][BUNDLE];
    FOR_ITEMS(k, ITEMS) {
        items[k] = nth_item(a, first, first + k * apart);
        load_direct(a, (index_t)a.first + items[k].flat, operands[k]);
    }
    if constexpr (COVERS_PADDING)
        sync_lanes(); /* keeps the loads ahead of the stores' branches */
    FOR_ITEMS(k, ITEMS) {
        FOR_ITEMS(i, BUNDLE) {
            values[k][i] = compute(a, (index_t)a.first + items[k].flat, i, operands[k], {});
        }
    }
    FOR_ITEMS(k, ITEMS) {
        if (items[k].is_stored)
            target_of(a).store_bundle(place_of(a, items[k].flat), values[k]);
    }
}

constexpr unsigned TILE_ROWS = BLOCK_THREADS * ITEMS / TILE_COLUMNS;

struct spot {
    unsigned row, column;

    /* In shared memory each row is turned by one more place, to spread a column over the banks. */
    __device__ unsigned slot() const {
        return row * TILE_COLUMNS + (row + column) % TILE_COLUMNS;
    }
};

/* Of item k, in lines of `length`: which line, and where in it. The thread's part is kept apart
 * from the item's, which is a constant. */
template <unsigned length> DEVICE spot in_lines(unsigned k) {
    return {threadIdx.x / length + k * BLOCK_THREADS / length,
            threadIdx.x % length + k * BLOCK_THREADS % length};
}

DEVICE spot along_rows(unsigned k) {
    return in_lines<TILE_COLUMNS>(k);
}

DEVICE spot down_columns(unsigned k) {
    spot turned = in_lines<TILE_ROWS>(k);
    return {turned.column, turned.row};
}

/* The elements are a pile of matrices, `key_count` by `row_length`. Neighbouring blocks go down a
 * stack of 2^shift tiles, and then across; a matrix is `chunk` such stacks high. */
struct tile {
    index_t corner, pitch;
    spot last; /* that the matrix has */
    bool is_empty;

    __device__ tile(const arguments &a) : pitch((index_t)a.row_length) {
        unsigned across = (unsigned)((pitch - 1) / TILE_COLUMNS) + 1,
                 stack = block_index(a) >> a.shift;
        unsigned band = stack / across, matrix = band / (unsigned)a.chunk;
        unsigned down =
            (band % (unsigned)a.chunk << a.shift) + (block_index(a) - (stack << a.shift));
        index_t top = (index_t)down * TILE_ROWS, left = (index_t)(stack % across) * TILE_COLUMNS;
        is_empty = top >= (index_t)a.key_count;
        last = {(unsigned)at_most<index_t>((index_t)a.key_count - top, TILE_ROWS) - 1,
                (unsigned)at_most<index_t>(pitch - left, TILE_COLUMNS) - 1};
        corner = (matrix * (index_t)a.key_count + top) * pitch + left;
    }

    __device__ bool has(spot at) const {
        return at.row <= last.row && at.column <= last.column;
    }

    /* Past the matrix's edge, that of the nearest element. */
    __device__ index_t flat(spot at) const {
        return corner + at_most(at.row, last.row) * pitch + at_most(at.column, last.column);
    }
};

/* Transposed operands are read down the tile's columns, and all else goes along its rows. */
DEVICE void vector_map_tiles(const arguments &a) {
    __shared__ transposed_t staged[BLOCK_THREADS * ITEMS];
    const tile mine(a);
    if (mine.is_empty)
        return;
    transposed_t transposed[ITEMS];
    direct_t direct[ITEMS];
    value_t values[ITEMS][1];
    FOR_ITEMS(k, ITEMS) {
        load_transposed(a, mine.flat(down_columns(k)), transposed[k]);
        load_direct(a, mine.flat(along_rows(k)), direct[k]);
    }
    __syncthreads(); /* or, to save registers, the compiler awaits some loads before it starts all
                      */
    FOR_ITEMS(k, ITEMS) {
        staged[down_columns(k).slot()] = transposed[k];
    }
    __syncthreads();
    FOR_ITEMS(k, ITEMS) {
        spot at = along_rows(k);
        values[k][0] = compute(a, mine.flat(at), 0, direct[k], staged[at.slot()]);
    }
    FOR_ITEMS(k, ITEMS) {
        if (mine.has(along_rows(k)))
            target_of(a).store_bundle(place_of(a, mine.flat(along_rows(k))), values[k]);
    }
}
