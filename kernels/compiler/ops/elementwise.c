/* The functions of kernels/math, and the other elementwise ones. */
#include "kernels/compiler/ops/numbers.h"
#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/ops/operations.h"

OP_FUNCTION(real_part) {
    return apply_part(context, FUNCTION_REAL, arguments[0]);
}

OP_FUNCTION(imaginary_part) {
    return apply_part(context, FUNCTION_IMAG, arguments[0]);
}

OP_FUNCTION(conjugate) {
    return apply_part(context, FUNCTION_CONJ, arguments[0]);
}

OP_FUNCTION(where) {
    enum dtype dtype;
    if (!values_promote(context, arguments + 1, 2, &dtype))
        return NULL;
    const struct node *condition = value_to_node(context, arguments[0], DTYPE_BOOL);
    const struct node *x = value_to_node(context, arguments[1], dtype),
                      *y = value_to_node(context, arguments[2], dtype);
    return value_of_node(context, node_select(context, condition, x, y));
}

/* (a, limit, is_lower): None for a limit that is left out, or that no int32 could pass. */
OP_FUNCTION(binding_limit) {
    const struct value *limit = arguments[1];
    bool is_idle = limit->kind == VALUE_ELLIPSIS ||
                   (!value_fits(context, limit, arguments[0]->node->dtype) &&
                    number_is_negative(context, limit->scalar) == arguments[2]->scalar.integer);
    return is_idle ? value_new(context, (struct value){.kind = VALUE_NONE}) : limit;
}

#define PARAMETERS_1 "x, /"
#define PARAMETERS_2 "x1, x2, /"
#define UNARY PARAMETERS_1, OP_ELEMENTWISE
#define BINARY PARAMETERS_2, OP_ELEMENTWISE
#define ALIAS_1(name, other) \
    { name, UNARY, .definition = other "(x)" }
#define ALIAS_2(name, other) \
    { name, BINARY, .definition = other "(x1, x2)" }
#define ROW(ID, name, arity, ...) \
    {#name, PARAMETERS_##arity, OP_ELEMENTWISE, .function = FUNCTION_##ID},

// clang-format off
/* A name's first row is the one that counts. */
struct op elementwise_ops[] = {
    {"real", "val, /", OP_ELEMENTWISE | OP_ATTRIBUTE, .apply = real_part},
    {"imag", "val, /", OP_ELEMENTWISE | OP_ATTRIBUTE, .apply = imaginary_part},
    {"conj", "x, /", OP_ELEMENTWISE | OP_METHOD | OP_MEMBER_ONLY, .apply = conjugate},
    {"where", "condition, x, y, /", OP_ELEMENTWISE, .apply = where},
    {"clip", "a, a_min=..., a_max=..., out=None, *, min=..., max=...", OP_ELEMENTWISE, .definition =
     "_require((a_min == ...) & (a_max == ...) | (a_min != ...) & (a_max != ...) & (min == ...) & (max == ...),"
     "         \"clip takes both 'a_min' and 'a_max', or else the keywords 'min' and 'max'\");"
     "a = asarray(a); low = _limit(a, min if a_min == ... else a_min, True);"
     "high = _limit(a, max if a_max == ... else a_max, False);"
     "_require((low != None) | (high != None) | (a.dtype != bool), 'clip needs a limit for bools');"
     "a = a.astype(_result_type(a, a if low == None else low, a if high == None else high));"
     "a = a if low == None else maximum(a, low); a if high == None else minimum(a, high)"},
    {"_limit", "a, limit, is_lower", .apply = binding_limit},
    {"clip", "a, min=None, max=None", OP_ELEMENTWISE | OP_METHOD | OP_MEMBER_ONLY, .definition =
     "clip(a, min, max)"},
    ALIAS_1("absolute", "abs"), ALIAS_1("bitwise_invert", "invert"), ALIAS_1("bitwise_not", "invert"),
    ALIAS_1("acos", "arccos"), ALIAS_1("asin", "arcsin"), ALIAS_1("atan", "arctan"),
    ALIAS_1("acosh", "arccosh"), ALIAS_1("asinh", "arcsinh"), ALIAS_1("atanh", "arctanh"),
    ALIAS_2("atan2", "arctan2"), ALIAS_2("pow", "power"), ALIAS_2("mod", "remainder"),
    ALIAS_2("true_divide", "divide"), ALIAS_2("bitwise_left_shift", "left_shift"),
    ALIAS_2("bitwise_right_shift", "right_shift"), ALIAS_1("conjugate", "conj"),
    {"conjugate", "x, /", OP_ELEMENTWISE | OP_METHOD | OP_MEMBER_ONLY, .apply = conjugate},
    {"greater", BINARY, .definition = "less(x2, x1)"},
    {"greater_equal", BINARY, .definition = "less_equal(x2, x1)"},
    {"logical_and", BINARY, .definition = "x1.astype(bool) & x2.astype(bool)"},
    {"logical_or", BINARY, .definition = "x1.astype(bool) | x2.astype(bool)"},
    {"logical_xor", BINARY, .definition = "x1.astype(bool) ^ x2.astype(bool)"},
    {"logical_not", UNARY, .definition = "~x.astype(bool)"},
    {"positive", UNARY, .definition = "+asarray(x)"},
    {"square", UNARY, .definition = "asarray(x) ** 2"},
    {"reciprocal", UNARY, .definition = "divide(1, x) if _kind(x) > 1 else where(abs(x) == 1, asarray(x), int32(0))"},
    {"signbit", UNARY, .definition = "copysign(1, x) < 0"},
    {"bitwise_count", UNARY, .definition =
     "_require(_kind(x) <= 1, 'bitwise_count takes integers'); int32(count_ones(abs(int64(x))))"},
    {"sinc", UNARY, .definition = "y = pi * asarray(x); y = where(y, y, 1e-20); sin(y) / y"},
    {"round", "a, decimals=0, out=None", OP_ELEMENTWISE | OP_METHOD, .definition =
     "a = asarray(a); n = _integer(decimals); scale = 10.0 ** (n if n > 0 else -n);"
     "a if (_kind(a) == 1) & (n >= 0) else rint(a) if n == 0 else"
     " _complex(round(a.real, n), round(a.imag, n)) if _kind(a) == 3 else"
     " (rint(a * scale) / scale if n > 0 else rint(a / scale) * scale).astype(a.dtype)"},
    {"around", "a, decimals=0, out=None", OP_ELEMENTWISE, .definition = "round(a, decimals)"},
    {"isclose", "a, b, rtol=1e-5, atol=1e-8, equal_nan=False", OP_ELEMENTWISE, .definition =
     "b = b if _kind(b) > 1 else b * 1.0;"
     "close = (abs(a - b) <= atol + rtol * abs(b)) & isfinite(b) | equal(a, b);"
     "close | isnan(a) & isnan(b) if equal_nan else close"},
    {"_complex", "re, im", .definition =
     "t = _result_type(re, 1j); join_parts(re.astype(t), im.astype(t))"},
    FUNCTIONS(ROW){0},
};
// clang-format on
