/* Python's arithmetic on numbers, done on the host with the bodies that the back ends use. */
#include "kernels/compiler/ops/numbers.h"

#include "kernels/math/math.h"

static struct scalar boolean(bool truth) {
    return (struct scalar){KIND_BOOL, .integer = truth};
}

static struct scalar real_number(double real) {
    return (struct scalar){KIND_REAL, .real = real};
}

static cx_complex128 as_complex(struct scalar x) {
    return (cx_complex128){scalar_real(x), x.kind == KIND_COMPLEX ? x.imaginary : 0};
}

static bool undefined(enum function function, const char *operands, struct error *error) {
    return FAIL(error, ERROR_INVALID, "'%s' does not take %s numbers", operator_symbol(function),
                operands);
}

/* A long double holds every int64 and double, so that mixed comparisons are exact. */
static long double exact_real(struct scalar x) {
    return x.kind <= KIND_INTEGER ? (long double)x.integer : x.real;
}

static bool compare(enum function function, struct scalar x, struct scalar y, struct scalar *result,
                    struct error *error) {
    long double a = exact_real(x), b = exact_real(y);
    bool equal = a == b && as_complex(x).im == as_complex(y).im;
    if (function == FUNCTION_EQUAL || function == FUNCTION_NOT_EQUAL) {
        *result = boolean(equal == (function == FUNCTION_EQUAL));
        return true;
    }
    if (x.kind == KIND_COMPLEX || y.kind == KIND_COMPLEX)
        return FAIL(error, ERROR_INVALID, "complex numbers have no order outside arrays");
    *result = boolean(a < b || (equal && function == FUNCTION_LESS_EQUAL));
    return true;
}

static bool power_overflows(int64_t base, int64_t exponent, int64_t *result) {
    for (*result = 1;; exponent /= 2) {
        if (exponent % 2 && __builtin_mul_overflow(*result, base, result))
            return true;
        if (exponent < 2)
            return false;
        if (__builtin_mul_overflow(base, base, &base))
            return true;
    }
}

static bool integer_overflows(enum function function, int64_t x, int64_t y, int64_t *result) {
    static cx_int64 (*const bodies[FUNCTION_COUNT])(cx_int64, cx_int64) = {
        [FUNCTION_FLOOR_DIVIDE] = floor_divide_int64, [FUNCTION_REMAINDER] = remainder_int64,
        [FUNCTION_LEFT_SHIFT] = left_shift_int64,     [FUNCTION_RIGHT_SHIFT] = right_shift_int64,
        [FUNCTION_BITWISE_AND] = bitwise_and_int64,   [FUNCTION_BITWISE_OR] = bitwise_or_int64,
        [FUNCTION_BITWISE_XOR] = bitwise_xor_int64,
    };
    switch (function) {
    case FUNCTION_ADD:
        return __builtin_add_overflow(x, y, result);
    case FUNCTION_SUBTRACT:
        return __builtin_sub_overflow(x, y, result);
    case FUNCTION_MULTIPLY:
        return __builtin_mul_overflow(x, y, result);
    case FUNCTION_NEGATIVE:
        return __builtin_sub_overflow(0, x, result);
    case FUNCTION_POWER:
        return power_overflows(x, y, result);
    default:
        *result = bodies[function] ? bodies[function](x, y) : ~x; /* the one that is left */
        return function == FUNCTION_LEFT_SHIFT
                   ? right_shift_int64(*result, y) != x
                   : function == FUNCTION_FLOOR_DIVIDE && x == INT64_MIN && y == -1;
    }
}

static bool operate_on_integers(enum function function, struct scalar x, struct scalar y,
                                struct scalar *result, struct error *error) {
    if ((function == FUNCTION_LEFT_SHIFT || function == FUNCTION_RIGHT_SHIFT) && y.integer < 0)
        return FAIL(error, ERROR_INVALID, "a number cannot be shifted by a negative count");
    bool stays_bool = x.kind == KIND_BOOL && y.kind == KIND_BOOL &&
                      (function == FUNCTION_BITWISE_AND || function == FUNCTION_BITWISE_OR ||
                       function == FUNCTION_BITWISE_XOR);
    *result = (struct scalar){.kind = stays_bool ? KIND_BOOL : KIND_INTEGER};
    if (integer_overflows(function, x.integer, y.integer, &result->integer))
        return FAIL(error, ERROR_INVALID,
                    "the result of '%s' does not fit int64: make one of the numbers a float",
                    operator_symbol(function));
    return true;
}

