/* Types what a request asks for: an expression to read, an assignment or a scatter. */
#include "kernels/compiler/ops/evaluate.h"
#include "kernels/compiler/ops/operations.h"
#include "kernels/compiler/ops/reductions.h"
#include "kernels/compiler/ops/searches.h"
#include "kernels/compiler/ops/subscript.h"

const struct node *type_expression(struct typing *typing, const struct syntax *expression,
                                   struct error *error) {
    struct context context = {typing, typing->arena, error};
    return value_to_array(&context, evaluate(&context, expression));
}

static bool check_writable(struct context *context, const struct value *target) {
    if (target->kind == VALUE_ARRAY && node_buffer(target->node))
        return true;
    const struct node *cause = target->kind == VALUE_ARRAY ? target->node : NULL;
    while (cause && cause->kind != NODE_GATHER)
        cause = cause->operand[0];
    return FAIL(context->error, ERROR_INVALID, "cannot write to this: %s",
                cause ? "index arrays must be in a target's last subscript, as in a.real[i]"
                      : "it is not a view of an array");
}

/* Index arrays in the last subscript are kept as keys, where a read would gather. */
static bool select_target(struct context *context, const struct syntax *target,
                          struct selection *selection) {
    static const struct value everything = {.kind = VALUE_ELLIPSIS};
    bool has_subscript = target->kind == SYNTAX_SUBSCRIPT;
    const struct value *object = evaluate(context, has_subscript ? target->children : target);
    if (!object)
        return false;
    const struct value *index =
        has_subscript ? evaluate_index(context, target->last_child) : &everything;
    if (!index)
        return false;
    if (check_writable(context, object) && select_elements(context, object->node, index, selection))
        return true;
    error_locate(context->error, target->location);
    return false;
}

static const struct node *cast_for_write(struct context *context, const struct value *value,
                                         enum dtype dtype) {
    if (value && value->kind == VALUE_SCALAR && value->scalar.kind <= dtype_kind(dtype))
        return value_to_node(context, value, dtype);
    return node_cast_for_write(context->arena, value_to_array(context, value), dtype,
                               context->error);
}

/* A value that replaces elements of `target`. */
static const struct node *cast_to_replace(struct context *context, const struct value *value,
                                          const struct node *target) {
    if (!node_is_half(target))
        return cast_for_write(context, value, target->dtype);
    const struct node *node = value_to_array(context, value);
    if (node && dtype_kind(node->dtype) <= dtype_kind(target->dtype))
        node = node_ready_for_half(context->arena, node, context->error);
    return node_cast_for_write(context->arena, node, target->dtype, context->error);
}

/* An int64 that is too large to lower an int32 target, or too small to raise it, must not wrap
 * round to one that does. */
static const struct value *saturate(struct context *context, enum scatter_op op,
                                    const struct value *values) {
    const struct value *operands[] = {
        values, value_of_integer(context, op == SCATTER_MIN ? INT32_MAX : INT32_MIN)};
    enum function function = op == SCATTER_MIN ? FUNCTION_MINIMUM : FUNCTION_MAXIMUM;
    return operands[1] ? apply_function(context, function, operands) : NULL;
}

static const struct node *cast_updates(struct context *context, enum scatter_op op,
                                       const struct value *values, enum dtype dtype) {
    if ((op == SCATTER_SUB && dtype == DTYPE_BOOL) ||
        (op == SCATTER_DIV && dtype_kind(dtype) < KIND_REAL)) {
        error_set(context->error, ERROR_INVALID, "scatter %s needs a %s target, not %s",
                  scatter_op_names[op], op == SCATTER_DIV ? "floating" : "numeric",
                  dtype_names[dtype]);
        return NULL;
    }
    if ((op == SCATTER_MIN || op == SCATTER_MAX) && dtype == DTYPE_INT32 &&
        values->kind == VALUE_ARRAY && values->node->dtype == DTYPE_INT64)
        values = saturate(context, op, values);
    const struct node *updates = cast_for_write(context, values, dtype);
    if (op != SCATTER_SUB)
        return updates;
    return node_unary(context->arena, FUNCTION_NEGATIVE, updates, context->error);
}

static bool make_scatter(struct context *context, enum scatter_op op,
                         const struct selection *selection, const struct value *values,
                         struct scatter_nodes *scatter) {
    struct arena *arena = context->arena;
    struct error *error = context->error;
    const struct node *keys =
        selection->keys ? selection->keys : node_zeros(arena, DTYPE_INT64, &no_axes, error);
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
    updates = node_broadcast(arena, updates, &as_written, error);

    int fastest = as_written.rank - 1;
    while (fastest >= 0 && as_written.extent[fastest] <= 1)
        fastest--;
    *scatter = (struct scatter_nodes){
        .op = op == SCATTER_SUB ? SCATTER_ADD : op,
        .keys = keys,
        .values = node_rotate(arena, updates, place, moved, error),
        .target = selection->source,
        .key_rank = selection->key_rank,
        .may_refuse = selection->may_refuse,
        .may_drop = selection->may_drop,
        .row_is_fastest = fastest >= moved || (fastest >= 0 && fastest < place),
    };
    return scatter->values != NULL;
}

