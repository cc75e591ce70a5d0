/* Walks an expression's syntax from the leaves up. The recursion is as deep as a statement is
 * long, so all that needs room on the stack happens once a node's children are done. */
#include "kernels/compiler/ops/evaluate.h"

#include "kernels/compiler/ops/calls.h"
#include "kernels/compiler/ops/operations.h"
#include "kernels/compiler/ops/subscript.h"
#include "kernels/compiler/ops/tuples.h"

static const struct value *look_up(struct context *context, const struct syntax *name) {
    struct binding binding = {0};
    struct error *error = context->error;
    if (!context->typing->lookup(context->typing->scope, name->text, &binding, error)) {
        if (error->kind != ERROR_NOT_FOUND || name->mention->written || !is_dtype_word(name->text))
            return NULL;
        *error = (struct error){ERROR_NONE, ""};
        return value_new(context, (struct value){VALUE_WORD, .word = name->text});
    }
    if (name->mention->written && !(binding.array && binding.writable)) {
        error_set(error, ERROR_INVALID, "cannot write to %s: it is not a resident array",
                  quote(name->text).string);
        return NULL;
    }
    if (!binding.array)
        return value_of_scalar(context, binding.scalar);
    return value_of_node(context, node_array(context->arena, binding.array, error));
}

static const struct value *subscript(struct context *context, const struct value *object,
                                     const struct value *index) {
    if (object->kind == VALUE_TUPLE)
        return tuple_subscript(context, object, index);
    struct selection selection;
    if (object->kind != VALUE_ARRAY) {
        value_expected(context, object, "an array or a tuple before the '['");
        return NULL;
    }
    if (!select_elements(context, object->node, index, &selection))
        return NULL;
    return value_of_node(context, selection_gather(context, &selection));
}

__attribute__((noinline)) static const struct value *
apply(struct context *context, const struct syntax *syntax, const struct value *const *children) {
    switch (syntax->kind) {
    case SYNTAX_NUMBER:
        return value_of_scalar(context, syntax->number);
    case SYNTAX_NAME:
        return look_up(context, syntax);
    case SYNTAX_STRING:
        return value_new(context, (struct value){VALUE_WORD, .word = syntax->text});
    case SYNTAX_NONE:
        return value_new(context, (struct value){.kind = VALUE_NONE});
    case SYNTAX_ELLIPSIS:
        return value_new(context, (struct value){.kind = VALUE_ELLIPSIS});
    case SYNTAX_LIST:
        error_set(context->error, ERROR_INVALID, "there are no lists");
        return NULL;
    case SYNTAX_TUPLE:
        return value_of_items(context, VALUE_TUPLE, children, syntax->child_count);
    case SYNTAX_SLICE:
        return value_of_items(context, VALUE_SLICE, children, syntax->child_count);
    case SYNTAX_SUBSCRIPT:
        return subscript(context, children[0], children[1]);
    case SYNTAX_ATTRIBUTE:
    case SYNTAX_METHOD:
        return apply_member(context, syntax, children);
    case SYNTAX_CALL:
        return apply_call(context, syntax, children);
    default:
        return apply_operator(context, syntax, children);
    }
}

const struct value *evaluate(struct context *context, const struct syntax *syntax) {
    const struct value **children = arena_take(context->arena, (size_t)syntax->child_count,
                                               sizeof(struct value *), context->error);
    if (!children)
        return NULL;
    int count = 0;
    for (const struct syntax *child = syntax->children; child; child = child->next) {
        bool is_index = syntax->kind == SYNTAX_SUBSCRIPT && count > 0;
        children[count] = (is_index ? evaluate_index : evaluate)(context, child);
        if (!children[count++])
            return NULL;
    }
    const struct value *value = apply(context, syntax, children);
    if (!value)
        error_locate(context->error, syntax->location);
    return value;
}

const struct value *evaluate_index(struct context *context, const struct syntax *syntax) {
    context->typing->index_depth++;
    const struct value *value = evaluate(context, syntax);
    context->typing->index_depth--;
    return value;
}
