/* Lowers a graph from the inside out. Each stage is computed once, however many statements read it,
 * and neighbouring writes of one shape share a map. */
#include "kernels/compiler/passes/lower.h"

#include "kernels/compiler/ir/cost.h"

#include <math.h>

enum {
    MAX_FUSED_ELEMENTS = 1 << 20, /* beyond, a launch costs nothing beside the memory */
    MAX_FUSED_WEIGHT = 256,
    HOISTED_REPEATS = 4,
    MAX_HOISTED_WEIGHT = 1024, /* which bounds the time to decide */
    MAX_HOISTED_ELEMENTS = 1 << 24,
    LAUNCH_NANOSECONDS = 3000,
    MIN_HOISTED_WORK = 20000,
    LONG_NANOSECONDS = 100 * 1000 * 1000,
    COPIES_IN_LONG_WORK = 32,
};

static bool append(struct context *context, struct step step) {
    struct step *added = context_keep(context, 1, sizeof *added);
    if (!added)
        return false;
    *added = step;
    *context->last_step = added;
    context->last_step = &added->next;
    return true;
}

bool lower_held_writes(struct context *context) {
    int count = context->write_count;
    if (count == 0)
        return true;
    context->write_count = 0;
    const struct node *target = context->writes[count - 1].target;
    struct step map = {STEP_MAP, .count = shape_size(target->shape),
                       .values = program_of_writes(context, context->writes, count)};
    map.target = map.values ? place_build(context, target, target->shape->rank) : NULL;
    return map.target && append(context, map);
}

bool lower_step(struct context *context, struct step step) {
    return lower_held_writes(context) && append(context, step);
}

bool lower_rows_step(struct context *context, struct step step, const struct node *operand,
                     const struct node *target, const int *order, int outer_rank) {
    operand = node_transpose(context, operand, order);
    step.values = program_build(context, operand, outer_rank);
    step.target = step.values
                      ? place_build(context, node_transpose(context, target, order), outer_rank)
                      : NULL;
    if (!step.target)
        return false;
    step.count = shape_span(operand->shape, 0, outer_rank);
    if (!step.row_length)
        step.row_length = shape_span(operand->shape, outer_rank, operand->shape->rank);
    return lower_step(context, step);
}

/* A large write is not held, so that an error in building it is its own statement's. */
static bool lower_map(struct context *context, const struct node *target,
                      const struct node *value) {
    struct write *writes = context->writes;
    int count = context->write_count;
    if (!target || !value)
        return false;
    bool is_small =
        shape_size(target->shape) <= MAX_FUSED_ELEMENTS && value->weight <= MAX_FUSED_WEIGHT;
    bool joins =
        is_small && count > 0 && count < MAX_FUSED_WRITES && writes->target->shape == target->shape;
    if (joins)
        writes[count] = (struct write){target, value};
    if ((!joins || writes_overlap(writes, count + 1)) && !lower_held_writes(context))
        return false;
    writes[context->write_count++] = (struct write){target, value};
    return is_small || lower_held_writes(context);
}

/* C order then follows the target's memory. */
static bool lower_in_order(struct context *context, const struct node *target,
                           const struct node *value) {
    int order[MAX_RANK] = {0};
    if (!target)
        return false;
    /* Finding an element of a reshape may take divisions, which reshaping the target does not. */
    if (value->kind == NODE_RESHAPE && !value->stored &&
        shape_size(value->shape) > MAX_FUSED_ELEMENTS && node_is_plain(target)) {
        value = value->operand[0];
        target = node_reshape(context, target, value->shape);
    }
    if (!target)
        return false;
    node_memory_order(target, order);
    return lower_map(context, node_transpose(context, target, order),
                     node_transpose(context, value, order));
}

const struct node *lower_to_temporary(struct context *context, const struct node *node,
                                      const int *order) {
    const struct node *temporary = node_temporary(context, node->dtype, node->shape, order);
    return lower_in_order(context, temporary, node) ? temporary : NULL;
}

const struct node *lower_like(struct context *context, const struct node *node,
                              const struct node *model) {
    int order[MAX_RANK] = {0};
    node_memory_order(model, order);
    return lower_to_temporary(context, node, order);
}

bool lower_write(struct context *context, const struct node *target, const struct node *value) {
    if (target && value && writes_overlap(&(struct write){target, value}, 1))
        value = lower_like(context, value, target);
    return value && lower_in_order(context, target, value);
}

const struct node *lower_stage(struct context *context, const struct node *node,
                               const struct node *target) {
    const struct node *const *operands = node->stage->operands;
    int64_t size = shape_size(operands[0]->shape);
    for (int i = 0; i < 3 && operands[i]; i++) {
        if (!lower_stages(context, operands[i], shape_size(operands[i]->shape)))
            return NULL;
    }
    return context_visit(context, size, 1) ? node->stage->lower(context, node, target) : NULL;
}

