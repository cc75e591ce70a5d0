/* What node.h answers by lowering a node: its program, its place, and where it meets memory. */
#include "kernels/compiler/ir/lowering.h"

bool program_build(struct arena *arena, const struct node *node, int outer_rank,
                   struct program *program, struct error *error) {
    struct builder builder = {.error = error};
    builder_iterate(&builder, node->shape, outer_rank);
    bool built = drafts_finish(&builder, lower_node(&builder, node), arena, program);
    arena_release(&builder.scratch);
    return built;
}

bool place_build(struct arena *arena, const struct node *target, int outer_rank,
                 struct place *place, struct error *error) {
    struct builder builder = {.error = error};
    builder_iterate(&builder, target->shape, outer_rank);
    struct draft *load = lower_node(&builder, target);
    bool built = load && drafts_finish(&builder, load->operand[0], arena, &place->position);
    if (built)
        place->access = load->access;
    arena_release(&builder.scratch);
    return built;
}

/* Equal positions are one draft, so an element reads only itself if every load from the target's
 * buffer has the target's own position. */
bool node_overlaps(const struct node *value, const struct node *target) {
    if (shape_size(target->shape) < 2 || !node_reads(value, node_buffer(target)))
        return false;
    struct error unknown; /* a failure counts as an overlap, which is always safe */
    struct builder builder = {.error = &unknown};
    builder_iterate(&builder, target->shape, 0);
    const struct draft *store = lower_node(&builder, target);
    bool overlaps = !store || !lower_node(&builder, value);
    for (const struct draft *draft = builder.latest; draft && !overlaps; draft = draft->earlier)
        overlaps = draft->opcode == OP_LOAD && draft->access.buffer == store->access.buffer &&
                   draft->operand[0] != store->operand[0];
    arena_release(&builder.scratch);
    return overlaps;
}

bool node_is_strided(const struct node *node, struct strided *strided) {
    if (!node_buffer(node) || shape_size(node->shape) == 0)
        return false;
    struct error unknown; /* a failure counts as not strided, which is always safe */
    struct builder builder = {.error = &unknown};
    builder_iterate(&builder, node->shape, 0);
    const struct draft *load = lower_node(&builder, node);
    bool is_strided = load && load->access.layout == LAYOUT_INTERLEAVED &&
                      load->access.part == PART_WHOLE && !dtype_is_half(load->access.dtype) &&
                      load->operand[0]->opcode == OP_AFFINE;
    if (is_strided) {
        const int64_t *word = load->operand[0]->words;
        *strided = (struct strided){.buffer = load->access.buffer, .first = *word++};
        for (int axis = 0; axis < node->shape->rank; axis++)
            strided->stride[axis] = node->shape->extent[axis] == 1 ? 0 : *word++;
    }
    arena_release(&builder.scratch);
    return is_strided;
}

bool node_is_plain(const struct node *node, struct buffer **buffer, size_t *offset) {
    struct strided strided;
    if (!node_is_strided(node, &strided))
        return false;
    int64_t stride = 1;
    for (int axis = node->shape->rank - 1; axis >= 0; stride *= node->shape->extent[axis--]) {
        if (node->shape->extent[axis] > 1 && strided.stride[axis] != stride)
            return false;
    }
    *buffer = strided.buffer;
    *offset = (size_t)strided.first * dtype_size(node->dtype);
    return true;
}
