/* Lowers a Fourier transform with as few passes as its source and target allow. The library reads
 * and writes them directly if their strides suit it. Otherwise the operand is computed into the
 * place where it is then transformed. The scale rides on that pass, or on the result's reader. */
#include <string.h>

#include "kernels/compiler/passes/lower.h"
#include "kernels/compiler/passes/stages.h"

/* A transform's axes. */
struct arrangement {
    const struct shape *shape;
    int order[MAX_RANK]; /* those of the batch, and then the transformed ones */
    int batch_rank;
    bool dense; /* the library takes no other strides than those of this order, packed */
};

static bool wants_dense(const struct task *task) {
    return task->engine->device->traits.dense_transforms;
}

static struct arrangement arrange(const struct task *task, const struct node *node, axis_set axes) {
    struct arrangement arrangement = {.shape = node->shape, .dense = wants_dense(task)};
    arrangement.batch_rank = order_with_axes_last(node, axes, arrangement.order);
    return arrangement;
}

static bool find_axis_strides(const struct arrangement *arrangement, const struct strided *memory,
                              struct transform_strides *strides) {
    int64_t faster = 1, span = 1;
    for (int i = arrangement->shape->rank - 1; i >= arrangement->batch_rank; i--) {
        int axis = arrangement->order[i];
        int64_t stride = memory->stride[axis];
        if (stride < span || stride % faster != 0)
            return false;
        strides->axis[i - arrangement->batch_rank] = faster = stride;
        span = stride * arrangement->shape->extent[axis];
    }
    strides->batch = span; /* stands if the batch is one transform */
    return true;
}

/* The batch's axes must merge into one. */
static bool find_batch_stride(const struct arrangement *arrangement, const struct strided *memory,
                              struct transform_strides *strides) {
    int64_t count = 1;
    for (int i = arrangement->batch_rank - 1; i >= 0; i--) {
        int axis = arrangement->order[i];
        if (arrangement->shape->extent[axis] == 1)
            continue;
        if (count == 1)
            strides->batch = memory->stride[axis];
        if (strides->batch < 1 || memory->stride[axis] != strides->batch * count)
            return false;
        count *= arrangement->shape->extent[axis];
    }
    return true;
}

static bool is_dense(const struct arrangement *arrangement, const struct strided *memory) {
    int64_t span = 1;
    for (int i = arrangement->shape->rank - 1; i >= 0; i--) {
        int axis = arrangement->order[i];
        if (arrangement->shape->extent[axis] > 1 && memory->stride[axis] != span)
            return false;
        span *= arrangement->shape->extent[axis];
    }
    return true;
}

/* One side of a transform, as the library would reach it. */
struct side {
    const struct buffer *buffer;
    size_t offset;
    struct transform_strides strides;
};

static bool suits(const struct arrangement *arrangement, const struct node *node,
                  struct side *side) {
    struct strided memory;
    if (!node_is_strided(node, &memory) || (arrangement->dense && !is_dense(arrangement, &memory)))
        return false;
    *side = (struct side){.buffer = memory.buffer,
                          .offset = (size_t)memory.first * dtype_size(node->dtype)};
    return find_axis_strides(arrangement, &memory, &side->strides) &&
           find_batch_stride(arrangement, &memory, &side->strides);
}

/* In the operand's own order if that keeps the batch's axes together, so that filling it is no
 * transposition. */
static const struct node *new_room(struct task *task, const struct node *node,
                                   struct error *error) {
    const struct stage *stage = node->stage;
    int order[MAX_RANK], stretches[2] = {0, 0}, last = -1;
    node_memory_order(stage->operand, order);
    for (int i = 0; i < node->shape->rank; i++) {
        int transformed = (stage->axes & axis_bit(order[i])) != 0;
        if (node->shape->extent[order[i]] > 1 && transformed != last)
            stretches[last = transformed]++;
    }
    if (wants_dense(task) || stretches[0] > 1 || stretches[1] > 1)
        order_with_axes_last(stage->operand, stage->axes, order);
    return stage_room(task, node, node->shape, order, error);
}

static bool add_step(struct task *task, const struct node *node,
                     const struct arrangement *arrangement, struct side source, struct side target,
                     struct error *error) {
    struct transform *transform = ARENA_NEW(task->arena, struct transform, error);
    if (!transform)
        return false;
    *transform = (struct transform){
        .layout = {node->dtype, .batch = 1, .source = source.strides, .target = target.strides},
        .inverse = node->stage->inverse,
        .source = source.buffer,
        .target = target.buffer,
        .source_offset = source.offset,
        .target_offset = target.offset,
    };
    struct transform_layout *layout = &transform->layout;
    for (int i = 0; i < node->shape->rank; i++) {
        int64_t extent = node->shape->extent[arrangement->order[i]];
        if (i < arrangement->batch_rank)
            layout->batch *= extent;
        else
            layout->length[layout->rank++] = extent;
    }
    struct step step = {STEP_TRANSFORM, .count = shape_size(node->shape), .transform = transform};
    return task_add(task, step, error);
}

static const struct node *scaled(struct task *task, const struct node *node,
                                 const struct node *scale, struct error *error) {
    return scale ? node_binary(task->arena, FUNCTION_MULTIPLY, node, scale, error) : node;
}

const struct node *lower_transform(struct task *task, const struct node *node,
                                   const struct node *target, struct error *error) {
    const struct stage *stage = node->stage;
    struct arrangement arrangement = arrange(task, target ? target : stage->operand, stage->axes);
    struct side from, to;
    if (!target || !suits(&arrangement, target, &to)) {
        target = new_room(task, node, error);
        if (!target)
            return NULL;
        arrangement = arrange(task, target, stage->axes);
        if (!suits(&arrangement, target, &to)) { /* it always does, given memory to find out */
            error_set_no_host_memory(error);
            return NULL;
        }
    }
    if (suits(&arrangement, stage->operand, &from) &&
        (from.buffer != to.buffer ||
         (from.offset == to.offset && memcmp(&from.strides, &to.strides, sizeof to.strides) == 0)))
        return add_step(task, node, &arrangement, from, to, error)
                   ? scaled(task, target, stage->scale, error)
                   : NULL;
    const struct node *operand = scaled(task, stage->operand, stage->scale, error);
    return operand && lower_write(task, target, operand, error) &&
                   add_step(task, node, &arrangement, to, to, error)
               ? target
               : NULL;
}
