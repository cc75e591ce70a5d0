/* Small pieces are chosen among as they are read. Others are each written to their part of the
 * result. */
#include "kernels/compiler/passes/concatenate.h"

#include "kernels/compiler/passes/lower.h"

enum { MAX_CHOSEN_ELEMENTS = 4096, MAX_CHOSEN_WEIGHT = 512, CHOICE_WEIGHT = 8 };

/* The stage's operand only stands for the work, and its option is the axis. */
static const struct node *lower(struct context *context, const struct node *node,
                                const struct node *target) {
    const struct stage *stage = node->stage;
    int axis = (int)stage->option;
    if (!target || node->reads & buffer_bit(node_buffer(target)))
        target = node_temporary(context, node->dtype, node->shape, NULL);
    for (int64_t i = 0, start = 0; target && i < stage->piece_count;
         start += stage->pieces[i++]->shape->extent[axis]) {
        const struct node *piece = stage->pieces[i],
                          *room = node_cropped(context, target, axis, start,
                                               piece->shape->extent[axis]);
        if (!room)
            return NULL;
        if (piece->kind == NODE_STAGE && !piece->stored && piece->readers == 1)
            piece = lower_stage(context, piece, room);
        if (!piece || (piece != room && !(lower_stages(context, piece, shape_size(piece->shape)) &&
                                          lower_write(context, room, piece))))
            return NULL;
    }
    return target;
}

static const struct node *written(struct context *context, const struct node *const *pieces,
                                  int count, int axis, const struct shape *shape, double work) {
    size_t bytes = (size_t)count * sizeof(struct node *);
    struct stage stage = {lower,
                          {node_zeros(context, pieces[0]->dtype, shape)},
                          .option = axis,
                          .pieces = context_intern(context, pieces, bytes, bytes),
                          .piece_count = count,
                          .work = work};
    for (int i = 0; i < count; i++)
        stage.work += (double)shape_size(pieces[i]->shape) * pieces[i]->cost;
    return stage.pieces ? node_stage(context, &stage, sizeof stage, pieces[0]->dtype, shape) : NULL;
}

/* Of pieces of length 1, which broadcast along the axis. */
static const struct node *chosen(struct context *context, const struct node *const *pieces,
                                 int count, int axis) {
    struct shape along = {.rank = pieces[0]->shape->rank - axis};
    for (int i = 0; i < along.rank; i++)
        along.extent[i] = i == 0 ? count : 1;
    const struct node *place = node_reshape(
                          context, node_range(context, count, (struct axis_map){.step = 1}),
                          &along),
                      *node = pieces[0];
    for (int i = 1; i < count; i++)
        node = node_select(context,
                           node_binary(context, FUNCTION_EQUAL, place, node_int64(context, i)),
                           pieces[i], node);
    return node;
}

/* How many of the first pieces become one. */
static int run_length(const struct node *const *pieces, int count, int axis) {
    int taken = 0;
    for (int64_t weight = 0; taken < count && pieces[taken]->shape->extent[axis] == 1; taken++) {
        weight += pieces[taken]->weight + CHOICE_WEIGHT;
        if (weight > MAX_CHOSEN_WEIGHT ||
            shape_size(pieces[taken]->shape) * (taken + 1) > MAX_CHOSEN_ELEMENTS)
            break;
    }
    return taken > 0 ? taken : 1;
}

const struct node *node_concatenate(struct context *context, const struct node **pieces, int count,
                                    int axis, double work) {
    struct shape shape = *pieces[0]->shape;
    enum dtype dtype = pieces[0]->dtype;
    int64_t length = 0;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        const struct shape *own = pieces[i]->shape;
        shape.extent[axis] = own->rank == shape.rank ? own->extent[axis] : 0;
        if (!shape_equal(own, &shape))
            return REFUSE(context, "shapes %s and %s cannot be joined along axis %d",
                          shape_format(pieces[0]->shape).string, shape_format(own).string, axis);
        length = lesser(length + own->extent[axis], MAX_ELEMENTS + 1);
    }
    shape.extent[axis] = length;
    if (!shape_check(&shape, context->error) || shape_size(&shape) == 0)
        return node_zeros(context, dtype, &shape);
    for (int i = 0, taken; i < count; i += taken) {
        taken = run_length(pieces + i, count - i, axis);
        if (pieces[i]->shape->extent[axis] == 0)
            continue;
        pieces[kept] = taken > 1 ? chosen(context, pieces + i, taken, axis) : pieces[i];
        if (!pieces[kept++])
            return NULL;
    }
    return kept == 1 ? pieces[0] : written(context, pieces, kept, axis, &shape, work);
}
