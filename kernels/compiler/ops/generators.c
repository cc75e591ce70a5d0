/* arange, zeros, ones and fftfreq. */
#include "kernels/compiler/ops/generators.h"

#include <math.h>

#include "kernels/compiler/ops/numbers.h"
#include "kernels/compiler/ops/operations.h"

static const struct value zero = {VALUE_SCALAR, .scalar = {KIND_INTEGER, .integer = 0}};
static const struct value one = {VALUE_SCALAR, .scalar = {KIND_INTEGER, .integer = 1}};

static const struct value *generate_filled(struct context *context,
                                           const struct value *const *arguments,
                                           const struct value *filling) {
    struct shape shape;
    enum dtype dtype = DTYPE_FLOAT64;
    if (!values_to_shape(context, arguments, 1, &shape) ||
        (arguments[1] && !value_to_stored_dtype(context, arguments[1], &dtype)))
        return NULL;
    const struct node *element = value_to_node(context, filling, dtype);
    return value_of_node(context, node_broadcast(context->arena, element, &shape, context->error));
}

const struct value *generate_zeros(struct context *context, const struct value *const *arguments) {
    return generate_filled(context, arguments, &zero);
}

const struct value *generate_ones(struct context *context, const struct value *const *arguments) {
    return generate_filled(context, arguments, &one);
}

struct progression {
    struct scalar start, stop, step;
    enum dtype dtype;
};

static bool read_progression(struct context *context, const struct value *const *arguments,
                             struct progression *progression) {
    if (!arguments[0] && !arguments[1])
        return FAIL(context->error, ERROR_INVALID, "arange needs its argument 'stop'");
    const struct value *numbers[] = {arguments[0] && arguments[1] ? arguments[0] : &zero,
                                     arguments[1] ? arguments[1] : arguments[0],
                                     arguments[2] ? arguments[2] : &one};
    enum dtype dtype = DTYPE_INT64;
    for (int i = 0; i < 3; i++) {
        if (numbers[i]->kind != VALUE_SCALAR || numbers[i]->scalar.kind == KIND_COMPLEX)
            return value_expected(context, numbers[i],
                                  "a real number made of literals, scalars and shapes");
        if (numbers[i]->scalar.kind == KIND_REAL)
            dtype = DTYPE_FLOAT64;
    }
    if (arguments[3] && !value_to_dtype(context, arguments[3], &dtype))
        return false;
    *progression =
        (struct progression){numbers[0]->scalar, numbers[1]->scalar, numbers[2]->scalar, dtype};
    return dtype != DTYPE_BOOL || FAIL(context->error, ERROR_INVALID, "arange cannot make bools");
}

static bool count_terms(struct progression progression, int64_t *count, struct error *error) {
    struct scalar distance;
    double step = scalar_real(progression.step);
    if (step == 0)
        return FAIL(error, ERROR_INVALID, "arange's step cannot be zero");
    if (!numbers_operate(FUNCTION_SUBTRACT, progression.stop, progression.start, &distance, error))
        return false;
    double steps = scalar_real(distance) / step;
    if (isnan(steps))
        return FAIL(error, ERROR_INVALID, "arange's length is not a number");
    if (steps > (double)MAX_ELEMENTS)
        return FAIL(error, ERROR_LIMIT, "this arange is past the limit of 2^56 elements");
    /* A quotient that underflows still leaves room for the first term. */
    bool has_first = scalar_real(distance) != 0 && !signbit(steps);
    *count = has_first ? (int64_t)fmax(ceil(steps), 1) : 0;
    return true;
}

const struct node *node_range(struct context *context, int64_t count, int64_t start, int64_t step) {
    const struct shape *shape =
        shape_keep(context->arena, &(struct shape){1, {count}}, context->error);
    struct node range = {NODE_RANGE, DTYPE_INT64, shape, .range = {0, start, step}};
    return node_new(context->arena, range, context->error);
}