bool type_scatter(struct typing *typing, enum scatter_op op, const struct syntax *target,
                  const struct syntax *values, struct scatter_nodes *scatter, struct error *error) {
    struct context context = {typing, typing->arena, error};
    struct selection selection;
    if (!select_target(&context, target, &selection))
        return false;
    const struct value *updates = evaluate(&context, values);
    return updates && make_scatter(&context, op, &selection, updates, scatter);
}

static bool assign(struct context *context, const struct selection *selection,
                   const struct value *value, struct assignment *assignment) {
    if (!value)
        return false;
    if (selection->keys) {
        *assignment = (struct assignment){.kind = ASSIGN_SCATTER};
        return make_scatter(context, SCATTER_SET, selection, value, &assignment->scatter);
    }
    const struct node *target = selection->source;
    const struct node *cast = cast_to_replace(context, value, target);
    *assignment = (struct assignment){
        .kind = ASSIGN_VIEW,
        .target = target,
        .value = node_broadcast(context->arena, cast, target->shape, context->error),
    };
    return assignment->value != NULL;
}

bool type_write(struct typing *typing, const struct syntax *target, const struct node *value,
                struct assignment *assignment, struct error *error) {
    struct context context = {typing, typing->arena, error};
    struct selection selection;
    return value && select_target(&context, target, &selection) &&
           assign(&context, &selection, value_of_node(&context, value), assignment);
}

static const char *scatter_advice(enum function function) {
    return function == FUNCTION_SUBTRACT   ? "scatter sub, or scatter add"
           : function == FUNCTION_MULTIPLY ? "scatter mul"
           : function == FUNCTION_DIVIDE   ? "scatter div"
                                           : "scatter add";
}

/* The new value of the target of `+=` or its kin. */
static const struct value *augment(struct context *context, const struct syntax *statement,
                                   const struct selection *selection, const struct value *value) {
    if (selection->keys) {
        error_set(context->error, ERROR_INVALID,
                  "'%s=' through an index array would silently drop duplicates: use %s",
                  statement->operation->symbol,
                  scatter_advice(function_named(statement->operation->function)));
        return NULL;
    }
    const struct value *operands[] = {value_of_node(context, selection->source), value};
    const struct value *result = operands[0] ? apply_operator(context, statement, operands) : NULL;
    if (!result || shape_equal(result->node->shape, selection->source->shape))
        return result;
    error_set(context->error, ERROR_INVALID, "cannot broadcast shape %s to the target's shape %s",
              shape_format(result->node->shape).string,
              shape_format(selection->source->shape).string);
    return NULL;
}

const struct node *type_count(struct typing *typing, const struct syntax *statement, int64_t *most,
                              struct error *error) {
    struct context context = {typing, typing->arena, error};
    const struct node *mask = nonzero_mask(&context, statement->last_child);
    *most = mask ? shape_size(mask->shape) : 0;
    return node_total(&context, node_cast(typing->arena, mask, DTYPE_INT64, error));
}

static bool unpack(struct context *context, const struct syntax *statement,
                   const struct value *value, struct assignment *assignment) {
    const struct syntax *names = statement->children;
    if (statement->operation || !statement_needs_count(statement) || value->kind != VALUE_TUPLE)
        return FAIL(context->error, ERROR_INVALID,
                    "names with commas can only be given the result of nonzero, with '='");
    if (names->kind != SYNTAX_TUPLE || names->child_count != value->count)
        return FAIL(context->error, ERROR_INVALID,
                    "nonzero needs a name for each of %d axes, as in 'i, j = nonzero(a)' or "
                    "'i, = nonzero(v)'",
                    value->count);
    const struct value *const *item = value->items;
    for (const struct syntax *name = names->children; name; name = name->next) {
        *assignment = (struct assignment){ASSIGN_NAME, name->text, .value = (*item++)->node};
        if (name->next)
            assignment = assignment->next =
                ARENA_NEW(context->arena, struct assignment, context->error);
        if (!assignment)
            return false;
    }
    return true;
}

bool type_statement(struct typing *typing, const struct syntax *statement,
                    struct assignment *assignment, struct error *error) {
    struct context context = {typing, typing->arena, error};
    const struct syntax *target = statement->children;
    if (statement->kind != SYNTAX_ASSIGNMENT)
        return FAIL_AT(error, statement->location, ERROR_INVALID, "expected an assignment");
    bool is_counted = statement_needs_count(statement);
    const struct value *value = is_counted
                                    ? nonzero_places(&context, statement->last_child, typing->count)
                                    : evaluate(&context, statement->last_child);
    if (!value)
        return false;
    bool typed;
    if (target->kind == SYNTAX_TUPLE || (is_counted && value->kind == VALUE_TUPLE)) {
        typed = unpack(&context, statement, value, assignment);
    } else if (target->kind == SYNTAX_NAME && !statement->operation) {
        *assignment = (struct assignment){ASSIGN_NAME, target->text,
                                          .value = value_to_array(&context, value)};
        typed = assignment->value != NULL;
    } else {
        struct selection selection;
        if (!select_target(&context, target, &selection))
            return false;
        if (statement->operation)
            value = augment(&context, statement, &selection, value);
        typed = assign(&context, &selection, value, assignment);
    }
    if (!typed)
        error_locate(error, statement->location);
    return typed;
}
