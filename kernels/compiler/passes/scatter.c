/* Builds a scatter's programs, and decides whether it works on a copy of its target. */
#include "kernels/compiler/passes/scatter.h"

#include "kernels/compiler/passes/checks.h"
#include "kernels/compiler/passes/lower.h"

enum {
    /* A copy in single precision is repaid up to this many elements for each update. */
    SPARSEST_WIDENING = 4,
    FREE_WIDENED_ELEMENTS = 1 << 16,
};

/* Half precision must be rounded once, which else only sorting all updates at once achieves. */
static bool wants_widening(struct context *context, const struct scatter_nodes *nodes,
                           const struct step *step) {
    const struct compile_options *options = &context->options;
    if (nodes->op == SCATTER_SET || !node_is_half(nodes->target) ||
        (options->is_frugal && !options->reproducible))
        return false;
    bool wants = options->traits->forces_strategy ||
                 (step->count * step->row_length > SMALL_ELEMENTS &&
                  step->updates.key_count <=
                      SPARSEST_WIDENING * step->count + FREE_WIDENED_ELEMENTS / step->row_length);
    context->executable->has_optional_scratch |= wants;
    return wants;
}

/* Updates land in no fixed order, so whatever reads the target is computed first. */
static bool add_updates(struct context *context, struct scatter_nodes nodes, struct step step) {
    int index_rank = nodes.keys->shape->rank;
    if (node_reads(nodes.keys, node_buffer(nodes.target))) {
        struct step check = {STEP_CHECK, .count = step.count,
                             .keys = program_build(context, nodes.keys, index_rank)};
        if (!check.keys || (step.updates.may_refuse && !lower_step(context, check)))
            return false;
        nodes.keys = lower_to_temporary(context, nodes.keys, NULL);
        step.updates.may_refuse = false;
        if (!lower_held_writes(context))
            return false;
    }
    if (node_reads(nodes.values, node_buffer(nodes.target)))
        nodes.values = lower_to_temporary(context, nodes.values, NULL);
    step.keys = program_build(context, nodes.keys, index_rank);
    step.values = step.keys ? program_build(context, nodes.values, index_rank) : NULL;
    step.target = step.values ? place_build(context, nodes.target, nodes.key_rank) : NULL;
    return step.target && lower_step(context, step);
}

static bool add_updates_to_copy(struct context *context, struct scatter_nodes nodes,
                                struct step step) {
    const struct node *target = nodes.target;
    int order[MAX_RANK];
    node_memory_order(target, order);
    nodes.target = lower_to_temporary(context, target, order);
    return nodes.target && add_updates(context, nodes, step) &&
           lower_write(context, target, nodes.target);
}

bool lower_scatter(struct context *context, struct scatter_nodes nodes) {
    const struct shape *shape = nodes.target->shape;
    struct step step = {STEP_SCATTER, .count = shape_size(nodes.keys->shape),
                        .row_length = shape_span(shape, nodes.key_rank, shape->rank),
                        .row_is_fastest = nodes.row_is_fastest,
                        .updates = {nodes.op, shape_span(shape, 0, nodes.key_rank),
                                    .reproducible = context->options.reproducible}};
    if (!context_visit(context, step.count, step.row_length))
        return false;
    if (step.count == 0 || shape_size(shape) == 0)
        return nodes.keys->kind != NODE_KEYS ||
               (checks_add(context, nodes.keys) && checks_lower(context));

    int64_t elements = step.count * step.row_length;
    if (!lower_stages(context, nodes.keys, step.count) ||
        !lower_stages(context, nodes.values, elements) ||
        !checks_delegate(context, nodes.keys, &step.updates.may_refuse, &step.updates.may_drop))
        return false;
    double work = (double)step.count * nodes.keys->cost + (double)elements * nodes.values->cost;
    bool is_dense = elements >= shape_size(shape) / SPARSEST_WIDENING;
    bool on_copy = wants_widening(context, &nodes, &step) ||
                   (is_dense && lower_wants_scratch(context, nodes.target, work));
    bool lowered = (on_copy ? add_updates_to_copy : add_updates)(context, nodes, step);
    node_buffer(nodes.target)->version++;
    return lowered;
}
