/* Makes the nodes of stages, and finds them in a tree. */
#include "kernels/compiler/ir/stages.h"

bool node_visit_stages(const struct node *node, stage_visitor *visit, void *context) {
    for (; node && node->has_stages; node = node->operand[0]) {
        if (node->kind == NODE_STAGE)
            return visit(node, context);
        for (int i = 0; node->kind == NODE_KEYS && i < node->index_count; i++) {
            if (!node_visit_stages(node->indices[i].node, visit, context))
                return false;
        }
        if ((node->operand[1] != node->operand[0] &&
             !node_visit_stages(node->operand[1], visit, context)) ||
            !node_visit_stages(node->operand[2], visit, context))
            return false;
    }
    return true;
}

bool stage_visit_stages(const struct stage *stage, stage_visitor *visit, void *context) {
    return node_visit_stages(stage->operand, visit, context) &&
           node_visit_stages(stage->sorted, visit, context);
}

static bool count_reader(const struct node *read, void *unused) {
    (void)unused;
    read->stage->readers++;
    return true;
}

const struct node *node_stage(struct arena *arena, struct stage stage, enum dtype dtype,
                              const struct shape *shape, struct error *error) {
    struct stage *kept = stage.operand ? ARENA_NEW(arena, struct stage, error) : NULL;
    if (!kept)
        return NULL;
    *kept = stage;
    stage_visit_stages(kept, count_reader, NULL);
    struct node node = {NODE_STAGE, dtype, shape_keep(arena, shape, error), .stage = kept};
    return node_new(arena, node, error);
}

struct shape shape_reduced(const struct shape *shape, axis_set axes, bool keeps_axes) {
    struct shape reduced = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (keeps_axes || !(axes & axis_bit(axis)))
            reduced.extent[reduced.rank++] = axes & axis_bit(axis) ? 1 : shape->extent[axis];
    }
    return reduced;
}
