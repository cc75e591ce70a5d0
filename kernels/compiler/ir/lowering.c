/* Lowers a node by handing coordinates down the tree to its leaves. Views and gathers only change
 * the coordinates, so a whole expression is one program and nothing in between is stored.
 *
 * Every coordinate is within its axis, so no load is out of range. The exception is an axis of
 * extent 1, whose coordinate counts as 0 whatever it is: that is how operands broadcast.
 *
 * The recursion is as deep as a statement is long, so its frames hold no arrays. */
#include "kernels/compiler/ir/lowering.h"

#include "kernels/compiler/ir/forms.h"
#include "kernels/compiler/ir/node.h"

/* A form for each axis of a node. */
typedef const struct form *const *coordinates;

static struct draft *lower(struct builder *builder, const struct node *node, coordinates at);

static const struct form **new_coordinates(struct builder *builder, const struct node *node) {
    return builder_take(builder, (size_t)node->shape->rank, sizeof(struct form *));
}

static const struct form *coordinate(const struct node *node, coordinates at, int axis) {
    return axis == NO_AXIS || node->shape->extent[axis] == 1 ? &zero_form : at[axis];
}

static struct draft *lower_broadcast(struct builder *builder, const struct node *node,
                                     const struct node *operand, coordinates at) {
    return lower(builder, operand, at + (node->shape->rank - operand->shape->rank));
}

static struct draft *lower_array(struct builder *builder, const struct node *node, coordinates at) {
    const struct form *position = &zero_form;
    for (int axis = 0; axis < node->shape->rank; axis++)
        position =
            form_add(builder, position, node->array->strides[axis], coordinate(node, at, axis));
    return draft_load(builder, &node->array->access, form_emit(builder, position));
}

static struct draft *lower_elementwise(struct builder *builder, const struct node *node,
                                       coordinates at) {
    struct draft *x = lower_broadcast(builder, node, node->operand[0], at);
    if (node->kind == NODE_CAST)
        return draft_operation(builder, OP_CAST, node->dtype, x, NULL, NULL);
    struct draft *y = node->operand[1] == node->operand[0] ? x : NULL;
    if (!y && node->operand[1])
        y = lower_broadcast(builder, node, node->operand[1], at);
    if (node->kind == NODE_FUNCTION)
        return draft_function(builder, node->function, node->dtype, x, y);
    struct draft *z = lower_broadcast(builder, node, node->operand[2], at);
    return draft_operation(builder, OP_SELECT, node->dtype, x, y, z);
}

static struct draft *lower_keys(struct builder *builder, const struct node *keys, coordinates at) {
    struct draft *key = NULL;
    for (int i = 0; i < keys->index_count; i++) {
        const struct index *index = keys->indices[i];
        struct draft *value = lower_broadcast(builder, keys, index->node, at);
        key = draft_bound(builder, index, index->site, value, key);
    }
    return key;
}

static coordinates under_view(struct builder *builder, const struct node *view, coordinates at) {
    const struct form **inner = new_coordinates(builder, view->operand[0]);
    for (int axis = 0; inner && axis < view->operand[0]->shape->rank; axis++) {
        struct axis_map map = view->maps[axis];
        inner[axis] = form_map(builder, map, coordinate(view, at, map.axis));
    }
    return inner;
}

static coordinates under_roll(struct builder *builder, const struct node *roll, coordinates at) {
    const struct form **inner = new_coordinates(builder, roll);
    if (!inner)
        return NULL;
    int rolled = (int)roll->rolled_axis;
    struct draft *extent = draft_integer(builder, roll->shape->extent[rolled]);
    struct draft *own = form_emit(builder, at[rolled]);
    struct draft *moved = draft_function(builder, FUNCTION_ADD, DTYPE_INT64, own,
                                         lower(builder, roll->operand[1], at));
    struct draft *inside = draft_function(builder, FUNCTION_LESS, DTYPE_BOOL, moved, extent);
    struct draft *wrapped = draft_function(builder, FUNCTION_SUBTRACT, DTYPE_INT64, moved, extent);
    for (int axis = 0; axis < roll->shape->rank; axis++)
        inner[axis] = at[axis];
    inner[rolled] = form_of_draft(
        builder, draft_operation(builder, OP_SELECT, DTYPE_INT64, inside, moved, wrapped));
    return inner;
}

/* Splits a flat index over the axes from `first` to `end`. With q(k) the index divided by the
 * extents after axis k, that axis gets q(k) - extent(k) * q(k - 1). Where strides allow NumPy to
 * reshape without a copy, the quotients cancel in a position, and no division is left. */
static void unravel(struct builder *builder, const struct form *flat, const struct shape *shape,
                    int first, int end, const struct form **unravelled) {
    const struct form *before = &zero_form;
    struct draft *dividend = NULL;
    for (int axis = first; axis < end; axis++) {
        if (shape->extent[axis] == 1)
            continue;
        int64_t divisor = shape_span(shape, axis + 1, end);
        const struct form *quotient = flat;
        if (divisor > 1) {
            dividend = dividend ? dividend : form_emit(builder, flat);
            quotient =
                form_of_draft(builder, draft_function(builder, FUNCTION_FLOOR_DIVIDE, DTYPE_INT64,
                                                      dividend, draft_integer(builder, divisor)));
        }
        unravelled[axis] = form_add(builder, quotient, -shape->extent[axis], before);
        before = quotient;
    }
}

