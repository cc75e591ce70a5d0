/* Follows a node back to the request's arguments, on the host. */
#include "kernels/compiler/ops/known.h"

#include "kernels/compiler/operand.h"
#include "kernels/compiler/ops/numbers.h"

enum { MAX_KNOWN_WEIGHT = 64 };

static int64_t pinned(struct context *context, int variable) {
    return variable
               ? number_pin(context, context->executable->variables.items[variable].value).integer
               : 0;
}

static bool read_argument(struct context *context, int slot, int64_t place, int64_t *integer) {
    struct executable *executable = context->executable;
    struct variable element = {.detail = slot, .x = {KIND_INTEGER, .integer = place}};
    if (slot < 0 || slot >= context->name_count ||
        !operand_integer(&context->operands->of[slot], place, &element.value) ||
        !variables_add(&executable->variables, &executable->arena, element, &element.value,
                       context->error))
        return false;
    *integer = number_pin(context, element.value).integer;
    return true;
}

static bool operate(struct context *context, const struct node *node, int64_t place,
                    int64_t *integer) {
    struct scalar x = {.kind = KIND_INTEGER}, y = x, result;
    if (node->function < FUNCTION_ADD || node->function > FUNCTION_RIGHT_SHIFT ||
        node->function == FUNCTION_FMOD ||
        !node_known_integer(context, node->operand[0], place, &x.integer) ||
        (node->operand[1] && !node_known_integer(context, node->operand[1], place, &y.integer)) ||
        !numbers_operate((int)node->function, x, y, &result, context->error))
        return false;
    *integer = result.integer;
    return result.kind == KIND_INTEGER &&
           (node->dtype == DTYPE_INT64 || *integer == (int32_t)*integer);
}

bool node_known_integer(struct context *context, const struct node *node, int64_t place,
                        int64_t *integer) {
    if (dtype_kind(node->dtype) != KIND_INTEGER || node->shape->rank > 1 ||
        node->weight > MAX_KNOWN_WEIGHT)
        return false;
    place = shape_size(node->shape) == 1 ? 0 : place;
    switch (node->kind) {
    case NODE_ARRAY:
        return read_argument(context, node->array->access.buffer->slot, place, integer);
    case NODE_CONSTANT:
        pinned(context, (int)node->constant->variable);
        *integer = node->dtype == DTYPE_INT32 ? (int32_t)node->constant->words[0]
                                              : node->constant->words[0];
        return true;
    case NODE_CAST:
        return node->dtype == DTYPE_INT64 &&
               node_known_integer(context, node->operand[0], place, integer);
    case NODE_VIEW:
        if (node->operand[0]->shape->rank == 1)
            place = node->maps->start + pinned(context, node->maps->variable) +
                    node->maps->step * place;
        return node_known_integer(context, node->operand[0], place, integer);
    default:
        return node->kind == NODE_FUNCTION && operate(context, node, place, integer);
    }
}
