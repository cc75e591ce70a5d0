/* Elementwise nodes, with NumPy's promotion of dtypes and broadcasting of shapes. */
#include "kernels/compiler/ir/node.h"

static bool casts_safely(enum dtype from, enum dtype to) {
    if (dtype_kind(from) > dtype_kind(to))
        return false;
    /* NumPy holds that double precision is safe for every integer, and single for none of ours. */
    if (dtype_kind(from) == KIND_INTEGER && dtype_kind(to) > KIND_INTEGER)
        return dtype_part(to) == DTYPE_FLOAT64;
    return dtype_size(dtype_part(from)) <= dtype_size(dtype_part(to));
}

enum dtype dtype_promote(enum dtype a, enum dtype b) {
    enum dtype common = a > b ? a : b;
    while (!casts_safely(a, common) || !casts_safely(b, common))
        common++;
    return common;
}

bool function_dtype(enum function function, enum dtype common, enum dtype *dtype,
                    struct error *error) {
    const struct function_facts *facts = &function_facts[function];
    bool refused = common == DTYPE_BOOL && facts->on_bool == BOOL_REFUSED;
    if (common == DTYPE_BOOL && facts->on_bool == BOOL_AS_FLOAT64)
        common = DTYPE_FLOAT64;
    for (enum dtype candidate = common; !refused && candidate < DTYPE_COUNT; candidate++) {
        if (facts->domain >> candidate & 1 && casts_safely(common, candidate)) {
            *dtype = candidate;
            return true;
        }
    }
    const char *symbol = operator_symbol(function);
    return FAIL(error, ERROR_INVALID, "'%s' does not take %s operands%s",
                symbol ? symbol : facts->name, dtype_names[common],
                refused ? ": use ^ or ~, or astype" : "");
}

const struct shape *shape_broadcast(struct context *context, const struct shape *a,
                                    const struct shape *b) {
    if (!a || !b)
        return NULL;
    const struct shape *longer = a->rank >= b->rank ? a : b, *shorter = a->rank >= b->rank ? b : a;
    if (shorter->rank == 0 || shape_equal(a, b))
        return longer;
    struct shape shape = *longer;
    for (int axis = 0; axis < shorter->rank; axis++) {
        int64_t *extent = &shape.extent[axis + longer->rank - shorter->rank];
        if (*extent == 1)
            *extent = shorter->extent[axis];
        else if (shorter->extent[axis] != 1 && shorter->extent[axis] != *extent)
            return REFUSE(context, "shapes %s and %s do not broadcast together",
                          shape_format(a).string, shape_format(b).string);
    }
    return shape_keep(context, &shape);
}

static const struct node *plain_cast(struct context *context, const struct node *node,
                                     enum dtype dtype) {
    if (!node || node->dtype == dtype)
        return node;
    return node_new(context, (struct node){NODE_CAST, dtype, node->shape, .operand = {node}});
}

const struct node *node_ready_for_half(struct context *context, const struct node *node) {
    if (node && dtype_kind(node->dtype) == KIND_INTEGER)
        node = plain_cast(context, node, DTYPE_FLOAT64);
    if (!node || dtype_part(node->dtype) != DTYPE_FLOAT64)
        return node;
    return node_unary(context, FUNCTION_ROUND_TO_ODD, node);
}

static const struct node *cast_for_store(struct context *context, const struct node *node,
                                         enum dtype dtype) {
    if (dtype_is_half(dtype))
        node = node_ready_for_half(context, node);
    return plain_cast(context, node, dtype_computed(dtype));
}

const struct node *node_cast(struct context *context, const struct node *node, enum dtype dtype) {
    node = cast_for_store(context, node, dtype);
    if (!dtype_is_half(dtype))
        return node;
    return node_unary(
        context, dtype == DTYPE_COMPLEX32 ? FUNCTION_AS_COMPLEX32 : FUNCTION_AS_BCOMPLEX32, node);
}

const struct node *node_cast_for_write(struct context *context, const struct node *node,
                                       enum dtype dtype) {
    if (!node || dtype_kind(node->dtype) <= dtype_kind(dtype))
        return cast_for_store(context, node, dtype);
    return REFUSE(context, "cannot cast %s to %s under same_kind: use %s", dtype_names[node->dtype],
                  dtype_names[dtype],
                  dtype_kind(node->dtype) == KIND_COMPLEX ? ".real, abs or astype" : "astype");
}

static enum dtype result_dtype(enum function function, enum dtype operands) {
    enum result_rule rule = function_facts[function].result;
    if (rule == RESULT_INT64)
        return DTYPE_INT64;
    if (rule >= RESULT_COMPLEX64)
        return rule == RESULT_COMPLEX64 ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
    return rule == RESULT_BOOL ? DTYPE_BOOL : rule == RESULT_PART ? dtype_part(operands) : operands;
}

const struct node *node_unary(struct context *context, enum function function,
                              const struct node *x) {
    if (!x)
        return NULL;
    bool is_complex = dtype_kind(x->dtype) == KIND_COMPLEX;
    if (function == FUNCTION_REAL && !is_complex)
        return x;
    if (function == FUNCTION_IMAG && !is_complex)
        return node_zeros(context, x->dtype, x->shape);
    struct node node = {NODE_FUNCTION, result_dtype(function, x->dtype), x->shape, .operand = {x},
                        .function = function};
    return node_new(context, node);
}

const struct node *node_binary(struct context *context, enum function function,
                               const struct node *x, const struct node *y) {
    if (!x || !y)
        return NULL;
    struct node node = {NODE_FUNCTION, result_dtype(function, x->dtype),
                        shape_broadcast(context, x->shape, y->shape), .operand = {x, y},
                        .function = function};
    return node_new(context, node);
}

const struct node *node_select(struct context *context, const struct node *condition,
                               const struct node *x, const struct node *y) {
    if (!condition || !x || !y)
        return NULL;
    const struct shape *shape = shape_broadcast(context, x->shape, y->shape);
    shape = shape_broadcast(context, condition->shape, shape);
    return node_new(context,
                    (struct node){NODE_SELECT, x->dtype, shape, .operand = {condition, x, y}});
}
