/* Lowers a tree's stages from the inside out, and gives each one's temporary back once the last
 * stage that reads it is done. Reductions, scans and searches are one step each. */
#include "kernels/compiler/passes/stages.h"

#include "kernels/compiler/passes/lower.h"

struct description description_in_order(enum dtype dtype, const struct shape *shape,
                                        const int *order, int back[MAX_RANK]) {
    struct description description = {.dtype = dtype, .shape.rank = shape->rank};
    for (int i = 0; i < shape->rank; i++) {
        description.shape.extent[i] = shape->extent[order[i]];
        back[order[i]] = i;
    }
    return description;
}

const struct node *stage_room(struct task *task, const struct node *node, const struct shape *shape,
                              const int *order, struct error *error) {
    int back[MAX_RANK] = {0};
    struct description description = description_in_order(node->dtype, shape, order, back);
    struct array array;
    if (!task_temporary(task, &description, &array, error))
        return NULL;
    node->stage->temporary = array.buffer;
    return node_transpose(task->arena, node_array(task->arena, &array, error), back, error);
}

int order_with_axes_last(const struct node *node, axis_set axes, int order[MAX_RANK]) {
    int in_memory[MAX_RANK], rank = node->shape->rank;
    int others = rank - __builtin_popcountll(axes), early = 0, late = others;
    node_memory_order(node, in_memory);
    for (int i = 0; i < rank; i++)
        order[axes & axis_bit(in_memory[i]) ? late++ : early++] = in_memory[i];
    return others;
}

int fastest_axis(const struct node *node) {
    int in_memory[MAX_RANK], last = node->shape->rank - 1;
    node_memory_order(node, in_memory);
    while (node->shape->extent[in_memory[last]] == 1)
        last--;
    return in_memory[last];
}

bool stage_add_step(struct task *task, struct step step, const struct node *operand,
                    const struct node *target, const int *order, int outer_rank,
                    struct error *error) {
    struct arena *arena = task->arena;
    operand = node_transpose(arena, operand, order, error);
    target = node_transpose(arena, target, order, error);
    struct program *program = ARENA_NEW(arena, struct program, error);
    struct place *place = ARENA_NEW(arena, struct place, error);
    if (!operand || !target || !program || !place)
        return false;
    step.count = shape_span(operand->shape, 0, outer_rank);
    step.map.row_length = shape_span(operand->shape, outer_rank, operand->shape->rank);
    step.map.value = program;
    step.map.target = place;
    return program_build(arena, operand, outer_rank, program, error) &&
           place_build(arena, target, outer_rank, place, error) && task_add(task, step, error);
}

static const struct node *lower_rows(struct task *task, const struct node *node,
                                     const struct node *target, struct error *error) {
    const struct stage *stage = node->stage;
    const struct node *operand = stage->operand;
    bool reduces = stage->kind == STAGE_REDUCE;
    struct shape shape = shape_reduced(operand->shape, reduces ? stage->axes : 0, true);
    int in_memory[MAX_RANK], order[MAX_RANK];
    node_memory_order(operand, in_memory);
    int outer_rank = order_with_axes_last(operand, stage->axes, order);

    const struct node *room = target ? node_reshape(task->arena, target, &shape, error)
                                     : stage_room(task, node, &shape, in_memory, error);
    struct step step = {
        .kind = reduces ? STEP_REDUCE : STEP_SCAN,
        .map = {.op = stage->op, .row_is_fastest = stage->axes & axis_bit(fastest_axis(operand))}};
    if (!stage_add_step(task, step, operand, room, order, outer_rank, error))
        return NULL;
    return target ? target : node_reshape(task->arena, room, node->shape, error);
}

static const struct node *lower_search(struct task *task, const struct node *node,
                                       const struct node *target, struct error *error) {
    const struct stage *stage = node->stage;
    struct sorted_list *list = ARENA_NEW(task->arena, struct sorted_list, error);
    if (!list)
        return NULL;
    list->length = shape_size(stage->sorted->shape);
    list->after_equals = stage->after_equals;
    struct buffer *copy = NULL;
    if (!node_is_plain(stage->sorted, &list->buffer, &list->offset)) {
        const struct node *copied = task_visit(task, list->length, 1, error)
                                        ? lower_to_temporary(task, stage->sorted, error)
                                        : NULL;
        if (!copied)
            return NULL;
        list->buffer = copy = node_buffer(copied);
    }
    int order[MAX_RANK];
    node_memory_order(stage->operand, order);
    target = target ? target : stage_room(task, node, node->shape, order, error);
    task_return_temporary(task, copy);
    struct step step = {.kind = STEP_SEARCH, .map.list = list};
    return stage_add_step(task, step, stage->operand, target, order, node->shape->rank, error)
               ? target
               : NULL;
}

/* Its frame is large, and so is kept out of the recursion. */
__attribute__((noinline)) static const struct node *lower_alone(struct task *task,
                                                                const struct node *node,
                                                                const struct node *target,
                                                                struct error *error) {
    const struct stage *stage = node->stage;
    if (!task_visit(task, shape_size(stage->operand->shape), 1, error))
        return NULL;
    if (stage->kind == STAGE_TRANSFORM)
        return (suits_fourier_passes(task, node) ? lower_fourier_passes
                                                 : lower_transform)(task, node, target, error);
    if (target && (node_reads(stage->operand, node_buffer(target)) ||
                   node_reads(stage->sorted, node_buffer(target))))
        target = NULL;
    return (stage->kind == STAGE_SEARCH ? lower_search : lower_rows)(task, node, target, error);
}

struct lowering {
    struct task *task;
    struct error *error;
};

static bool lose_reader(const struct node *read, void *task) {
    if (--read->stage->readers == 0)
        task_return_temporary(task, read->stage->temporary);
    return true;
}

static stage_visitor lower_to_room;

static bool lower_stage(struct lowering *lowering, const struct node *node,
                        const struct node *target) {
    struct stage *stage = node->stage;
    if (stage->result)
        return true;
    if (!stage_visit_stages(stage, lower_to_room, lowering))
        return false;
    stage->result = lower_alone(lowering->task, node, target, lowering->error);
    return stage->result && stage_visit_stages(stage, lose_reader, lowering->task);
}

static bool lower_to_room(const struct node *node, void *lowering) {
    return lower_stage(lowering, node, NULL);
}

bool lower_stages(struct task *task, const struct node *node, struct error *error) {
    return node_visit_stages(node, lower_to_room, &(struct lowering){task, error});
}

const struct node *lower_stages_into(struct task *task, const struct node *value,
                                     const struct node *target, struct error *error) {
    if (value->kind != NODE_STAGE)
        return lower_stages(task, value, error) ? value : NULL;
    return lower_stage(&(struct lowering){task, error}, value, target) ? value->stage->result
                                                                       : NULL;
}
