/* Makes the leaves of the typed graph, and answers what a node reads. */
#include "kernels/compiler/ir/node.h"

#include "kernels/compiler/ir/cost.h"
#include "proto/integers.h"

enum { MAX_WEIGHT = 1 << 17, MAX_DEPTH = 4 * MAX_OPERATIONS };

const struct shape no_axes = {0};

static void inherit(struct node *node, const struct node *operand) {
    node->depth = (int)greater(node->depth, operand->depth + 1);
    node->reads |= operand->reads;
    if (node->kind == NODE_STAGE)
        return;
    node->weight += operand->weight;
    node->cost += operand->cost;
    node->has_stages |= operand->has_stages;
    node->is_volatile |= operand->is_volatile;
}

/* Those of a stage and of keys too. NULL past the last. */
static const struct node *operand_of(const struct node *node, int i) {
    if (node->kind == NODE_KEYS)
        return i < node->index_count ? node->indices[i]->node : NULL;
    if (node->kind == NODE_STAGE && node->stage->pieces)
        return i < node->stage->piece_count ? node->stage->pieces[i] : NULL;
    return i == 3 ? NULL : node->kind == NODE_STAGE ? node->stage->operands[i] : node->operand[i];
}

/* Steps over the second operand of a square. */
static int after(const struct node *node, int i) {
    return i + 1 + (i == 0 && node->operand[1] && node->operand[1] == node->operand[0]);
}

const struct node *node_new(struct context *context, struct node node) {
    if (!node.shape)
        return NULL;
    node.weight = 1;
    node.has_stages = node.kind == NODE_STAGE;
    if (node.kind == NODE_FUNCTION)
        node.cost = function_cost(node.function, node.operand[0]->dtype);
    else if (node.kind != NODE_VIEW && node.kind != NODE_RESHAPE)
        node.cost = SIMPLE_COST;
    for (int i = 0; operand_of(&node, i); i = after(&node, i))
        inherit(&node, operand_of(&node, i));
    if (node.weight > MAX_WEIGHT || node.depth > MAX_DEPTH)
        return REFUSE_AS(
            context, ERROR_LIMIT,
            "written out, this expression is past the limit of %d parts, %d deep: split it "
            "into statements",
            MAX_WEIGHT, MAX_DEPTH);
    struct node *kept = context_intern(context, &node, offsetof(struct node, weight), sizeof node);
    for (int i = 0; kept && !kept->is_counted && operand_of(kept, i); i = after(kept, i))
        ((struct node *)operand_of(kept, i))->readers++;
    if (kept)
        kept->is_counted = true;
    return kept;
}

const struct shape *shape_keep(struct context *context, const struct shape *shape) {
    struct shape kept;
    if (!shape_check(shape, context->error))
        return NULL;
    if (shape->rank == 0)
        return &no_axes;
    memset(&kept, 0, sizeof kept);
    kept.rank = shape->rank;
    size_t bytes = (size_t)shape->rank * sizeof *shape->extent;
    memcpy(kept.extent, shape->extent, bytes);
    return context_intern(context, &kept, offsetof(struct shape, extent) + bytes, sizeof kept);
}

bool rank_check(int rank, struct error *error) {
    return rank <= MAX_RANK ||
           FAIL(error, ERROR_LIMIT, "%d axes are past the limit of %d", rank, MAX_RANK);
}

struct shape shape_reduced(const struct shape *shape, axis_set axes, bool keeps_axes) {
    struct shape reduced = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (keeps_axes || !(axes & axis_bit(axis)))
            reduced.extent[reduced.rank++] = axes & axis_bit(axis) ? 1 : shape->extent[axis];
    }
    return reduced;
}

static int64_t gap_between_parts(const struct description *description) {
    if (description->layout.kind == LAYOUT_PLANAR)
        return description_positions(description);
    return description->layout.kind == LAYOUT_TILED ? description->layout.tile : 1;
}

const struct node *node_array(struct context *context, const struct array *array,
                              struct interval interval) {
    const struct description *description = &array->description;
    if (!array->buffer)
        return NULL;
    struct stored_array stored = {{array->buffer, gap_between_parts(description),
                                   description->dtype, description->layout.kind, PART_WHOLE},
                                  array->buffer->version,
                                  .interval = array->buffer->exposed ? ANY_INTEGER : interval};
    description_strides(description, stored.strides);
    struct node node = {NODE_ARRAY,
                        dtype_computed(description->dtype),
                        shape_keep(context, &description->shape),
                        .array = context_intern(context, &stored, sizeof stored, sizeof stored),
                        .reads = buffer_bit(array->buffer),
                        .is_volatile = array->buffer->exposed};
    return node.array ? node_new(context, node) : NULL;
}

static const struct node *filled(struct context *context, struct scalar number, enum dtype dtype,
                                 const struct shape *shape) {
    struct constant constant = {.variable = number.variable};
    scalar_store(number, dtype, constant.words);
    struct node node = {NODE_CONSTANT, dtype, shape,
                        .constant =
                            context_intern(context, &constant, sizeof constant, sizeof constant)};
    return node.constant ? node_new(context, node) : NULL;
}

const struct node *node_constant(struct context *context, struct scalar number, enum dtype dtype) {
    return filled(context, number, dtype, &no_axes);
}

const struct node *node_int64(struct context *context, int64_t integer) {
    return node_constant(context, (struct scalar){KIND_INTEGER, .integer = integer}, DTYPE_INT64);
}

const struct node *node_zeros(struct context *context, enum dtype dtype,
                              const struct shape *shape) {
    return filled(context, (struct scalar){0}, dtype, shape ? shape_keep(context, shape) : NULL);
}

const struct node *node_range(struct context *context, int64_t count, struct axis_map map) {
    struct node node = {NODE_RANGE, DTYPE_INT64, shape_keep(context, &(struct shape){1, {count}}),
                        .maps = context_intern(context, &map, sizeof map, sizeof map)};
    return node.maps ? node_new(context, node) : NULL;
}

const struct node *node_stage(struct context *context, const struct stage *stage, size_t bytes,
                              enum dtype dtype, const struct shape *shape) {
    stage = stage->operands[0] ? context_intern(context, stage, bytes, bytes) : NULL;
    return stage ? node_new(context, (struct node){NODE_STAGE, dtype, shape_keep(context, shape),
                                                   .stage = stage})
                 : NULL;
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

bool node_reads(const struct node *node, const struct buffer *buffer) {
    while (node && node->stored)
        node = node->stored;
    if (!node || node->kind == NODE_STAGE)
        return false;
    for (int i = 0; operand_of(node, i); i = after(node, i)) {
        if (node_reads(operand_of(node, i), buffer))
            return true;
    }
    return node->kind == NODE_ARRAY && node->array->access.buffer == buffer;
}

static bool is_view(const struct node *node) {
    if (node->kind == NODE_FUNCTION)
        return node->function == FUNCTION_REAL || node->function == FUNCTION_IMAG;
    return node->kind == NODE_VIEW || node->kind == NODE_RESHAPE;
}

const struct access *node_access(const struct node *node) {
    while (is_view(node) || (node->has_stages && node->stored))
        node = node->has_stages && node->stored ? node->stored : node->operand[0];
    return node->kind == NODE_ARRAY ? &node->array->access : NULL;
}
