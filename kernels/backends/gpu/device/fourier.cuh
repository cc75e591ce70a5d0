/* Fourier transforms of whole rows, by Stockham's method. A row of LENGTH has ROW_THREADS threads,
 * and thread j holds its POINTS elements j, j + ROW_THREADS and so on in registers. Between rounds
 * of butterflies they change hands in shared memory. So a row is read once, through its program,
 * and all of it before any is written. `shift` asks for the inverse. */
#pragma once

typedef parts_of<value_t>::type real_t;

constexpr int ROW_THREADS = LENGTH / POINTS, BLOCK_ROWS = BLOCK_THREADS / ROW_THREADS;

/* All later rounds have a radix of POINTS. The odd one goes first, where it needs no twiddles. */
__device__ constexpr int first_radix(int length) {
    return length > POINTS ? first_radix(length / POINTS) : length;
}

DEVICE value_t turn(value_t z, value_t by) {
    if constexpr (sizeof(real_t) == sizeof(float))
        return {fmaf(z.re, by.re, -z.im * by.im), fmaf(z.re, by.im, z.im * by.re)};
    else
        return {(real_t)fma(z.re, by.re, -z.im * by.im), (real_t)fma(z.re, by.im, z.im * by.re)};
}

/* z exp(-2 pi i n / 16), for a constant n below 8. */
DEVICE value_t turn_sixteenths(value_t z, int n) {
    constexpr real_t cosines[] = {1, 0.92387953251128675613, 0.70710678118654752440,
                                  0.38268343236508977173, 0};
    z = n < 4 ? z : value_t{z.im, -z.re};
    return n % 4 == 0 ? z : turn(z, {cosines[n % 4], -cosines[4 - n % 4]});
}

/* Transforms `radix` values that lie `apart` from each other. */
template <int radix, int apart> DEVICE void butterfly(value_t *values) {
    if constexpr (radix > 1) {
        butterfly<radix / 2, 2 * apart>(values);
        butterfly<radix / 2, 2 * apart>(values + apart);
        value_t joined[radix];
        FOR_ITEMS(k, radix / 2) {
            value_t even = values[2 * k * apart];
            value_t odd = turn_sixteenths(values[(2 * k + 1) * apart], 16 / radix * k);
            joined[k] = {even.re + odd.re, even.im + odd.im};
            joined[k + radix / 2] = {even.re - odd.re, even.im - odd.im};
        }
        FOR_ITEMS(k, radix) {
            values[k * apart] = joined[k];
        }
    }
}

/* exp(-2 pi i n / length) */
DEVICE value_t root_of_unity(int n, int length) {
    value_t root;
    if constexpr (sizeof(real_t) == sizeof(float))
        sincospif(n * (-2.0F / length), (float *)&root.im, (float *)&root.re);
    else
        sincospi(n * (-2.0 / length), (double *)&root.im, (double *)&root.re);
    return root;
}

/* Turns value k by the root's k-th power. A second root keeps the chains of roundings short. */
DEVICE void twiddle(value_t (&values)[POINTS], int n, int length) {
    value_t powers[POINTS] = {{1, 0}, root_of_unity(n, length)};
    FOR_ITEMS(k, POINTS) {
        int coarse = k % 4 ? k - k % 4 : k - 4;
        if (k == 4)
            powers[k] = root_of_unity(4 * n, length);
        else if (k > 1)
            powers[k] =
                k < 4 ? turn(powers[k - 1], powers[1]) : turn(powers[coarse], powers[k - coarse]);
        if (k > 0)
            values[k] = turn(values[k], powers[k]);
    }
}

struct seat {
    int row;   /* in the block */
    int place; /* among the row's threads */

    /* A gap after every sixteenth element spreads a butterfly's results over the banks. */
    __device__ int slot(int i) const {
        i += i / 16;
        return rows == ROWS_FASTEST ? row * (LENGTH + LENGTH / 16) + i : i * BLOCK_ROWS + row;
    }
};

/* Values move in pieces, since a block's rows in double precision would not fit at once. */
typedef unsigned long long exchanged_t;
constexpr int PIECES = sizeof(value_t) / sizeof(exchanged_t);

/* After butterflies that each joined `radix` transforms of length `done`. */
template <int radix, int done>
DEVICE void exchange(value_t (&values)[POINTS], seat s, exchanged_t *shared) {
    constexpr int butterflies = POINTS / radix;
    exchanged_t pieces[POINTS][PIECES];
    memcpy(pieces, values, sizeof pieces);
    FOR_ITEMS(piece, PIECES) {
        if (done > 1 || piece > 0)
            __syncthreads();
        FOR_ITEMS(k, POINTS) {
            unsigned n = s.place + k % butterflies * ROW_THREADS;
            shared[s.slot((n / done * radix + k / butterflies) * done + n % done)] =
                pieces[k][piece];
        }
        __syncthreads();
        FOR_ITEMS(k, POINTS) {
            pieces[k][piece] = shared[s.slot(s.place + k * ROW_THREADS)];
        }
    }
    memcpy(values, pieces, sizeof pieces);
}

template <int radix, int done>
DEVICE void transform_from(value_t (&values)[POINTS], seat s, exchanged_t *shared) {
    if constexpr (done > 1)
        twiddle(values, s.place % done, done * radix);
    FOR_ITEMS(k, POINTS / radix) {
        butterfly<radix, POINTS / radix>(values + k);
    }
    if constexpr (done * radix < LENGTH) {
        exchange<radix, done>(values, s, shared);
        transform_from<POINTS, done * radix>(values, s, shared);
    }
}

DEVICE void fourier(const arguments &a) {
    __shared__ exchanged_t shared[BLOCK_THREADS * POINTS / 16 * 17];
    unsigned thread = threadIdx.x;
    seat s = rows == ROWS_FASTEST ? seat{(int)(thread / ROW_THREADS), (int)(thread % ROW_THREADS)}
                                  : seat{(int)(thread % BLOCK_ROWS), (int)(thread / BLOCK_ROWS)};
    index_t row = (index_t)this_block(a) * BLOCK_ROWS + s.row, last = (index_t)a.count - 1;
    /* The inverse is the conjugate of the conjugate's transform. */
    real_t sign = a.shift ? -1 : 1;

    fault ignored;
    value_t values[POINTS];
    FOR_ITEMS(k, POINTS) {
        values[k] = value_of(a, at_most(row, last), s.place + k * ROW_THREADS, ignored);
        values[k].im *= sign;
    }
    transform_from<first_radix(LENGTH), 1>(values, s, shared);
    if (row > last)
        return;
    FOR_ITEMS(k, POINTS) {
        target_of(a).store(position_of(a, row, s.place + k * ROW_THREADS, ignored),
                           {values[k].re, values[k].im * sign});
    }
}