/* Works on the shortest runs of axes that have one size in both shapes. */
static coordinates under_reshape(struct builder *builder, const struct node *node, coordinates at) {
    const struct shape *shape = node->shape, *inner_shape = node->operand[0]->shape;
    const struct form **inner = new_coordinates(builder, node->operand[0]);
    for (int axis = 0, end = 0; inner && end < inner_shape->rank;) {
        int first = end;
        int64_t size = 1, inner_size = inner_shape->extent[end++];
        const struct form *flat = &zero_form;
        while (size != inner_size) {
            if (size > inner_size) {
                inner_size *= inner_shape->extent[end++];
                continue;
            }
            flat = form_add(builder, coordinate(node, at, axis), shape->extent[axis], flat);
            size *= shape->extent[axis++];
        }
        /* Otherwise forms would grow with each reshape of a chain. */
        if (flat && flat->count > MAX_RANK)
            flat = form_of_draft(builder, form_emit(builder, flat));
        unravel(builder, flat, inner_shape, first, end, inner);
    }
    return inner;
}

static struct draft *lower_gather(struct builder *builder, const struct node *node,
                                  coordinates at) {
    const struct node *source = node->operand[0], *keys = node->operand[1];
    const struct form **inner = new_coordinates(builder, source);
    if (!inner)
        return NULL;
    struct draft *kept = NULL;
    for (int i = 0; i < keys->index_count; i++) {
        const struct index *index = keys->indices[i];
        /* No step runs after an index check has refused. So the key can be trusted, and needs no
         * site, which would keep equal keys apart. */
        struct draft *key = lower_broadcast(builder, keys, index->node, at);
        if (!index->is_within)
            key = draft_bound(builder, index, 0, key, NULL);
        if (!index->is_within && index->bounds == BOUNDS_DROP) {
            struct draft *zero = draft_integer(builder, 0);
            struct draft *inside =
                draft_function(builder, FUNCTION_LESS_EQUAL, DTYPE_BOOL, zero, key);
            kept = kept ? draft_function(builder, FUNCTION_BITWISE_AND, DTYPE_BOOL, kept, inside)
                        : inside;
            key = draft_function(builder, FUNCTION_MAXIMUM, DTYPE_INT64, key, zero);
        }
        inner[i] = form_of_draft(builder, key);
    }
    for (int axis = (int)keys->index_count; axis < source->shape->rank; axis++)
        inner[axis] = at[axis - keys->index_count + keys->shape->rank];
    struct draft *element = lower(builder, source, inner);
    if (!kept)
        return element;
    static const struct constant zero = {{0, 0}, 0};
    return draft_operation(builder, OP_SELECT, node->dtype, kept, element,
                           draft_constant(builder, node->dtype, &zero));
}

static struct draft *lower(struct builder *builder, const struct node *node, coordinates at) {
    for (; at && !builder->failed; node = node->operand[0]) {
        if (node->stored)
            return lower(builder, node->stored, at);
        switch (node->kind) {
        case NODE_ARRAY:
            return lower_array(builder, node, at);
        case NODE_CONSTANT:
            return draft_constant(builder, node->dtype, node->constant);
        case NODE_INPUT:
            return draft_operation(builder, OP_INPUT, node->dtype, NULL, NULL, NULL);
        case NODE_RANGE:
            return form_emit(builder, form_map(builder, node->maps[0], coordinate(node, at, 0)));
        case NODE_STAGE: /* has been stored */
            return NULL;
        case NODE_CAST:
        case NODE_FUNCTION:
        case NODE_SELECT:
            return lower_elementwise(builder, node, at);
        case NODE_KEYS:
            return lower_keys(builder, node, at);
        case NODE_GATHER:
            return lower_gather(builder, node, at);
        case NODE_VIEW:
            at = under_view(builder, node, at);
            break;
        case NODE_ROLL:
            at = under_roll(builder, node, at);
            break;
        case NODE_RESHAPE:
            at = under_reshape(builder, node, at);
            break;
        }
    }
    return NULL;
}

void builder_iterate(struct builder *builder, const struct shape *shape, int outer_rank) {
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->extent[axis] == 1)
            continue;
        builder->extent[builder->rank++] = shape->extent[axis];
        builder->outer_rank += axis < outer_rank;
    }
}

struct draft *lower_node(struct builder *builder, const struct node *node) {
    const struct form **at = new_coordinates(builder, node);
    for (int axis = 0, iterated = 0; at && axis < node->shape->rank; axis++)
        at[axis] = node->shape->extent[axis] == 1 ? &zero_form : form_of_axis(builder, iterated++);
    return lower(builder, node, at);
}
