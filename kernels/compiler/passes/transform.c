/* Lowers a Fourier transform with as few passes as its source and target allow. The library reads
 * and writes them directly if their strides suit it. Otherwise the operand is computed into the
 * place where it is then transformed. The scale rides on that pass, or on the result's reader. */
#include <string.h>

#include "kernels/compiler/passes/transforms.h"

/* A transform's axes. */
struct arrangement {
    int order[MAX_RANK]; /* those of the batch, and then the transformed ones */
    int batch_rank;
    bool dense; /* the library takes no other strides than those of this order, packed */
};

static struct arrangement arrange(struct context *context, const struct node *node, axis_set axes) {
    struct arrangement arrangement = {.dense = context->options.traits->dense_transforms};
    arrangement.batch_rank = order_with_axes_last(node, axes, arrangement.order);
    return arrangement;
}

static bool find_axis_strides(const struct arrangement *arrangement, const struct shape *shape,
                              const int64_t *memory, struct transform_strides *strides) {
    int64_t faster = 1, span = 1;
    for (int i = shape->rank - 1; i >= arrangement->batch_rank; i--) {
        int axis = arrangement->order[i];
        int64_t stride = memory[axis];
        if (arrangement->dense ? stride != span : stride < span || stride % faster != 0)
            return false;
        strides->axis[i - arrangement->batch_rank] = faster = stride;
        span = stride * shape->extent[axis];
    }
    strides->batch = span; /* stands if the batch is one transform */
    return true;
}

/* The batch's axes must merge into one. */
static bool find_batch_stride(const struct arrangement *arrangement, const struct shape *shape,
                              const int64_t *memory, struct transform_strides *strides) {
    int64_t count = 1;
    for (int i = arrangement->batch_rank - 1; i >= 0; i--) {
        int axis = arrangement->order[i];
        if (shape->extent[axis] == 1)
            continue;
        if (count == 1 && !arrangement->dense)
            strides->batch = memory[axis];
        if (strides->batch < 1 || memory[axis] != strides->batch * count)
            return false;
        count *= shape->extent[axis];
    }
    return true;
}

static bool suits(const struct arrangement *arrangement, const struct node *node,
                  struct transform_strides *strides) {
    int64_t memory[MAX_RANK];
    *strides = (struct transform_strides){0};
    return node_is_strided(node, memory) &&

           find_axis_strides(arrangement, node->shape, memory, strides) &&
           find_batch_stride(arrangement, node->shape, memory, strides);
}

/* In the operand's own order if that keeps the batch's axes together, so that filling it is no
 * transposition. */
static const struct node *new_room(struct context *context, const struct node *node) {
    const struct stage *stage = node->stage;
    int order[MAX_RANK], stretches[2] = {0, 0}, last = -1;
    node_memory_order(stage->operands[0], order);
    for (int i = 0; i < node->shape->rank; i++) {
        int transformed = (stage->axes & axis_bit(order[i])) != 0;
        if (node->shape->extent[order[i]] > 1 && transformed != last)
            stretches[last = transformed]++;
    }
    if (context->options.traits->dense_transforms || stretches[0] > 1 || stretches[1] > 1)
        order_with_axes_last(stage->operands[0], stage->axes, order);
    return node_temporary(context, node->dtype, node->shape, order);
}

static bool add_step(struct context *context, const struct node *node,
                     const struct arrangement *arrangement, const struct node *source,
                     const struct node *target) {
    enum transform_kind kind = source->dtype == target->dtype ? TRANSFORM_COMPLEX
                               : node->stage->option          ? TRANSFORM_TO_REAL
                                                              : TRANSFORM_FROM_REAL;
    const struct shape *whole = kind == TRANSFORM_FROM_REAL ? source->shape : target->shape;
    struct step step = {STEP_TRANSFORM,
                        .count = shape_size(whole),
                        .target = place_build(context, target, 0),
                        .operands = {place_build(context, source, 0)},
                        .inverse = node->stage->option,
                        .transform = {dtype_promote(node->dtype, DTYPE_COMPLEX64),
                                      .kind = (int16_t)kind, .batch = 1}};
    struct transform_layout *layout = &step.transform;
    if (!step.target || !step.operands[0])
        return false;
    if (!suits(arrangement, source, &layout->source) ||
        !suits(arrangement, target, &layout->target)) {
        error_set_no_host_memory(context->error); /* they always do, given memory to find out */
        return false;
    }
    for (int i = 0; i < whole->rank; i++) {
        int64_t extent = whole->extent[arrangement->order[i]];
        if (i < arrangement->batch_rank)
            layout->batch *= extent;
        else
            layout->length[layout->rank++] = extent;
    }
    return lower_step(context, step);
}

static const struct node *scaled(struct context *context, const struct node *node,
                                 const struct node *scale) {
    return scale ? node_binary(context, FUNCTION_MULTIPLY, node, scale) : node;
}

/* A real side must be aligned like a complex one, as a whole array is. */
static bool is_packed(const struct arrangement *dense, const struct node *node) {
    struct transform_strides strides;
    return (node->kind == NODE_ARRAY || dtype_kind(node->dtype) == KIND_COMPLEX) &&
           suits(dense, node, &strides);
}

static const struct node *lower_real(struct context *context, const struct node *node,
                                     const struct node *target) {
    const struct node *source = node->stage->operands[0], *scale = node->stage->operands[1];
    struct arrangement arrangement = arrange(context, source, node->stage->axes);
    bool inverse = node->stage->option;
    arrangement.dense = true;
    if (inverse || !is_packed(&arrangement, source))
        source = lower_to_temporary(context, inverse ? scaled(context, source, scale) : source,
                                    arrangement.order);
    if (!target || !is_packed(&arrangement, target) || node_reads(source, node_buffer(target)))
        target = node_temporary(context, node->dtype, node->shape, arrangement.order);
    return source && target && add_step(context, node, &arrangement, source, target)
               ? scaled(context, target, inverse ? NULL : scale)
               : NULL;
}

const struct node *lower_transform(struct context *context, const struct node *node,
                                   const struct node *target) {
    if (node->dtype != node->stage->operands[0]->dtype)
        return lower_real(context, node, target);
    const struct stage *stage = node->stage;
    struct arrangement arrangement =
        arrange(context, target ? target : stage->operands[0], stage->axes);
    const struct node *operand = stage->operands[0];
    struct transform_strides strides;
    if (!target || !suits(&arrangement, target, &strides)) {
        target = new_room(context, node);
        if (!target)
            return NULL;
        arrangement = arrange(context, target, stage->axes);
    }
    if (suits(&arrangement, operand, &strides) &&
        !writes_overlap(&(struct write){target, operand}, 1))
        return add_step(context, node, &arrangement, operand, target)
                   ? scaled(context, target, stage->operands[1])
                   : NULL;
    return lower_write(context, target, scaled(context, operand, stage->operands[1])) &&
                   add_step(context, node, &arrangement, target, target)
               ? target
               : NULL;
}
