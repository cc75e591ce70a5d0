/* Reads and writes elements in every layout. */
#pragma once

#include "kernels/backends/gpu/device/pieces.cuh"

template <class T> struct parts_of {
    typedef T type;
    static constexpr int count = 1;
};
template <> struct parts_of<cx_complex64> {
    typedef cx_float32 type;
    static constexpr int count = 2;
};
template <> struct parts_of<cx_complex128> {
    typedef cx_float64 type;
    static constexpr int count = 2;
};

template <class T, precision precise> struct stored_part { typedef unsigned short type; };
template <class T> struct stored_part<T, PRECISION_FULL> {
    typedef typename parts_of<T>::type type;
};

/* Elements of type T. One part of a complex array is a real array with the same spacing. */
template <class T, spacing spaced, precision precise = target_precision> struct stored {
    typedef typename stored_part<T, precise>::type part_t;
    typedef typename parts_of<T>::type number_t;
    static constexpr bool is_complex = parts_of<T>::count == 2;
    static constexpr bool is_half = precise != PRECISION_FULL;
    static constexpr bool is_packed = spaced == (is_complex ? SPACING_PAIRS : SPACING_DENSE);
    static constexpr bool is_split = is_complex && !is_packed;

    /* Neighbouring elements as they are stored. Their first position, and the gap of a split
     * layout, are multiples of `n`; the parts of an interleaved array come one at a time. */
    template <int n> struct bundle {
        typedef piece<sizeof(part_t) * (is_complex && is_packed ? 2 * n : n)> piece_t;
        piece_t pieces[is_split ? 2 : 1];

        __device__ T operator[](int i) const {
            part_t parts[n * parts_of<T>::count];
            memcpy(parts, pieces, sizeof parts);
            if constexpr (is_complex)
                return T{widen(parts[is_split ? i : 2 * i]),
                         widen(parts[is_split ? n + i : 2 * i + 1])};
            else
                return widen(parts[i]);
        }
    };

    part_t *base;
    cx_int64 gap; /* from a real part to its imaginary part */

    __device__ stored(word address, word distance)
        : base((part_t *)address.pointer), gap(spaced == SPACING_PAIRS ? 1 : distance.integer) {}

    static __device__ number_t widen(part_t part) {
        if constexpr (is_half)
            return widen_half(part, precise != PRECISION_FLOAT16);
        else
            return sizeof(T) == 1 ? part != 0 : part;
    }

    static __device__ part_t narrow(number_t number) {
        if constexpr (precise == PRECISION_UNREAD)
            return bits_of_single(number) >> 16;
        else if constexpr (is_half)
            return narrow_to_half(number, precise == PRECISION_BFLOAT16);
        else
            return number;
    }

    __device__ part_t *first_part(cx_int64 position) const {
        return base + (spaced == SPACING_PAIRS   ? 2 * position
                       : spaced == SPACING_TILES ? position + (position & -gap)
                                                 : position);
    }

    template <int n> __device__ bundle<n> load_bundle(cx_int64 position) const {
        typedef typename bundle<n>::piece_t piece_t;
        const part_t *first = first_part(position);
        if constexpr (is_split)
            return {
                {load_piece((const piece_t *)first), load_piece((const piece_t *)(first + gap))}};
        else
            return {{load_piece((const piece_t *)first)}};
    }

    template <int n> __device__ void store_bundle(cx_int64 position, const T (&values)[n]) const {
        part_t parts[n * parts_of<T>::count];
        FOR_ITEMS(i, n) {
            if constexpr (is_complex) {
                parts[is_split ? i : 2 * i] = narrow(values[i].re);
                parts[is_split ? n + i : 2 * i + 1] = narrow(values[i].im);
            } else {
                parts[i] = narrow(values[i]);
            }
        }
        typedef typename bundle<n>::piece_t piece_t;
        bundle<n> packed;
        memcpy(packed.pieces, parts, sizeof parts);
        part_t *first = first_part(position);
        store_piece((piece_t *)first, packed.pieces[0]);
        if constexpr (is_split)
            store_piece((piece_t *)(first + gap), packed.pieces[1]);
    }

    __device__ T load(cx_int64 position) const {
        const part_t *first = first_part(position);
        if constexpr (is_half)
            return load_bundle<1>(position)[0];
        else if constexpr (sizeof(T) == 1)
            return *first != 0;
        else if constexpr (is_split)
            return T{first[0], first[gap]};
        else
            return *(const T *)first;
    }

    __device__ void store(cx_int64 position, T value) const {
        part_t *first = first_part(position);
        if constexpr (is_half) {
            store_bundle<1>(position, {value});
        } else if constexpr (is_split) {
            first[0] = value.re;
            first[gap] = value.im;
        } else {
            *(T *)first = value;
        }
    }
};

/* For data that will not be read again, so that it does not push other data out of the cache. */
template <class T> DEVICE T load_once(const T *address) {
    if constexpr (parts_of<T>::count == 1) {
        return __ldcs(address);
    } else if constexpr (sizeof(T) == sizeof(float2)) {
        float2 pair = __ldcs((const float2 *)address);
        return {pair.x, pair.y};
    } else {
        double2 pair = __ldcs((const double2 *)address);
        return {pair.x, pair.y};
    }
}
