/* Arrays that are computed from their coordinates, and take no memory. */
#include "kernels/compiler/ops/numbers.h"
#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/ops/tuples.h"

#include <math.h>

OP_FUNCTION(full) {
    struct shape shape;
    enum dtype dtype;
    if (!values_to_shape(context, arguments, 1, &shape) ||
        !value_to_stored_dtype(context, arguments[2], &dtype))
        return NULL;
    return value_of_node(
        context, node_broadcast(context, value_to_node(context, arguments[1], dtype), &shape));
}

static bool count_terms(int unused, struct scalar distance, struct scalar step,
                        struct scalar *count, struct error *error) {
    (void)unused;
    double steps = scalar_real(distance) / scalar_real(step);
    if (scalar_real(step) == 0)
        return FAIL(error, ERROR_INVALID, "arange's step cannot be zero");
    if (isnan(steps))
        return FAIL(error, ERROR_INVALID, "arange's length is not a number");
    if (steps > (double)MAX_ELEMENTS)
        return FAIL(error, ERROR_LIMIT, "this arange is past the limit of 2^56 elements");
    /* A quotient that underflows still leaves room for the first term. */
    *count = scalar_of(scalar_real(distance) != 0 && !signbit(steps) ? (int64_t)fmax(ceil(steps), 1)
                                                                     : 0);
    return true;
}

/* The difference of two terms as integers of a dtype, which wraps. */
static bool integer_difference(int dtype, struct scalar x, struct scalar y, struct scalar *result,
                               struct error *error) {
    uint64_t terms[2];
    for (int i = 0; i < 2; i++, x = y) {
        bool is_real = x.kind == KIND_REAL, fits = !is_real || fabs(x.real) < 0x1p63;
        int64_t term = is_real && fits ? (int64_t)x.real : x.integer;
        if (!fits || (dtype == DTYPE_INT32 && term != (int32_t)term))
            return FAIL(error, ERROR_INVALID, "arange's first terms do not fit %s",
                        dtype_names[dtype]);
        terms[i] = (uint64_t)term;
    }
    *result = scalar_of((int64_t)(terms[0] - terms[1]));
    return true;
}

OP_FUNCTION(real_number) {
    const struct value *x = value_known(context, arguments[0]);
    return (x->kind == VALUE_SCALAR && x->scalar.kind != KIND_COMPLEX) ||
                   value_expected(context, x, "a real number made of literals, scalars and shapes")
               ? x
               : NULL;
}

/* (start, stop, step) */
OP_FUNCTION(term_count) {
    struct scalar start = arguments[0]->scalar, stop = arguments[1]->scalar,
                  step = arguments[2]->scalar, counted;
    if (!number_derive(context, numbers_operate, FUNCTION_SUBTRACT, stop, start, &counted) ||
        !number_derive(context, count_terms, 0, counted, step, &counted))
        return NULL;
    /* The stop is as good as pinned, and others may gain from knowing. */
    if (!start.variable && !step.variable && stop.kind == KIND_INTEGER &&
        start.kind == KIND_INTEGER && step.integer == 1 && counted.integer > 0)
        number_pin(context, stop);
    return value_of_scalar(context, number_pin(context, counted));
}

/* (count, first, second, dtype), in int64. */
OP_FUNCTION(integer_terms) {
    struct scalar first = arguments[1]->scalar, start, step;
    enum dtype dtype;
    if (!value_to_dtype(context, arguments[3], &dtype) ||
        !number_derive(context, integer_difference, dtype, first, scalar_of(0), &start) ||
        !number_derive(context, integer_difference, dtype, arguments[2]->scalar, first, &step))
        return NULL;
    struct axis_map map = axis_map_of(0, start, number_pin(context, step).integer);
    return value_of_node(context, node_range(context, arguments[0]->scalar.integer, map));
}

#define LIKE "a, dtype=None, *, shape=None", 0

