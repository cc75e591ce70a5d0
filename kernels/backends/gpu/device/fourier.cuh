/* Fourier transforms of whole rows, by Stockham's method, in ROUNDS of butterflies. A row of LENGTH
 * has ROW_THREADS threads, which hold its elements in registers; between rounds those change hands
 * in shared memory. So a row is read once, through its program, and all of it before any is
 * written. `shift` asks for the inverse.
 *
 * Element k of butterfly n is the row's n + k * LENGTH / radix. Thread j has the butterflies j,
 * j + ROW_THREADS and so on, as far as there are any. */

typedef parts_of<value_t>::type real_t;

struct alignas(2 * sizeof(real_t)) point {
    real_t re, im;
};

constexpr bool is_hermitian = parts_of<input_t>::count == 1;

DEVICE point turn(point z, point by) {
    if constexpr (sizeof(real_t) == sizeof(float))
        return {fmaf(z.re, by.re, -z.im * by.im), fmaf(z.re, by.im, z.im * by.re)};
    else
        return {(real_t)fma(z.re, by.re, -z.im * by.im), (real_t)fma(z.re, by.im, z.im * by.re)};
}

/* sum + factor * z */
DEVICE point add_scaled(point sum, real_t factor, point z) {
    if constexpr (sizeof(real_t) == sizeof(float))
        return {fmaf(factor, z.re, sum.re), fmaf(factor, z.im, sum.im)};
    else
        return {(real_t)fma(factor, z.re, sum.re), (real_t)fma(factor, z.im, sum.im)};
}

/* z exp(-2 pi i n / radix), for a constant n. */
template <int radix> DEVICE point turn_by_root(point z, int n) {
    if (4 * n % radix)
        return turn(z, {(real_t)cosine(radix, n), (real_t)-sine(radix, n)});
    z = 4 * n / radix % 2 ? point{z.im, -z.re} : z;
    return 2 * n >= radix ? point{-z.re, -z.im} : z;
}

template <int prime> DEVICE void prime_butterfly(point (&z)[prime]) {
    point first = z[0], sums[prime / 2], differences[prime / 2];
    FOR_ITEMS(j, prime / 2) {
        point x = z[prime == 2 ? 0 : j + 1], y = z[prime - 1 - j];
        sums[j] = {x.re + y.re, x.im + y.im};
        differences[j] = {x.re - y.re, x.im - y.im};
        z[0] = prime == 2 ? sums[j] : point{z[0].re + sums[j].re, z[0].im + sums[j].im};
    }
    z[1] = differences[0];
    FOR_ITEMS(k, (prime - 1) / 2) {
        real_t sine_0 = (real_t)sine(prime, k + 1);
        point even = first, odd = {sine_0 * differences[0].re, sine_0 * differences[0].im};
        FOR_ITEMS(j, prime / 2) {
            int n = (j + 1) * (k + 1) % prime;
            even = add_scaled(even, (real_t)cosine(prime, n), sums[j]);
            odd = j ? add_scaled(odd, (real_t)sine(prime, n), differences[j]) : odd;
        }
        z[k + 1] = {even.re + odd.im, even.im - odd.re};
        z[prime - 1 - k] = {even.re - odd.im, even.im + odd.re};
    }
}

/* Transforms `radix` values that lie `apart` from each other. */
template <int radix, int apart> DEVICE void butterfly(point *values) {
    if constexpr (radix > 1) {
        constexpr int prime = radix % 2 == 0   ? 2
                              : radix % 3 == 0 ? 3
                              : radix % 5 == 0 ? 5
                                               : 7,
                      rest = radix / prime;
        FOR_ITEMS(j, prime) {
            butterfly<rest, prime * apart>(values + j * apart);
        }
        point joined[rest][prime];
        FOR_ITEMS(k, rest) {
            FOR_ITEMS(j, prime) {
                joined[k][j] = turn_by_root<radix>(values[(prime * k + j) * apart], j * k);
            }
            prime_butterfly(joined[k]);
        }
        FOR_ITEMS(k, radix) {
            values[k * apart] = joined[k % rest][k / rest];
        }
    }
}

/* exp(-2 pi i n / length) */
DEVICE point root_of_unity(int n, int length) {
    point root;
    if constexpr (sizeof(real_t) == sizeof(float))
        sincospif(n * (-2.0F / length), (float *)&root.im, (float *)&root.re);
    else
        sincospi(n * (-2.0 / length), (double *)&root.im, (double *)&root.re);
    return root;
}

