/* Works out in which order to go through a node's axes, so as to go through memory in order. */
#include <stdlib.h>

#include "kernels/compiler/ir/node.h"

static int mapped_axis(const struct node *view, int axis) {
    for (int inner = 0; inner < view->operand[0]->shape->rank; inner++) {
        if (view->maps[inner].axis == axis)
            return inner;
    }
    return NO_AXIS;
}

static const struct node *largest_operand(const struct node *node) {
    const struct node *largest = node->operand[0];
    for (int i = 1; i < 3 && node->operand[i]; i++) {
        if (shape_size(node->operand[i]->shape) > shape_size(largest->shape))
            largest = node->operand[i];
    }
    return largest;
}

/* How far apart in memory a node's neighbours on an axis are. A reshape, a gather and what is
 * generated are taken to be in C order. */
static int64_t pitch(const struct node *node, int axis) {
    for (int64_t steps = 1; node && axis >= 0 && node->shape->extent[axis] > 1;) {
        node = node->stored ? node->stored : node;
        switch (node->kind) {
        case NODE_ARRAY:
            return steps * node->array->strides[axis];
        case NODE_STAGE:
            node = node->stored;
            break;
        case NODE_VIEW:
            axis = mapped_axis(node, axis);
            steps *= axis == NO_AXIS ? 0 : llabs(node->maps[axis].step);
            node = node->operand[0];
            break;
        case NODE_CAST:
        case NODE_FUNCTION:
        case NODE_SELECT:
        case NODE_ROLL:
            axis -= node->shape->rank;
            node = largest_operand(node);
            axis += node->shape->rank;
            break;
        case NODE_GATHER:
            if (node->operand[1]->index_count > 1 ||
                node->operand[1]->indices[0]->node->kind != NODE_RANGE)
                return steps * shape_span(node->shape, axis + 1, node->shape->rank);
            node = node->operand[0]; /* it is padded, or sliced */
            break;
        default:
            return steps * shape_span(node->shape, axis + 1, node->shape->rank);
        }
    }
    return INT64_MAX; /* an axis that stays in one place is best taken slowly */
}

void node_memory_order(const struct node *node, int order[MAX_RANK]) {
    int64_t pitches[MAX_RANK];
    for (int axis = 0; axis < node->shape->rank; axis++) {
        pitches[axis] = pitch(node, axis);
        int place = axis;
        for (; place > 0 && pitches[order[place - 1]] < pitches[axis]; place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
}

int order_with_axes_last(const struct node *node, axis_set axes, int order[MAX_RANK]) {
    int in_memory[MAX_RANK], rank = node->shape->rank;
    int others = rank - __builtin_popcountll(axes), early = 0, late = others;
    node_memory_order(node, in_memory);
    for (int i = 0; i < rank; i++)
        order[axes & axis_bit(in_memory[i]) ? late++ : early++] = in_memory[i];
    return others;
}

bool node_is_in_c_order(const struct node *node) {
    int64_t slower = INT64_MAX;
    for (int axis = 0; axis < node->shape->rank; axis++) {
        if (node->shape->extent[axis] == 1)
            continue;
        if (pitch(node, axis) > slower)
            return false;
        slower = pitch(node, axis);
    }
    return true;
}

int fastest_axis(const struct node *node) {
    int in_memory[MAX_RANK] = {0}, last = node->shape->rank - 1;
    node_memory_order(node, in_memory);
    while (last > 0 && node->shape->extent[in_memory[last]] == 1)
        last--;
    return in_memory[last];
}

const struct node *node_temporary(struct context *context, enum dtype dtype,
                                  const struct shape *shape, const int *order) {
    struct array array = {{.dtype = dtype, .shape = *shape}, NULL};
    int back[MAX_RANK] = {0};
    for (int i = 0; i < shape->rank; i++) {
        array.description.shape.extent[i] = shape->extent[order ? order[i] : i];
        back[order ? order[i] : i] = i;
    }
    array.buffer = context_temporary(context, description_bytes(&array.description));
    return node_transpose(context, node_array(context, &array, ANY_INTEGER), back);
}
