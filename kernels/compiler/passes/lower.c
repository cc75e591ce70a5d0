/* Lowers index checks and assignments. */
#include "kernels/compiler/passes/lower.h"

#include "kernels/compiler/passes/stages.h"

bool lower_check(struct task *task, const struct node *keys, struct error *error) {
    const struct shape *shape = node_shape(keys);
    int64_t count = shape_size(shape);
    if (count == 0)
        return true;
    struct program *program = ARENA_NEW(task->arena, struct program, error);
    return program && task_visit(task, count, 1, error) && lower_stages(task, keys, error) &&
           program_build(task->arena, keys, shape->rank, program, error) &&
           task_add(task, (struct step){.kind = STEP_CHECK, .count = count, .checked = program},
                    error);
}

bool lower_pending_checks(struct task *task, struct typing *typing, struct error *error) {
    for (; typing && typing->checks; typing->checks = typing->checks->next) {
        if (!lower_check(task, typing->checks->keys, error))
            return false;
    }
    return true;
}

static bool lower_map(struct task *task, const struct node *target, const struct node *value,
                      struct error *error) {
    int rank = node_shape(target)->rank;
    struct program *program = ARENA_NEW(task->arena, struct program, error);
    struct place *place = ARENA_NEW(task->arena, struct place, error);
    struct step map = {.kind = STEP_MAP,
                       .count = shape_size(node_shape(target)),
                       .map = {.value = program, .target = place}};
    return program && place && program_build(task->arena, value, rank, program, error) &&
           place_build(task->arena, target, rank, place, error) && task_add(task, map, error);
}

const struct node *lower_to_temporary(struct task *task, const struct node *node,
                                      struct error *error) {
    struct description plain = {.dtype = node_dtype(node), .shape = *node_shape(node)};
    struct array array;
    if (!task_temporary(task, &plain, &array, error))
        return NULL;
    const struct node *temporary = node_array(task->arena, &array, error);
    return temporary && lower_map(task, temporary, node, error) ? temporary : NULL;
}

bool lower_write(struct task *task, const struct node *target, const struct node *value,
                 struct error *error) {
    bool overlaps = node_overlaps(value, target);
    if (!nodes_follow_memory(task->arena, &target, &value, error))
        return false;
    if (!overlaps)
        return lower_map(task, target, value, error);
    const struct node *copy = lower_to_temporary(task, value, error);
    if (copy)
        task_return_temporary(task, node_buffer(copy));
    return copy && lower_map(task, target, copy, error);
}

bool lower_assign(struct task *task, struct typing *typing, const struct node *target,
                  const struct node *value, struct error *error) {
    int64_t count = shape_size(node_shape(target));
    if (!task_visit(task, count, 1, error) || !lower_pending_checks(task, typing, error))
        return false;
    if (count == 0)
        return true;
    plans_forget(&task->engine->plans, node_buffer(target));
    value = lower_stages_into(task, value, target, error);
    return value && (value == target || lower_write(task, target, value, error));
}