/* Turns value k by the root's k-th power. A second root keeps the chains of roundings short. */
template <int radix> DEVICE void twiddle(point (&values)[radix], int n, int length) {
    point powers[radix] = {{1, 0}, root_of_unity(n, length)};
    FOR_ITEMS(k, radix) {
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

/* A gap after every sixteenth element spreads a butterfly's results over the banks. */
constexpr int ROW_SLOTS = LENGTH + LENGTH / 16;

struct seat {
    unsigned row;   /* in the block */
    unsigned place; /* among the row's threads */

    __device__ unsigned slot(unsigned i) const {
        i += i / 16;
        return rows == ROWS_FASTEST ? row * ROW_SLOTS + i : i * BLOCK_ROWS + row;
    }
};

/* What a thread holds in a round. */
template <int round> struct hand {
    static constexpr int radix = RADICES >> 8 * round & 0xFF, apart = LENGTH / radix,
                         butterflies = (apart - 1) / ROW_THREADS + 1;
    point values[butterflies][radix];

    static __device__ bool has(seat s, int b) {
        return (b + 1) * ROW_THREADS <= apart || s.place + b * ROW_THREADS < apart;
    }

    /* In place of one that it lacks, a thread repeats the last. */
    static __device__ unsigned number(seat s, int b) {
        return has(s, b) ? s.place + b * ROW_THREADS : apart - 1;
    }
};

/* Values move in pieces, since a block's rows in double precision would not fit at once. */
typedef unsigned long long exchanged_t;
constexpr int PIECES = sizeof(point) / sizeof(exchanged_t);

/* After butterflies that each joined transforms of length `done`. */
template <int round, int done>
DEVICE void exchange(const hand<round> &from, hand<round + 1> &to, seat s, exchanged_t *shared) {
    typedef hand<round> old;
    typedef hand<round + 1> next;
    exchanged_t given[old::butterflies][old::radix][PIECES],
        taken[next::butterflies][next::radix][PIECES];
    memcpy(given, from.values, sizeof given);
    FOR_ITEMS(piece, PIECES) {
        if (round > 0 || piece > 0)
            __syncthreads();
        FOR_ITEMS(b, old::butterflies) {
            unsigned n = s.place + b * ROW_THREADS;
            FOR_ITEMS(k, old::radix) {
                if (old::has(s, b))
                    shared[s.slot((n / done * old::radix + k) * done + n % done)] =
                        given[b][k][piece];
            }
        }
        __syncthreads();
        FOR_ITEMS(b, next::butterflies) {
            FOR_ITEMS(k, next::radix) {
                taken[b][k][piece] = shared[s.slot(next::number(s, b) + k * next::apart)];
            }
        }
    }
    memcpy(to.values, taken, sizeof taken);
}

/* Where a line's point is in a window. */
DEVICE unsigned in_window(unsigned i, unsigned start) {
    return i < start ? i + LENGTH - start : i - start;
}

/* The inverse is the conjugate of the conjugate's transform. */
template <class T> DEVICE point load_point(const arguments &a, index_t row, unsigned i) {
    bool is_mirrored = is_hermitian && 2 * i > LENGTH;
    i = is_mirrored ? LENGTH - i : is_windowed ? in_window(i, a.line.given_start) : i;
    fault ignored;
    T value = value_of(a, row, is_windowed ? at_most<unsigned>(i, a.line.given - 1) : i, ignored);
    point z;
    if constexpr (parts_of<T>::count == 1)
        z = {value, 0};
    else
        z = {value.re, is_hermitian && (i == 0 || 2 * i == LENGTH)
                           ? 0
                           : value.im * (!a.shift != is_mirrored ? 1 : -1)};
    return !is_windowed || i < (unsigned)a.line.given ? z : point{0, 0};
}

template <class T, class Result>
DEVICE Result finish_point(const arguments &a, index_t row, unsigned i, point z) {
    real_t scale = a.line.scaling == 0   ? 1
                   : a.line.scaling == 1 ? (real_t)(1 / ROOT_OF_LENGTH)
                                         : (real_t)(1.0 / LENGTH);
    T result;
    if constexpr (parts_of<T>::count == 1)
        result = z.re * scale;
    else
        result = {z.re * scale, z.im * (a.shift ? -scale : scale)};
    fault ignored;
    if constexpr (has_epilogue)
        return key_of(a, row, is_windowed ? at_most<unsigned>(i, a.line.kept - 1) : i, ignored,
                      result);
    else
        return result;
}

/* An epilogue's loads all come before the stores, and so are in flight together. */
template <int radix>
DEVICE void store_butterfly(const arguments &a, index_t row, unsigned n,
                            const point (&values)[radix]) {
    unsigned places[radix];
    result_t results[radix];
    fault ignored;
    FOR_ITEMS(k, radix) {
        places[k] = n + k * (LENGTH / radix);
        places[k] = is_windowed ? in_window(places[k], a.line.kept_start) : places[k];
        results[k] = finish_point<input_t, result_t>(a, row, places[k], values[k]);
    }
    FOR_ITEMS(k, radix) {
        if (!is_windowed || places[k] < (unsigned)a.line.kept)
            target_of(a).store(position_of(a, row, places[k], ignored), results[k]);
    }
}

template <int round, int done>
DEVICE void transform_from(const arguments &a, index_t row, hand<round> &held, seat s,
                           exchanged_t *shared) {
    typedef hand<round> own;
    FOR_ITEMS(b, own::butterflies) {
        if constexpr (round > 0)
            twiddle(held.values[b], (s.place + b * ROW_THREADS) % done, done * own::radix);
        butterfly<own::radix, 1>(held.values[b]);
    }
    if constexpr (round + 1 < ROUNDS) {
        hand<round + 1> next;
        exchange<round, done>(held, next, s, shared);
        transform_from<round + 1, done * own::radix>(a, row, next, s, shared);
    } else {
        FOR_ITEMS(b, own::butterflies) {
            if (row < (index_t)a.count && own::has(s, b))
                store_butterfly(a, row, s.place + b * ROW_THREADS, held.values[b]);
        }
    }
}

DEVICE void fourier(const arguments &a) {
    __shared__ exchanged_t shared[BLOCK_ROWS * ROW_SLOTS];
    unsigned thread = threadIdx.x;
    seat s = rows == ROWS_FASTEST ? seat{thread / ROW_THREADS, thread % ROW_THREADS}
                                  : seat{thread % BLOCK_ROWS, thread / BLOCK_ROWS};
    index_t row = (index_t)this_block(a) * BLOCK_ROWS + s.row,
            read = at_most(row, (index_t)a.count - 1);
    hand<0> held;
    FOR_ITEMS(b, hand<0>::butterflies) {
        FOR_ITEMS(k, hand<0>::radix) {
            held.values[b][k] =
                GIVEN_POINTS >> k & 1
                    ? load_point<value_t>(a, read, hand<0>::number(s, b) + k * hand<0>::apart)
                    : point{0, 0};
        }
    }
    transform_from<0, 1>(a, row, held, s, shared);
}
