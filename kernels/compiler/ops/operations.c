/* Chooses the dtype in which an operation works, and brings its operands to it. */
#include "kernels/compiler/ops/operations.h"

#include "kernels/compiler/ops/calls.h"
#include "kernels/compiler/ops/numbers.h"
#include "kernels/compiler/ops/tuples.h"

static bool is_too_wide(const struct value *value, enum dtype dtype) {
    return value->kind == VALUE_SCALAR && !scalar_fits(value->scalar, dtype);
}

static bool choose_dtype(struct context *context, enum function function,
                         const struct value *const *operands, enum dtype *dtype) {
    const struct function_facts *facts = &function_facts[function];
    enum dtype common;
    if (!values_promote(context, operands, facts->arity, &common))
        return false;
    for (int i = 0; i < facts->arity; i++) {
        if (facts->result == RESULT_BOOL && is_too_wide(operands[i], common))
            common = DTYPE_INT64;
    }
    return function_dtype(function, common, dtype, context->error);
}

const struct value *apply_function(struct context *context, enum function function,
                                   const struct value *const *operands) {
    enum dtype dtype;
    if (!choose_dtype(context, function, operands, &dtype))
        return NULL;
    const struct node *x = value_to_node(context, operands[0], dtype);
    if (function_facts[function].arity == 1)
        return value_of_node(context, node_unary(context->arena, function, x, context->error));
    const struct node *y = value_to_node(context, operands[1], dtype);
    return value_of_node(context, node_binary(context->arena, function, x, y, context->error));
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
    return value_of_node(
        context, node_binary(context->arena, FUNCTION_MULTIPLY, base, base, context->error));
}

static const struct value *positive(struct context *context, const struct value *value) {
    enum dtype dtype;
    if (!values_promote(context, &value, 1, &dtype))
        return NULL;
    if (dtype != DTYPE_BOOL)
        return value;
    if (value->kind == VALUE_SCALAR)
        return value_of_integer(context, value->scalar.integer);
    error_set(context->error, ERROR_INVALID, "a unary '+' does not take a bool operand");
    return NULL;
}

const struct value *apply_operator(struct context *context, const struct syntax *syntax,
                                   const struct value *const *operands) {
    const struct operation *operation = syntax->operation;
    if (!operation)
        return positive(context, operands[0]);
    enum function function = function_named(operation->function);
    if (function == FUNCTION_COUNT)
        return apply_call(context,
                          &(struct syntax){.kind = SYNTAX_CALL,
                                           .text = text_of(operation->function),
                                           .child_count = 2,
                                           .children = syntax->children},
                          operands);
    const struct value *first = operands[0], *last = operands[syntax->child_count - 1];
    const struct value *x = operation->swaps ? last : first, *y = operation->swaps ? first : last;
    if (x->kind == VALUE_SCALAR && y->kind == VALUE_SCALAR) {
        struct scalar result;
        if (!numbers_operate(function, x->scalar, y->scalar, &result, context->error))
            return NULL;
        return value_of_scalar(context, result);
    }
    if (function == FUNCTION_ADD && x->kind == VALUE_TUPLE && y->kind == VALUE_TUPLE)
        return tuples_join(context, x, y);
    if (function == FUNCTION_MULTIPLY && x->kind == VALUE_TUPLE && value_is_integer(y))
        return tuple_repeat(context, x, y->scalar.integer);
    if (function == FUNCTION_MULTIPLY && y->kind == VALUE_TUPLE && value_is_integer(x))
        return tuple_repeat(context, y, x->scalar.integer);
    if (is_square(syntax))
        return square(context, operands);
    return apply_function(context, function, (const struct value *[]){x, y});
}

const struct value *apply_part(struct context *context, enum function function,
                               const struct value *value) {
    enum dtype dtype;
    if (!values_promote(context, &value, 1, &dtype))
        return NULL;
    bool is_complex = dtype_kind(dtype) == KIND_COMPLEX;
    if (value->kind == VALUE_ARRAY)
        return function == FUNCTION_CONJ && !is_complex ? value
                                                        : apply_function(context, function, &value);
    struct scalar number = value->scalar;
    if (function == FUNCTION_IMAG)
        number = (struct scalar){number.kind, .real = is_complex ? number.imaginary : 0};
    if (number.kind == KIND_BOOL)
        number.kind = KIND_INTEGER;
    else if (is_complex && function == FUNCTION_CONJ)
        number.imaginary = -number.imaginary;
    else if (is_complex)
        number = (struct scalar){KIND_REAL, .real = number.real};
    return value_of_scalar(context, number);
}