/* The stage that computes the node, which may be views of one that nothing else reads; or NULL. */
static const struct node *as_stage(struct context *context, const struct node *node) {
    if (node->stored || !node->has_stages)
        return NULL;
    if (node->kind != NODE_VIEW && node->kind != NODE_ROLL)
        return node->kind == NODE_STAGE ? node : NULL;
    const struct node *under =
        node->operand[0]->readers == 1 ? as_stage(context, node->operand[0]) : NULL;
    return under && under->stage->absorb ? under->stage->absorb(context, under, node) : NULL;
}

/* Without that of smaller parts, which can be hoisted on their own. */
static double cost_at_size(const struct node *node, int64_t size) {
    if (!node || node->stored || shape_size(node->shape) < size)
        return 0;
    double cost = node->cost;
    for (int i = 0; i < 3 && node->operand[i]; i++) {
        if (i != 1 || node->operand[1] != node->operand[0])
            cost += cost_at_size(node->operand[i], size) - node->operand[i]->cost;
    }
    return cost;
}

/* A small part that reads the target would else have the whole result go through a temporary. A
 * view that only repeats its operand leaves it to that, which others may share. */
static bool is_worth_hoisting(const struct context *context, const struct node *node,
                              int64_t visits) {
    int64_t size = shape_size(node->shape);
    bool is_view = node->kind == NODE_VIEW || node->kind == NODE_RESHAPE;
    if (node->kind == NODE_KEYS || size == 0 || size > visits / HOISTED_REPEATS ||
        size > MAX_HOISTED_ELEMENTS || node->weight > MAX_HOISTED_WEIGHT ||
        (is_view && shape_size(node->operand[0]->shape) <= size))
        return false;
    if (context->written && node->reads & buffer_bit(context->written) &&
        node_reads(node, context->written))
        return true;
    double cost =
        node->cost >= COSTLY && !context->options.is_frugal ? cost_at_size(node, size) : 0;
    return cost >= COSTLY &&
           (double)(visits - size) * cost >
               fmax(MIN_HOISTED_WORK, LAUNCH_NANOSECONDS * context->options.traits->speed);
}

/* Its write may be held back, and must not then find the node stored; nor may those before it. Its
 * frame is large, and so is kept out of the recursion. */
__attribute__((noinline)) static const struct node *hoist(struct context *context,
                                                          struct node *node) {
    context->executable->has_optional_scratch = true;
    const struct node *unstored = ARENA_COPY(&context->arena, node, 1, context->error),
                      *stored = unstored ? lower_like(context, unstored, node) : NULL;
    bool is_met = false;
    node->stored = stored;
    for (int i = 0; stored && i < context->write_count; i++)
        is_met |= node_reads(context->writes[i].value, node_buffer(stored));
    node->stored = NULL;
    return !is_met || lower_held_writes(context) ? stored : NULL;
}

static bool may_have_stages(const struct context *context, const struct node *node) {
    return node->has_stages || node->cost >= COSTLY ||
           (context->written && node->reads & buffer_bit(context->written));
}

bool lower_stages(struct context *context, const struct node *node, int64_t visits) {
    for (; node && !node->stored && may_have_stages(context, node); node = node->operand[0]) {
        const struct node **stored = &((struct node *)node)->stored;
        const struct node *stage = as_stage(context, node);
        if (stage || is_worth_hoisting(context, node, visits)) {
            *stored = stage ? lower_stage(context, stage, NULL)
                      : lower_stages(context, node, shape_size(node->shape))
                          ? hoist(context, (struct node *)node)
                          : NULL;
            return *stored != NULL;
        }
        for (int i = 0; node->kind == NODE_KEYS && i < node->index_count; i++) {
            if (!lower_stages(context, node->indices[i]->node, visits))
                return false;
        }
        if ((node->operand[1] != node->operand[0] &&
             !lower_stages(context, node->operand[1], visits)) ||
            !lower_stages(context, node->operand[2], visits))
            return false;
    }
    return true;
}

static bool lower_stages_for(struct context *context, const struct node *value,
                             const struct node *target) {
    int64_t count = shape_size(target->shape);
    if (!lower_stages(context, value, count))
        return false;
    context->written =
        writes_overlap(&(struct write){target, value}, 1) ? node_buffer(target) : NULL;
    bool lowered = !context->written || lower_stages(context, value, count);
    context->written = NULL;
    return lowered;
}

/* A copy must cost little beside the work, unless that is very long. */
bool lower_wants_scratch(struct context *context, const struct node *target, double work) {
    double lengths = work / context->options.traits->speed / LONG_NANOSECONDS;
    bool wants = node_buffer(target)->resident && !context->options.is_frugal && lengths > 1 &&
                 (lengths > 10 || work > COPIES_IN_LONG_WORK * (double)shape_size(target->shape));
    context->executable->has_optional_scratch |= wants;
    return wants;
}

static double own_work(const struct node *node) {
    const struct node *most =
        node->kind == NODE_STAGE && !node->stored ? node->stage->operands[0] : node;
    return (double)shape_size(most->shape) * most->cost + (most == node ? 0 : node->stage->work);
}

