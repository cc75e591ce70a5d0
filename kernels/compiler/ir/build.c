/* What node.h answers by lowering a node: its program, its place, and where it meets memory. */
#include "kernels/compiler/ir/lowering.h"

enum { MAX_PARTS = 1 << 22, BYTES_OF_A_PART = 256 };

/* Lowering meets a shared operand each time that it is read, which the text's length does not
 * bound. */
static bool count_parts(struct context *context, int parts) {
    context->parts += parts;
    return context->parts <= MAX_PARTS ||
           FAIL(context->error, ERROR_LIMIT,
                "written out, this text is past the limit of %d parts: split it into requests",
                MAX_PARTS);
}

/* A part with many axes is more work, as its scratch shows. */
static bool finish(struct context *context, struct builder *builder, struct draft *result,
                   struct program *program) {
    context->parts += (int)((builder->scratch.bytes - builder->scratch.left) / BYTES_OF_A_PART);
    bool built = program && drafts_finish(builder, result, &context->executable->arena, program);
    arena_release(&builder->scratch);
    return built;
}

const struct program *program_build(struct context *context, const struct node *node,
                                    int outer_rank) {
    struct builder builder = {.error = context->error};
    struct program *program = node && count_parts(context, node->weight)
                                  ? context_keep(context, 1, sizeof *program)
                                  : NULL;
    if (!program)
        return NULL;
    builder_iterate(&builder, node->shape, outer_rank);
    return finish(context, &builder, lower_node(&builder, node), program) ? program : NULL;
}

const struct place *place_build(struct context *context, const struct node *target,
                                int outer_rank) {
    struct builder builder = {.error = context->error};
    struct place *place = target ? context_keep(context, 1, sizeof *place) : NULL;
    if (!place)
        return NULL;
    builder_iterate(&builder, target->shape, outer_rank);
    struct draft *load = lower_node(&builder, target);
    if (load)
        place->access = load->access;
    return finish(context, &builder, load ? load->operand[0] : NULL, &place->position) ? place
                                                                                       : NULL;
}

/* Makes the first `stored` writes' stores. Returns the last value. */
static struct draft *lower_writes(struct builder *builder, const struct write *writes, int count,
                                  int stored) {
    struct draft *value = NULL;
    builder_iterate(builder, writes->target->shape, writes->target->shape->rank);
    for (int i = 0; i < count; i++) {
        value = lower_node(builder, writes[i].value);
        struct draft *target = i < stored ? lower_node(builder, writes[i].target) : NULL;
        if (target)
            draft_store(builder, &target->access, target->operand[0], value);
    }
    return builder->failed ? NULL : value;
}

const struct program *program_of_writes(struct context *context, const struct write *writes,
                                        int count) {
    struct builder builder = {.error = context->error};
    for (int i = 0; i < count; i++) {
        if (!count_parts(context, writes[i].value->weight))
            return NULL;
    }
    struct program *program = context_keep(context, 1, sizeof *program);
    struct draft *value = lower_writes(&builder, writes, count, count - 1);
    if (value && count > 1 &&
        value->serial < builder.stores[count - 2]->serial) /* the result comes last */
        value = draft_copy(&builder, value);
    return finish(context, &builder, value, program) ? program : NULL;
}

/* Equal positions are one draft. A failure counts as an overlap, which is always safe. */
bool writes_overlap(const struct write *writes, int count) {
    if (count == 1 && (shape_size(writes->target->shape) < 2 ||
                       !node_reads(writes->value, node_buffer(writes->target))))
        return false;
    struct error unknown;
    struct builder builder = {.error = &unknown};
    bool overlaps = !lower_writes(&builder, writes, count, count);
    for (const struct draft *draft = builder.latest; draft && !overlaps; draft = draft->earlier) {
        for (int i = 0; i < builder.store_count; i++) {
            const struct draft *store = builder.stores[i];
            overlaps |= draft->access.buffer == store->access.buffer &&
                        draft->operand[0] != store->operand[0];
            /* Of several, each store is made whole, and must be what a later load would give. */
            overlaps |= count > 1 &&
                        (store->operand[0]->opcode != OP_AFFINE ||
                         store->access.part != PART_WHOLE || dtype_is_half(store->access.dtype));
        }
    }
    arena_release(&builder.scratch);
    return overlaps;
}

/* A failure counts as not strided, which is always safe. */
bool node_is_strided(const struct node *node, int64_t strides[MAX_RANK]) {
    if (!node_access(node))
        return false;
    struct error unknown;
    struct builder builder = {.error = &unknown};
    builder_iterate(&builder, node->shape, 0);
    const struct draft *load = lower_node(&builder, node);
    bool is_strided = load && load->access.layout == LAYOUT_INTERLEAVED &&
                      load->access.part == PART_WHOLE && !dtype_is_half(load->access.dtype) &&
                      load->operand[0]->opcode == OP_AFFINE;
    for (int axis = 0, word = 1; is_strided && axis < node->shape->rank; axis++)
        strides[axis] = node->shape->extent[axis] == 1 ? 0 : load->operand[0]->words[word++];
    arena_release(&builder.scratch);
    return is_strided;
}

bool node_is_plain(const struct node *node) {
    int64_t strides[MAX_RANK] = {0}, stride = 1;
    if (!node_is_strided(node, strides))
        return false;
    for (int axis = node->shape->rank - 1; axis >= 0; stride *= node->shape->extent[axis--]) {
        if (node->shape->extent[axis] > 1 && strides[axis] != stride)
            return false;
    }
    return true;
}
