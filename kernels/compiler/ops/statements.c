/* Assignments to names, to views and through index arrays, scatters, and deletions. */
#include "kernels/compiler/ops/statements.h"

#include "kernels/compiler/ops/evaluate.h"
#include "kernels/compiler/ops/scope.h"
#include "kernels/compiler/ops/subscript.h"
#include "kernels/compiler/passes/checks.h"
#include "kernels/compiler/passes/lower.h"
#include "kernels/compiler/passes/scatter.h"

static bool check_writable(struct context *context, const struct value *target) {
    const struct node *cause = target->kind == VALUE_ARRAY ? target->node : NULL;
    if (cause && node_access(cause))
        return true;
    while (cause && cause->kind != NODE_GATHER)
        cause = cause->operand[0];
    return FAIL(context->error, ERROR_INVALID, "cannot write to this: %s",
                cause ? "index arrays must be in a target's last subscript, as in a.real[i]"
                      : "it is not a view of an array");
}

/* Index arrays in the last subscript are kept as keys, where a read would gather. A value that is
 * the same all over a mask needs no keys: `*mask`, if asked for, then tells where the selection is
 * written. */
static bool select_target(struct context *context, const struct syntax *target,
                          struct selection *selection, const struct value *value,
                          const struct node **mask) {
    static const struct value everything = {.kind = VALUE_ELLIPSIS};
    bool has_subscript = target->kind == SYNTAX_SUBSCRIPT;
    const struct value *object = evaluate(context, has_subscript ? target->children : target);
    const struct value *index =
        object && has_subscript ? evaluate(context, target->last_child) : &everything;
    if (!object || !index)
        return false;
    const struct value *lone =
        mask ? evaluate_call(context, "_lone_mask", (const struct value *[]){object, index}, 2)
             : &everything;
    if (lone && lone->kind == VALUE_ARRAY &&
        (value->kind == VALUE_SCALAR ||
         (value->kind == VALUE_ARRAY &&
          value->node->shape->rank <= object->node->shape->rank - index->node->shape->rank))) {
        *mask = lone->node;
        index = &everything;
    }
    if (lone && check_writable(context, object) &&
        evaluate_selection(context, object, index, selection))
        return true;
    error_locate(context->error, target->location);
    return false;
}

static const struct node *cast_for_write(struct context *context, const struct value *value,
                                         enum dtype dtype) {
    if (value && value->kind == VALUE_SCALAR && value->scalar.kind <= dtype_kind(dtype))
        return value_to_node(context, value, dtype);
    return node_cast_for_write(context, value_to_array(context, value), dtype);
}

/* A value that replaces elements of `target`. */
static const struct node *cast_to_replace(struct context *context, const struct value *value,
                                          const struct node *target) {
    if (!node_is_half(target))
        return cast_for_write(context, value, target->dtype);
    const struct node *node = value_to_array(context, value);
    if (node && dtype_kind(node->dtype) <= dtype_kind(target->dtype))
        node = node_ready_for_half(context, node);
    return node_cast_for_write(context, node, target->dtype);
}

static const struct node *cast_updates(struct context *context, enum scatter_op op,
                                       const struct value *values, enum dtype dtype) {
    if ((op == SCATTER_SUB && dtype == DTYPE_BOOL) ||
        (op == SCATTER_DIV && dtype_kind(dtype) < KIND_REAL))
        return REFUSE(context, "scatter %s needs a %s target, not %s", scatter_op_names[op],
                      op == SCATTER_DIV ? "floating" : "numeric", dtype_names[dtype]);
    /* An int64 that is too large to lower an int32 target, or too small to raise it, must not wrap
     * round to one that does. */
    if ((op == SCATTER_MIN || op == SCATTER_MAX) && dtype == DTYPE_INT32 &&
        values->kind == VALUE_ARRAY && values->node->dtype == DTYPE_INT64)
        values = value_of_node(
            context, node_binary(context, scatter_combiner(op), values->node,
                                 node_int64(context, op == SCATTER_MIN ? INT32_MAX : INT32_MIN)));
    const struct node *updates = cast_for_write(context, values, dtype);
    return op == SCATTER_SUB ? node_unary(context, FUNCTION_NEGATIVE, updates) : updates;
}

/* A target without index arrays is one update, whose row is all of the view. */
static bool scatter(struct context *context, enum scatter_op op, const struct selection *selection,
                    const struct value *values) {
    const struct node *keys =
        selection->keys ? selection->keys : node_zeros(context, DTYPE_INT64, &no_axes);
    const struct shape *shape = selection_shape(context, selection);
    if (!keys || !shape)
        return false;

    /* The values broadcast in NumPy's order of axes, and then have the keys' axes moved first. */
    int key_axes = keys->shape->rank, place = selection->keys_place, moved = key_axes + place;
    struct shape as_written = *shape;
    for (int axis = 0; axis < moved; axis++)
        as_written.extent[axis] = shape->extent[(axis + key_axes) % moved];
    const struct node *updates = op == SCATTER_SET
                                     ? cast_to_replace(context, values, selection->source)
                                     : cast_updates(context, op, values, selection->source->dtype);
    int fastest = as_written.rank - 1;
    while (fastest >= 0 && as_written.extent[fastest] <= 1)
        fastest--;
    struct scatter_nodes nodes = {
        .op = op == SCATTER_SUB ? SCATTER_ADD : op,
        .keys = keys,
        .values = node_rotate(context, node_broadcast(context, updates, &as_written), place, moved),
        .target = selection->source,
        .key_rank = selection->key_rank,
        .row_is_fastest = fastest >= moved || (fastest >= 0 && fastest < place),
    };
    return nodes.values && scope_expect_write(context, nodes.target) &&
           (op != SCATTER_SET || selection->keys ||
            scope_note_assignment(context, nodes.target, nodes.values)) &&
           lower_scatter(context, nodes);
}