/* The view of `place` that undoes one which only transposes, or adds or drops axes of length 1. */
static const struct node *undo_view(struct context *context, const struct node *view,
                                    const struct node *place) {
    const struct shape *shape = view->operand[0]->shape;
    struct axis_map back[MAX_RANK];
    for (int axis = 0; axis < view->shape->rank; axis++)
        back[axis] = (struct axis_map){NO_AXIS, .step = 1};
    for (int axis = 0; axis < shape->rank; axis++) {
        struct axis_map map = view->maps[axis];
        if (shape->extent[axis] == 1)
            continue;
        if (map.axis == NO_AXIS || map.variable || map.start != 0 || map.step != 1 ||
            view->shape->extent[map.axis] != shape->extent[axis] || back[map.axis].axis != NO_AXIS)
            return NULL;
        back[map.axis].axis = axis;
    }
    return shape_size(shape) == shape_size(view->shape) ? node_view(context, place, shape, back)
                                                        : NULL;
}

/* A stage that is only reshaped or transposed can write the target, if that is rearranged instead.
 */
__attribute__((noinline)) static void
expose_stage(struct context *context, const struct node **target, const struct node **value) {
    const struct node *place = *target, *node = *value;
    for (; place && node->has_stages && !node->stored; node = node->operand[0]) {
        if (node->kind == NODE_STAGE) {
            *target = place;
            *value = node;
            return;
        }
        if (node->kind == NODE_RESHAPE && node_is_in_c_order(place))
            place = node_reshape(context, place, node->operand[0]->shape);
        else
            place = node->kind == NODE_VIEW ? undo_view(context, node, place) : NULL;
    }
}

/* An operand of elementwise work that a stage which can absorb it computes, for it alone. */
static const struct node *find_producer(struct context *context, const struct node *node) {
    bool is_elementwise =
        node->kind == NODE_CAST || node->kind == NODE_FUNCTION || node->kind == NODE_SELECT;
    for (int i = 0; is_elementwise && !node->stored && node->weight <= MAX_FUSED_WEIGHT && i < 3 &&
                    node->operand[i];
         i++) {
        const struct node *operand = node->operand[i];
        if (!operand->has_stages || operand->readers != 1 || operand->shape != node->shape ||
            (i == 1 && operand == node->operand[0]))
            continue;
        const struct node *stage = as_stage(context, operand),
                          *found = stage ? (stage->stage->absorb ? operand : NULL)
                                         : find_producer(context, operand);
        if (found)
            return found;
    }
    return NULL;
}

/* Has a stage compute the value as it stores. Gives the result, or the value if none can. */
static const struct node *lower_as_epilogue(struct context *context, const struct node *value,
                                            const struct node *target) {
    struct node *producer = (struct node *)find_producer(context, value);
    const struct node *stage = producer ? as_stage(context, producer) : NULL;
    if (!stage || lower_wants_scratch(context, target, own_work(stage)))
        return value;
    if (!lower_stages(context, stage->stage->operands[0],
                      shape_size(stage->stage->operands[0]->shape)))
        return NULL;
    const struct node *whole = stage->stage->absorb(context, stage, value);
    if (!whole)
        return value;
    producer->stored = node_new(
        context, (struct node){NODE_INPUT, .dtype = producer->dtype, .shape = producer->shape});
    const struct node *result = producer->stored ? lower_stage(context, whole, target) : NULL;
    producer->stored = NULL;
    return result;
}

bool lower_assign(struct context *context, const struct node *target, const struct node *value) {
    int64_t count = target && value ? shape_size(target->shape) : 0;
    if (!target || !value || !context_visit(context, count, 1))
        return false;
    if (count == 0)
        return true;
    const struct node *stage = as_stage(context, value);
    value = stage ? stage : value;
    expose_stage(context, &target, &value);
    bool via_scratch = lower_wants_scratch(context, target, own_work(value));
    /* What went straight to a target is not remembered, since that may be written again. */
    if (value->kind == NODE_STAGE && !value->stored && !via_scratch)
        value = lower_stage(context, value, target);
    else if (!via_scratch && (stage = lower_as_epilogue(context, value, target)) != value)
        value = stage;
    else if (!lower_stages_for(context, value, target))
        return false;
    else if (via_scratch && !value->stored)
        value = lower_like(context, value, target);
    if (via_scratch && !lower_held_writes(context))
        return false;
    bool lowered = value && (value == target || lower_write(context, target, value));
    node_buffer(target)->version++;
    return lowered;
}

const struct node *stage_safe_target(const struct node *stage, const struct node *target) {
    for (int i = 0; target && i < 3; i++) {
        if (node_reads(stage->stage->operands[i], node_buffer(target)))
            return NULL;
    }
    return target;
}

static const struct node *lower_copy(struct context *context, const struct node *node,
                                     const struct node *target) {
    (void)target;
    return lower_to_temporary(context, node->stage->operands[0], NULL);
}

const struct node *node_copied(struct context *context, const struct node *node) {
    if (!node || shape_size(node->shape) == 0)
        return node;
    return node_stage(context, &(struct stage){lower_copy, .operands = {node}},
                      sizeof(struct stage), node->dtype, node->shape);
}

const struct node *node_unshared(struct context *context, const struct node *node) {
    return node->is_volatile ? node_copied(context, node) : node;
}
