/* Chooses the dtype in which an operation works, and brings its operands to it. */
#include "kernels/compiler/ops/operations.h"

#include "kernels/compiler/ops/numbers.h"
#include "kernels/compiler/ops/tuples.h"
#include "kernels/compiler/passes/checks.h"

static const struct value *number_apply(struct context *context, enum function function,
                                        struct scalar x, struct scalar y) {
    struct scalar result;
    return number_derive(context, numbers_operate, function, x, y, &result)
               ? value_of_scalar(context, result)
               : NULL;
}

static bool choose_dtype(struct context *context, enum function function,
                         const struct value *const *operands, enum dtype *dtype) {
    const struct function_facts *facts = &function_facts[function];
    enum dtype common;
    if (!values_promote(context, operands, facts->arity, &common))
        return false;
    for (int i = 0; i < facts->arity; i++) {
        if (facts->result == RESULT_BOOL && !value_fits(context, operands[i], common))
            common = DTYPE_INT64;
    }
    return function_dtype(function, common, dtype, context->error);
}

static bool check_exponent(struct context *context, const struct value *exponent) {
    static const struct precondition natural = {
        ERROR_INVALID, "the exponent",
        "is negative, which an integer's cannot be: make the base a float"};
    if (exponent->kind == VALUE_SCALAR)
        return !number_is_negative(context, exponent->scalar) ||
               FAIL(context->error, ERROR_INVALID,
                    "an integer array cannot be raised to a negative integer power: make one of "
                    "them a float");
    const struct node *node = exponent->node;
    return node_interval(context, node).low >= 0 ||
           checks_forbid(context,
                         node_binary(context, FUNCTION_LESS, node,
                                     node_zeros(context, node->dtype, &no_axes)),
                         &natural);
}

const struct value *apply_function(struct context *context, enum function function,
                                   const struct value *const *operands) {
    enum dtype dtype;
    if (!choose_dtype(context, function, operands, &dtype))
        return NULL;
    const struct node *x = value_to_node(context, operands[0], dtype);
    if (function_facts[function].arity == 1)
        return value_of_node(context, node_unary(context, function, x));
    const struct node *y = value_to_node(context, operands[1], dtype);
    const struct node *node = node_binary(context, function, x, y);
    if (node && function == FUNCTION_POWER && dtype_kind(dtype) == KIND_INTEGER &&
        shape_size(node->shape) > 0 && !check_exponent(context, operands[1]))
        return NULL;
    return value_of_node(context, node);
}

/* A scalar argument that happens to be 2 is not, since its value must not choose the kernel. */
static bool is_square(const struct syntax *syntax) {
    const struct syntax *exponent = syntax->last_child;
    return syntax->operation->precedence == PRECEDENCE_POWER && exponent->kind == SYNTAX_NUMBER &&
           exponent->number.kind != KIND_COMPLEX && scalar_real(exponent->number) == 2;
}

static const struct value *square(struct context *context, const struct value *const *operands) {
    /* NumPy's `square` knows nothing of an integer exponent, which matters for a bool base. */
    const struct value *base_twice[] = {operands[0], operands[0]};
    enum dtype dtype;
    if (!choose_dtype(context, FUNCTION_POWER,
                      value_is_integer(operands[1]) ? base_twice : operands, &dtype))
        return NULL;
    const struct node *base = value_to_node(context, operands[0], dtype);
    return value_of_node(context, node_binary(context, FUNCTION_MULTIPLY, base, base));
}

/* NumPy takes the square root, which differs at -inf, at -0 and on the negative real axis. */
static bool is_root(struct context *context, const struct value *base,
                    const struct value *exponent) {
    return base->kind == VALUE_ARRAY && dtype_kind(base->node->dtype) >= KIND_REAL &&
           exponent->kind == VALUE_SCALAR && exponent->scalar.kind == KIND_REAL &&
           number_test(context, numbers_operate, FUNCTION_EQUAL, exponent->scalar,
                       (struct scalar){KIND_REAL, .real = 0.5});
}

static const struct value *positive(struct context *context, const struct value *value) {
    enum dtype dtype;
    if (!values_promote(context, &value, 1, &dtype))
        return NULL;
    if (dtype != DTYPE_BOOL)
        return value;
    if (value->kind == VALUE_SCALAR)
        return apply_part(context, FUNCTION_REAL, value);
    return REFUSE(context, "a unary '+' does not take a bool operand");
}

/* For definitions, which ask what an argument is. Arrays and numbers are equal to nothing here. */
static bool objects_equal(const struct value *x, const struct value *y) {
    return x->kind == y->kind && (x->kind == VALUE_NONE || x->kind == VALUE_ELLIPSIS ||
                                  (x->kind == VALUE_WORD && text_equal(x->word, y->word)));
}

/* Python's operators join and repeat sequences. Only beside an array is a list one too. */
static const struct value *operate_on_sequence(struct context *context, enum function function,
                                               const struct value *x, const struct value *y) {
    const struct value *sequence = x->kind == VALUE_TUPLE ? x : y, *other = sequence == x ? y : x;
    int64_t times;
    if (function == FUNCTION_ADD && other->kind == VALUE_TUPLE && x->is_list == y->is_list)
        return tuples_join(context, x, y);
    if (function == FUNCTION_MULTIPLY &&
        (value_is_integer(other) || (other->kind == VALUE_ARRAY && other->node->shape->rank == 0 &&
                                     dtype_kind(other->node->dtype) == KIND_INTEGER)))
        return value_to_integer(context, other, &times) ? tuple_repeat(context, sequence, times)
                                                        : NULL;
    if (!sequence->is_list || other->kind != VALUE_ARRAY) {
        value_expected(context, sequence, "an array or a number");
        return NULL;
    }
    const struct value *operands[] = {value_unlisted(context, x), value_unlisted(context, y)};
    return operands[0] && operands[1] ? apply_function(context, function, operands) : NULL;
}

const struct value *apply_operator(struct context *context, const struct syntax *syntax,
                                   const struct value *const *operands) {
    const struct operation *operation = syntax->operation;
    if (!operation)
        return positive(context, operands[0]);
    enum function function = function_named(operation->function);
    const struct value *first = operands[0], *last = operands[syntax->child_count - 1];
    const struct value *x = operation->swaps ? last : first, *y = operation->swaps ? first : last;
    if (x->kind == VALUE_SCALAR && y->kind == VALUE_SCALAR)
        return number_apply(context, function, x->scalar, y->scalar);
    if ((function == FUNCTION_EQUAL || function == FUNCTION_NOT_EQUAL) &&
        context->definition_depth > 0 && y->kind >= VALUE_WORD)
        return value_of_bool(context, objects_equal(x, y) == (function == FUNCTION_EQUAL));
    if (x->kind == VALUE_TUPLE || y->kind == VALUE_TUPLE)
        return operate_on_sequence(context, function, x, y);
    if (function == FUNCTION_POWER && is_root(context, x, y))
        return apply_function(context, FUNCTION_SQRT, &x);
    if (is_square(syntax))
        return square(context, operands);
    return apply_function(context, function, (const struct value *[]){x, y});
}

const struct value *apply_part(struct context *context, enum function function,
                               const struct value *value) {
    enum dtype dtype;
    if (!values_promote(context, &value, 1, &dtype))
        return NULL;
    if (value->kind == VALUE_SCALAR)
        return number_apply(context, function, value->scalar, value->scalar);
    return function == FUNCTION_CONJ && dtype_kind(dtype) != KIND_COMPLEX
               ? value
               : apply_function(context, function, &value);
}