// clang-format off
struct op generator_ops[] = {
    {"arange", "start=None, stop=None, step=None, dtype=None", 0, .definition =
     "_require((start != None) | (stop != None), \"arange needs its argument 'stop'\");"
     "_arange(0 if (start == None) | (stop == None) else start, start if stop == None else stop,"
     "        1 if step == None else step, dtype)"},
    {"full", "shape, fill_value, dtype=None", 0, .definition =
     "_full(shape, fill_value, fill_value.dtype if dtype == None else dtype)"},
    {"zeros", "shape, dtype=None", 0, .definition = "full(shape, 0.0, dtype)"},
    {"ones", "shape, dtype=None", 0, .definition = "full(shape, 1.0, dtype)"},
    {"asarray", "a, dtype=None", 0, .definition = "_as_array(a) if dtype == None else astype(a, dtype)"},
    {"array", "object, dtype=None", 0, .definition = "asarray(object, dtype)"},
    {"copy", "a", OP_METHOD | OP_ELEMENTWISE, .definition = "asarray(a)"},
    {"empty", "shape, dtype=None", 0, .definition = "zeros(shape, dtype)"},
    {"full_like", "a, fill_value, dtype=None, *, shape=None", 0, .definition =
     "full(a.shape if shape == None else shape, fill_value, a.dtype if dtype == None else dtype)"},
    {"zeros_like", LIKE, .definition = "full_like(a, 0, dtype, shape=shape)"},
    {"empty_like", LIKE, .definition = "full_like(a, 0, dtype, shape=shape)"},
    {"ones_like", LIKE, .definition = "full_like(a, 1, dtype, shape=shape)"},
    {"eye", "N, M=None, k=0, dtype=None", 0, .definition =
     "shape = (N, N if M == None else M);"
     "full(shape, _diagonals(_integers(shape)) == k, float64 if dtype == None else dtype)"},
    {"identity", "n, dtype=None", 0, .definition = "eye(n, dtype=dtype)"},
    {"linspace", "start, stop, num=50, endpoint=True, *, dtype=None, axis=0", 0, .definition =
     "n = _integer(num); _require(n >= 0, 'linspace cannot make a negative number of points');"
     "t = _result_type(start, stop, 1.0); start = asarray(start, t); stop = asarray(stop, t);"
     "delta = stop - start; steps = n - 1 if endpoint else n;"
     "i = _lying(arange(n), 0, delta.ndim + 1); y = i.astype(t);"
     "y = (y * (delta / steps) if steps > 0 else y * delta) + start;"
     "y = moveaxis(where(i == steps, stop, y) if n > 1 else y, 0, axis);"
     "y if dtype == None else (floor(y) if isdtype(dtype, 'integral') else y).astype(dtype)"},
    {"meshgrid", "*xi, copy=True, sparse=False, indexing='xy'", 0, .definition =
     "_require((indexing == 'xy') | (indexing == 'ij'), 'indexing is xy or ij'); n = _len(xi);"
     "swaps = (indexing == 'xy') & (n > 1);"
     "axes = (_lying(xi[k], 1 - k if swaps & (k < 2) else k, n) for k in _range(n));"
     "axes if sparse else _broadcast(axes)"},

    /* As NumPy does, this rounds the first two terms to the dtype and goes on by their difference. */
    {"_arange", "start, stop, step, dtype", .definition =
     "start = _real(start); stop = _real(stop); step = _real(step);"
     "t = _result_type(start, stop, step, 0) if dtype == None else _computed(dtype);"
     "_require(t != bool, 'arange cannot make bools'); n = _term_count(start, stop, step);"
     "first = start if n else 0; second = first + step if n > 1 else first;"
     "(_integer_terms(n, first, second, t) if (t == int32) | (t == int64) else"
     " _real_terms(arange(n), full((), first, finfo(t)), full((), second, finfo(t)))).astype(t)"},
    {"_real_terms", "i, first, second", .definition =
     "where(i == 1, second, first + i.astype(first.dtype) * (second - first))"},
    {"_real", "x", .apply = real_number},
    {"_term_count", "start, stop, step", .apply = term_count},
    {"_integer_terms", "count, first, second, dtype", .apply = integer_terms},
    {"_full", "shape, fill_value, dtype", .apply = full},
    {0},
};
// clang-format on
