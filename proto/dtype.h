/* The element types. */
#pragma once

#include "proto/names.h"

/* Each one's name, bytes, kind and the dtype of `.real`, in the order in which NumPy searches a
 * function's loops. Arrays are stored in the last two, but nothing is computed in them. */
#define COMPUTED_DTYPES(X)                            \
    X(bool, BOOL, 1, KIND_BOOL, BOOL)                 \
    X(int32, INT32, 4, KIND_INTEGER, INT32)           \
    X(int64, INT64, 8, KIND_INTEGER, INT64)           \
    X(float32, FLOAT32, 4, KIND_REAL, FLOAT32)        \
    X(float64, FLOAT64, 8, KIND_REAL, FLOAT64)        \
    X(complex64, COMPLEX64, 8, KIND_COMPLEX, FLOAT32) \
    X(complex128, COMPLEX128, 16, KIND_COMPLEX, FLOAT64)
#define DTYPES(X)                                     \
    COMPUTED_DTYPES(X)                                \
    X(complex32, COMPLEX32, 4, KIND_COMPLEX, FLOAT32) \
    X(bcomplex32, BCOMPLEX32, 4, KIND_COMPLEX, FLOAT32)

#define DTYPE_ID(name, ID, ...) DTYPE_##ID,
enum dtype { DTYPES(DTYPE_ID) DTYPE_COUNT };

/* A `same_kind` cast never goes to an earlier kind. */
enum dtype_kind { KIND_BOOL, KIND_INTEGER, KIND_REAL, KIND_COMPLEX };

extern const char *const dtype_names[DTYPE_COUNT];

size_t dtype_size(enum dtype dtype);
enum dtype_kind dtype_kind(enum dtype dtype);
/* The dtype of `.real`. */
enum dtype dtype_part(enum dtype dtype);
/* Of a real or an imaginary part, as it is stored. */
size_t dtype_part_size(enum dtype dtype);
bool dtype_parse(struct text text, enum dtype *dtype, struct error *error);

static inline bool dtype_is_half(enum dtype dtype) {
    return dtype == DTYPE_COMPLEX32 || dtype == DTYPE_BCOMPLEX32;
}

/* The dtype as which an array is read. */
static inline enum dtype dtype_computed(enum dtype dtype) {
    return dtype_is_half(dtype) ? DTYPE_COMPLEX64 : dtype;
}
