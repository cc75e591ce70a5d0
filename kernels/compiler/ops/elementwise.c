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
#define ROW(ID, name, arity, ...) \
    {#name, PARAMETERS_##arity, OP_ELEMENTWISE, .function = FUNCTION_##ID},

/* A name's first row is the one that counts. */
struct op elementwise_ops[] = {
    {"real", "val, /", OP_ELEMENTWISE | OP_ATTRIBUTE, .apply = real_part},
    {"imag", "val, /", OP_ELEMENTWISE | OP_ATTRIBUTE, .apply = imaginary_part},
    {"conj", "x, /", OP_ELEMENTWISE | OP_METHOD | OP_MEMBER_ONLY, .apply = conjugate},
    {"where", "condition, x, y, /", OP_ELEMENTWISE, .apply = where},
    {"clip", "a, a_min=..., a_max=..., out=None, *, min=..., max=...", OP_ELEMENTWISE,
     .definition =
         "_require((a_min == ...) & (a_max == ...) | (a_min != ...) & (a_max != ...) & (min == "
         "...) & (max == ...),"
         "\"clip takes both 'a_min' and 'a_max', or else the keywords 'min' and 'max'\");"
         "a = asarray(a); low = _limit(a, min if a_min == ... else a_min, True);"
         "high = _limit(a, max if a_max == ... else a_max, False);"
         "_require((low != None) | (high != None) | (a.dtype != bool), 'clip needs a limit for "
         "bools');"
         "a = a.astype(_result_type(a, a if low == None else low, a if high == None else high));"
         "a = a if low == None else maximum(a, low); a if high == None else minimum(a, high)"},
    {"_limit", "a, limit, is_lower", .apply = binding_limit},
    FUNCTIONS(ROW){0},
};