static bool operate_on_reals(enum function function, double x, double y, struct scalar *result,
                             struct error *error) {
    static cx_float64 (*const bodies[FUNCTION_COUNT])(cx_float64, cx_float64) = {
        [FUNCTION_ADD] = add_float64,
        [FUNCTION_SUBTRACT] = subtract_float64,
        [FUNCTION_MULTIPLY] = multiply_float64,
        [FUNCTION_DIVIDE] = divide_float64,
        [FUNCTION_FLOOR_DIVIDE] = floor_divide_float64,
        [FUNCTION_REMAINDER] = remainder_float64,
        [FUNCTION_POWER] = power_float64,
    };
    if (!bodies[function] && function != FUNCTION_NEGATIVE)
        return undefined(function, "real", error);
    *result = real_number(bodies[function] ? bodies[function](x, y) : -x);
    return true;
}

static bool operate_on_complexes(enum function function, cx_complex128 x, cx_complex128 y,
                                 struct scalar *result, struct error *error) {
    static cx_complex128 (*const bodies[FUNCTION_COUNT])(cx_complex128, cx_complex128) = {
        [FUNCTION_ADD] = add_complex128,           [FUNCTION_SUBTRACT] = subtract_complex128,
        [FUNCTION_MULTIPLY] = multiply_complex128, [FUNCTION_DIVIDE] = divide_complex128,
        [FUNCTION_POWER] = power_complex128,
    };
    if (!bodies[function] && function != FUNCTION_NEGATIVE)
        return undefined(function, "complex", error);
    cx_complex128 z = bodies[function] ? bodies[function](x, y) : negative_complex128(x);
    *result = (struct scalar){KIND_COMPLEX, .real = z.re, .imaginary = z.im};
    return true;
}

static bool divides_by_zero(enum function function, cx_complex128 x, cx_complex128 y) {
    if (function == FUNCTION_POWER)
        return x.re == 0 && x.im == 0 && ((y.re < 0 && isfinite(y.re)) || y.im != 0);
    return y.re == 0 && y.im == 0 &&
           (function == FUNCTION_DIVIDE || function == FUNCTION_FLOOR_DIVIDE ||
            function == FUNCTION_REMAINDER);
}

static enum dtype_kind working_kind(enum function function, struct scalar x, struct scalar y) {
    enum dtype_kind kind = x.kind > y.kind ? x.kind : y.kind;
    double base = scalar_real(x), exponent = scalar_real(y);
    if (function == FUNCTION_POWER && base < 0 && isfinite(base) && exponent > floor(exponent))
        return KIND_COMPLEX;
    bool makes_fractions =
        function == FUNCTION_DIVIDE || (function == FUNCTION_POWER && exponent < 0);
    return kind < KIND_REAL && makes_fractions ? KIND_REAL : kind;
}

static struct scalar part_of(enum function function, struct scalar x) {
    if (x.kind == KIND_COMPLEX)
        return function == FUNCTION_CONJ
                   ? (struct scalar){KIND_COMPLEX, .real = x.real, .imaginary = -x.imaginary}
                   : real_number(function == FUNCTION_REAL ? x.real : x.imaginary);
    x.kind = x.kind == KIND_BOOL ? KIND_INTEGER : x.kind;
    return function == FUNCTION_IMAG ? (struct scalar){.kind = x.kind} : x;
}

bool numbers_operate(int detail, struct scalar x, struct scalar y, struct scalar *result,
                     struct error *error) {
    enum function function = detail;
    if (function == FUNCTION_REAL || function == FUNCTION_IMAG || function == FUNCTION_CONJ) {
        *result = part_of(function, x);
        return true;
    }
    if (function_facts[function].arity == 1)
        y = x;
    if (function_facts[function].result == RESULT_BOOL)
        return compare(function, x, y, result, error);
    if (divides_by_zero(function, as_complex(x), as_complex(y)))
        return FAIL(error, ERROR_INVALID, "a number is divided by zero");
    enum dtype_kind kind = working_kind(function, x, y);
    if (kind == KIND_COMPLEX)
        return operate_on_complexes(function, as_complex(x), as_complex(y), result, error);
    if (kind == KIND_REAL)
        return operate_on_reals(function, scalar_real(x), scalar_real(y), result, error);
    return operate_on_integers(function, x, y, result, error);
}

/* Without memory to record the test, its inputs are pinned instead. */
bool number_test(struct context *context, derivation *test, int detail, struct scalar x,
                 struct scalar y) {
    struct scalar answer;
    if (!number_derive(context, test, detail, x, y, &answer))
        test(detail, number_pin(context, x), number_pin(context, y), &answer, context->error);
    return number_pin(context, answer).integer;
}

bool number_is_negative(struct context *context, struct scalar x) {
    return number_test(context, numbers_operate, FUNCTION_LESS, x, (struct scalar){0});
}
