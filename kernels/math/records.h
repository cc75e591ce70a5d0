/* The updates of a batch, and how they are applied. For the host and for devices. */
#pragma once

#include "kernels/math/math.h"

enum { MAX_RECORDS = 1 << 14 };

/* Devices cannot include the headers of these. batch.c checks that they agree. */
enum { RECORD_SET, RECORD_ADD, RECORD_MUL = 3, RECORD_DIV, RECORD_MIN, RECORD_MAX };
enum { RECORD_WHOLE, RECORD_REAL, RECORD_IMAGINARY };
#define RECORD_INTEGERS(X) X(0, bool) X(1, int32) X(2, int64)
#define RECORD_COMPLEXES(X) X(5, complex64, 3, float32) X(6, complex128, 4, float64)
enum { RECORD_COMPLEX64 = 5, RECORD_COMPLEX32 = 7, RECORD_BCOMPLEX32 };

union number {
    cx_int64 words[2];
    cx_bool as_bool;
    cx_int32 as_int32;
    cx_int64 as_int64;
    cx_float32 as_float32;
    cx_float64 as_float64;
    cx_complex64 as_complex64;
    cx_complex128 as_complex128;
};

/* One word, since the event loop's speed is that at which it can write records. */
struct record_head {
    unsigned long long gap : 40;  /* to the element's imaginary part, in parts */
    unsigned long long next : 14; /* 0 ends the chain */
    unsigned long long follows : 1, dtype : 4, part : 2, op : 3; /* `dtype` is the stored one */
};

/* One request's updates of one element, joined. The records of an element form a chain, in the
 * order of their requests, and one thread applies it all: there is no race and no atomic. */
struct MATH_ALIGNED(16) record {
    void *element; /* its real part */
    struct record_head head;
    cx_int64 value[2];
};

/* `of` is a dtype's name after an underscore, since `bool` alone is a macro in C. */
#define RECORD_OPS(of, a, b)                 \
    (op == RECORD_ADD   ? add##of(a, b)      \
     : op == RECORD_MUL ? multiply##of(a, b) \
     : op == RECORD_MIN ? minimum##of(a, b)  \
     : op == RECORD_MAX ? maximum##of(a, b)  \
                        : (b))
#define RECORD_DIVIDING_OPS(of, a, b) (op == RECORD_DIV ? divide##of(a, b) : RECORD_OPS(of, a, b))

/* `held` after one update. Of a complex dtype, `part` says what the update is for. */
MATH_FUNCTION union number number_update(union number held, int dtype, int part, int op,
                                         union number update) {
    switch (dtype) {
#define X(code, name)                                                           \
    case code:                                                                  \
        held.as_##name = RECORD_OPS(_##name, held.as_##name, update.as_##name); \
        break;
        RECORD_INTEGERS(X)
#undef X
#define X(code, name, real_code, real)                                                             \
    case real_code:                                                                                \
        held.as_##real = RECORD_DIVIDING_OPS(_##real, held.as_##real, update.as_##real);           \
        break;                                                                                     \
    case code:                                                                                     \
        if (part == RECORD_WHOLE)                                                                  \
            held.as_##name = RECORD_DIVIDING_OPS(_##name, held.as_##name, update.as_##name);       \
        else if (part == RECORD_REAL)                                                              \
            held.as_##name.re = RECORD_DIVIDING_OPS(_##real, held.as_##name.re, update.as_##real); \
        else                                                                                       \
            held.as_##name.im = RECORD_DIVIDING_OPS(_##real, held.as_##name.im, update.as_##real); \
        break;
        RECORD_COMPLEXES(X)
#undef X
    default:
        break;
    }
    return held;
}

MATH_FUNCTION union number record_value(const struct record *record) {
    union number value = {{record->value[0], record->value[1]}};
    return value;
}

MATH_FUNCTION union number chain_result(const struct record *records, struct record link,
                                        union number held) {
    for (;; link = records[link.head.next]) {
        held =
            number_update(held, link.head.dtype, link.head.part, link.head.op, record_value(&link));
        if (!link.head.next)
            return held;
    }
}

/* Each request's updates are rounded before the next request's meet them. */
MATH_FUNCTION void chain_apply_to_half(const struct record *records, struct record link) {
    unsigned short *parts = (unsigned short *)link.element;
    int is_bfloat = link.head.dtype == RECORD_BCOMPLEX32;
    unsigned short re = parts[0], im = parts[link.head.gap];
    for (;; link = records[link.head.next]) {
        union number held;
        held.as_complex64 = make_complex64(widen_half(re, is_bfloat), widen_half(im, is_bfloat));
        held = number_update(held, RECORD_COMPLEX64, link.head.part, link.head.op,
                             record_value(&link));
        re = narrow_to_half(held.as_complex64.re, is_bfloat);
        im = narrow_to_half(held.as_complex64.im, is_bfloat);
        if (!link.head.next)
            break;
    }
    parts[0] = re;
    parts[link.head.gap] = im;
}

/* Applies the chain that `first` leads, if it does. */
MATH_FUNCTION void record_apply(const struct record *records, struct record first) {
    union number held = {{0, 0}};
    if (first.head.follows)
        return;
    switch (first.head.dtype) {
#define X(code, name)                                                               \
    case code:                                                                      \
        held.as_##name = *(cx_##name *)first.element;                               \
        *(cx_##name *)first.element = chain_result(records, first, held).as_##name; \
        break;
        RECORD_INTEGERS(X)
#define Y(code, name, real_code, real)                                    \
    X(real_code, real)                                                    \
    case code:                                                            \
        held.as_##name.re = ((cx_##real *)first.element)[0];              \
        held.as_##name.im = ((cx_##real *)first.element)[first.head.gap]; \
        held = chain_result(records, first, held);                        \
        ((cx_##real *)first.element)[0] = held.as_##name.re;              \
        ((cx_##real *)first.element)[first.head.gap] = held.as_##name.im; \
        break;
        RECORD_COMPLEXES(Y)
#undef X
#undef Y
    default:
        chain_apply_to_half(records, first);
        break;
    }
}
