/* Makes the leaves of the typed tree, and answers what a tree reads and writes. */
#include <string.h>

#include "kernels/compiler/ir/stages.h"

enum { MAX_WEIGHT = 1 << 17 };

const struct shape no_axes = {0};

enum dtype node_dtype(const struct node *node) {
    return node->dtype;
}

enum dtype node_stored_dtype(const struct node *node) {
    while (node->kind == NODE_VIEW || node->kind == NODE_RESHAPE)
        node = node->operand[0];
    if (node->kind == NODE_FUNCTION && node->function == FUNCTION_AS_COMPLEX32)
        return DTYPE_COMPLEX32;
    if (node->kind == NODE_FUNCTION && node->function == FUNCTION_AS_BCOMPLEX32)
        return DTYPE_BCOMPLEX32;
    return node->dtype;
}

const struct shape *node_shape(const struct node *node) {
    return node->shape;
}

static void inherit(struct node *node, const struct node *operand) {
    node->weight += operand->weight;
    node->has_stages |= operand->has_stages;
}

const struct node *node_new(struct arena *arena, struct node node, struct error *error) {
    if (!node.shape)
        return NULL;
    node.weight = 1;
    node.has_stages = node.kind == NODE_STAGE;
    for (int i = 0; i < 3 && node.operand[i]; i++) {
        if (i != 1 || node.operand[1] != node.operand[0])
            inherit(&node, node.operand[i]);
    }
    for (int i = 0; node.kind == NODE_KEYS && i < node.index_count; i++)
        inherit(&node, node.indices[i].node);
    if (node.weight > MAX_WEIGHT) {
        error_set(error, ERROR_LIMIT,
                  "written out, this expression is past the limit of %d parts: split it into "
                  "statements",
                  MAX_WEIGHT);
        return NULL;
    }
    struct node *made = ARENA_NEW(arena, struct node, error);
    if (made)
        *made = node;
    return made;
}

const struct shape *shape_keep(struct arena *arena, const struct shape *shape,
                               struct error *error) {
    struct shape *kept = shape_check(shape, error) ? ARENA_NEW(arena, struct shape, error) : NULL;
    if (!kept)
        return NULL;
    kept->rank = shape->rank;
    memcpy(kept->extent, shape->extent, (size_t)shape->rank * sizeof *shape->extent);
    return kept;
}

bool rank_check(int rank, struct error *error) {
    return rank <= MAX_RANK ||
           FAIL(error, ERROR_LIMIT, "%d axes are past the limit of %d", rank, MAX_RANK);
}

const struct node *node_zeros(struct arena *arena, enum dtype dtype, const struct shape *shape,
                              struct error *error) {
    return node_new(arena, (struct node){NODE_CONSTANT, dtype, shape, .words = {0, 0}}, error);
}

static int64_t gap_between_parts(const struct description *description) {
    if (description->layout.kind == LAYOUT_PLANAR)
        return description_positions(description);
    return description->layout.kind == LAYOUT_TILED ? description->layout.tile : 1;
}

const struct node *node_array(struct arena *arena, const struct array *array, struct error *error) {
    const struct description *description = &array->description;
    int64_t *strides = arena_take(arena, MAX_RANK, sizeof *strides, error);
    if (!strides)
        return NULL;
    description_strides(description, strides);
    struct node node = {.kind = NODE_ARRAY,
                        .dtype = dtype_computed(description->dtype),
                        .shape = shape_keep(arena, &description->shape, error),
                        .access = {array->buffer, gap_between_parts(description),
                                   description->dtype, description->layout.kind, PART_WHOLE},
                        .strides = strides};
    return node_new(arena, node, error);
}

bool node_reads(const struct node *node, const struct buffer *buffer) {
    /* Chains grow on the left, so that side is the loop. */
    for (; node; node = node->operand[0]) {
        if (node->kind == NODE_ARRAY)
            return node->access.buffer == buffer;
        if (node->kind == NODE_STAGE)
            return node_reads(node->stage->result, buffer);
        for (int i = 0; node->kind == NODE_KEYS && i < node->index_count; i++) {
            if (node_reads(node->indices[i].node, buffer))
                return true;
        }
        if ((node->operand[1] != node->operand[0] && node_reads(node->operand[1], buffer)) ||
            node_reads(node->operand[2], buffer))
            return true;
    }
    return false;
}

static bool is_view(const struct node *node) {
    if (node->kind == NODE_FUNCTION)
        return node->function == FUNCTION_REAL || node->function == FUNCTION_IMAG;
    return node->kind == NODE_VIEW || node->kind == NODE_RESHAPE;
}

struct buffer *node_buffer(const struct node *target) {
    while (is_view(target))
        target = target->operand[0];
    if (target->kind == NODE_STAGE && target->stage->result)
        return node_buffer(target->stage->result);
    return target->kind == NODE_ARRAY ? target->access.buffer : NULL;
}

bool node_is_half(const struct node *target) {
    while (is_view(target))
        target = target->operand[0];
    return target->kind == NODE_ARRAY && dtype_is_half(target->access.dtype);
}