static bool assign(struct context *context, const struct selection *selection,
                   const struct node *mask, const struct value *value) {
    if (!value)
        return false;
    if (selection->keys)
        return scatter(context, SCATTER_SET, selection, value);
    const struct node *target = selection->source;
    const struct node *node =
        node_broadcast(context, cast_to_replace(context, value, target), target->shape);
    node = mask ? node_select(context, mask, node, target) : node;
    return node && scope_expect_write(context, target) &&
           scope_note_assignment(context, target, node) && lower_assign(context, target, node);
}

/* The new value of the target of `+=` or its kin. */
static const struct value *augment(struct context *context, const struct syntax *statement,
                                   const struct selection *selection, const struct value *value) {
    enum function function = function_named(statement->operation->function);
    if (selection->keys && !selection->is_unique)
        return REFUSE(
            context,
            "'%s=' through an index array would silently drop duplicates: use %s.at(a[i], values)",
            statement->operation->symbol,
            function >= FUNCTION_SUBTRACT && function <= FUNCTION_DIVIDE
                ? statement->operation->function
                : "add");
    const struct value *operands[] = {value_of_node(context, selection_gather(context, selection)),
                                      value};
    const struct value *result =
        operands[0] ? evaluate_operator(context, statement, operands) : NULL;
    if (!result || shape_equal(result->node->shape, operands[0]->node->shape))
        return result;
    return REFUSE(context, "cannot broadcast shape %s to the target's shape %s",
                  shape_format(result->node->shape).string,
                  shape_format(operands[0]->node->shape).string);
}

/* All items are worked out before any name changes, so one that reads a name's array is copied. */
static bool unpack(struct context *context, const struct syntax *statement,
                   const struct value *tuple) {
    const struct syntax *names = statement->children, *name;
    if (statement->operation || tuple->kind != VALUE_TUPLE)
        return FAIL(
            context->error, ERROR_INVALID,
            "names with commas can only be given a tuple, such as the result of nonzero, with '='");
    if (names->kind != SYNTAX_TUPLE || names->child_count != tuple->count)
        return FAIL(context->error, ERROR_INVALID,
                    "this tuple needs a name for each of %d items, as in 'i, j = nonzero(a)' or "
                    "'i, = nonzero(v)'",
                    tuple->count);
    const struct value **items =
        context_take(context, (size_t)tuple->count, sizeof(struct value *));
    if (!items || !checks_lower(context))
        return false;
    for (int i = 0; i < tuple->count; i++) {
        const struct value *item = value_unlisted(context, tuple->items[i]);
        if (!item)
            return false;
        const struct node *node = item->kind == VALUE_ARRAY ? item->node : NULL;
        if (node && shape_size(node->shape) > 0 && !lower_stages(context, node, 0))
            return false;
        for (name = names->children; node && name && !scope_is_read_by(context, name, node);)
            name = name->next;
        items[i] =
            node && name && shape_size(node->shape) > 0
                ? value_of_node(context, node_cast(context, lower_to_temporary(context, node, NULL),
                                                   node_stored_dtype(node)))
                : item;
        if (!items[i])
            return false;
    }
    for (name = names->children; name; name = name->next) {
        if (!scope_assign(context, name, *items++))
            return false;
    }
    return true;
}

static bool compile_assignment(struct context *context, const struct syntax *statement) {
    const struct syntax *target = statement->children;
    const struct value *value = evaluate(context, statement->last_child),
                       *number = scope_number(context, target);
    bool is_name = target->kind == SYNTAX_NAME && (!statement->operation || number);
    struct selection selection;
    const struct node *mask = NULL;
    if (!value || (!is_name && target->kind != SYNTAX_TUPLE &&
                   !select_target(context, target, &selection, value, &mask)))
        return false;
    bool compiled;
    if (target->kind == SYNTAX_TUPLE || (is_name && value->kind == VALUE_TUPLE && !value->is_list))
        compiled = unpack(context, statement, value);
    else if (is_name)
        compiled = scope_assign(
            context, target,
            statement->operation
                ? evaluate_operator(context, statement, (const struct value *[]){number, value})
                : value);
    else
        compiled =
            assign(context, &selection, mask,
                   statement->operation ? augment(context, statement, &selection, value) : value);
    if (!compiled && context->error->kind == ERROR_INVALID)
        error_locate(context->error, statement->location);
    return compiled;
}

/* The statement of a whole request has no location. */
static bool compile_scatter(struct context *context, const struct syntax *statement) {
    struct selection selection;
    const struct value *values = select_target(context, statement->children, &selection, NULL, NULL)
                                     ? evaluate(context, statement->last_child)
                                     : NULL;
    values = values ? value_unlisted(context, values) : NULL;
    if (!values)
        return false;
    bool is_write = statement->last_child->kind == SYNTAX_NAME &&
                    statement->last_child->mention->name.length == 0;
    if (is_write ? assign(context, &selection, NULL, values)
                 : scatter(context, statement->op, &selection, values))
        return true;
    if (statement->location.column > 0)
        error_locate(context->error, statement->location);
    return false;
}

bool statement_compile(struct context *context, const struct syntax *statement) {
    if (statement->kind == SYNTAX_PROCEDURE)
        return evaluate(context, statement) != NULL;
    if (statement->kind != SYNTAX_DELETE)
        return (statement->kind == SYNTAX_SCATTER ? compile_scatter
                                                  : compile_assignment)(context, statement);
    for (const struct syntax *name = statement->children; name; name = name->next) {
        if (!scope_delete(context, name))
            return false;
    }
    return true;
}