static bool truncate_to(enum dtype dtype, struct scalar *number, struct error *error) {
    if (number->kind == KIND_REAL && fabs(number->real) < 0x1p63)
        *number = (struct scalar){KIND_INTEGER, .integer = (int64_t)number->real};
    return (number->kind != KIND_REAL && scalar_fits(*number, dtype)) ||
           FAIL(error, ERROR_INVALID, "arange's first terms do not fit %s", dtype_names[dtype]);
}

static const struct node *integer_terms(struct context *context, int64_t count, enum dtype dtype,
                                        struct scalar first, struct scalar second) {
    if (!truncate_to(dtype, &first, context->error) || !truncate_to(dtype, &second, context->error))
        return NULL;
    int64_t step = (int64_t)((uint64_t)second.integer - (uint64_t)first.integer);
    return node_range(context, count, first.integer, step);
}

static const struct node *real_terms(struct context *context, int64_t count, enum dtype dtype,
                                     struct scalar first, struct scalar second) {
    struct arena *arena = context->arena;
    struct error *error = context->error;
    const struct node *start = value_to_node(context, value_of_scalar(context, first), dtype);
    const struct node *next = value_to_node(context, value_of_scalar(context, second), dtype);
    const struct node *step = node_binary(arena, FUNCTION_SUBTRACT, next, start, error);
    const struct node *i = node_range(context, count, 0, 1);
    const struct node *travel =
        node_binary(arena, FUNCTION_MULTIPLY, node_cast(arena, i, dtype, error), step, error);
    const struct node *terms = node_binary(arena, FUNCTION_ADD, start, travel, error);
    const struct node *is_second =
        node_binary(arena, FUNCTION_EQUAL, i, node_int64(context, 1), error);
    return node_select(arena, is_second, next, terms, error);
}

/* As NumPy does, this rounds the first two terms to the dtype and goes on by their difference. */
const struct value *generate_arange(struct context *context, const struct value *const *arguments) {
    struct progression progression = {0};
    int64_t count;
    if (!read_progression(context, arguments, &progression) ||
        !count_terms(progression, &count, context->error))
        return NULL;
    struct scalar first = count > 0 ? progression.start : zero.scalar, second = first;
    if (count > 1 &&
        !numbers_operate(FUNCTION_ADD, first, progression.step, &second, context->error))
        return NULL;
    enum dtype dtype = progression.dtype;
    const struct node *terms = dtype_kind(dtype) == KIND_INTEGER
                                   ? integer_terms(context, count, dtype, first, second)
                                   : real_terms(context, count, dtype_part(dtype), first, second);
    return value_of_node(context, node_cast(context->arena, terms, dtype, context->error));
}

/* 0, 1, … and then the negative half, up to -1. */
static const struct node *wave_numbers(struct context *context, int64_t count) {
    const struct node *rising = node_range(context, count, 0, 1);
    const struct node *half = node_int64(context, (count - 1) / 2);
    const struct node *is_early =
        node_binary(context->arena, FUNCTION_LESS_EQUAL, rising, half, context->error);
    return node_select(context->arena, is_early, rising, node_range(context, count, -count, 1),
                       context->error);
}

const struct value *generate_fftfreq(struct context *context,
                                     const struct value *const *arguments) {
    const struct value *spacing = arguments[1] ? arguments[1] : &one;
    int64_t count;
    if (!value_to_integer(context, arguments[0], &count))
        return NULL;
    if (count < 1) {
        error_set(context->error, ERROR_INVALID, "fftfreq needs at least one point");
        return NULL;
    }
    if (spacing->kind != VALUE_SCALAR) {
        value_expected(context, spacing, "a number made of literals, scalars and shapes");
        return NULL;
    }
    struct scalar period, step;
    if (!numbers_operate(FUNCTION_MULTIPLY, arguments[0]->scalar, spacing->scalar, &period,
                         context->error) ||
        !numbers_operate(FUNCTION_DIVIDE, one.scalar, period, &step, context->error))
        return NULL;
    const struct value *factors[] = {value_of_node(context, wave_numbers(context, count)),
                                     value_of_scalar(context, step)};
    return factors[0] && factors[1] ? apply_function(context, FUNCTION_MULTIPLY, factors) : NULL;
}
