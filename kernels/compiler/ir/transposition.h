/* Finds the operands of a map that lie across it in memory, as a transposed one does. Going along
 * the map's own order would use one element of each cache line that it reads. */
#pragma once

#include <stdlib.h>

#include "kernels/compiler/ir/step.h"

enum {
    NO_TRANSPOSITION = -1,
    /* Smaller maps wait for latency alone, and share one kernel whatever their alignment. */
    MIN_VECTORISED_ELEMENTS = 1 << 16,
    /* A matrix of fewer elements is read whole before any of it leaves the cache. */
    MIN_TRANSPOSED_ELEMENTS = 1024,
};

/* Whether a map is large, stores at even distances, and has no gather, which would set its pace. */
static inline bool step_suits_vector_map(const struct step *step) {
    return step->count >= MIN_VECTORISED_ELEMENTS &&
           step->target->position.instruction_count == 1 && !program_has(step->values, OP_BOUND);
}

/* The map's elements, as a stack of matrices in C order. The operands run down their columns. */
struct transposition {
    int axis;
    int64_t height, width;
};

/* The constant and the strides of a load's position, or NULL if it has none or is no load. */
static inline const int64_t *load_affine(const struct program *program,
                                         const struct instruction *load) {
    if (load->opcode != OP_LOAD)
        return NULL;
    const struct instruction *position = &program->instructions[load->operand[0]];
    return position->opcode == OP_AFFINE ? program->words + position->word : NULL;
}

/* The axis on which the load's elements are nearest, unless it is the last or that stands still. */
static inline int transposed_axis(const struct program *program, const struct instruction *load) {
    const int64_t *affine = load_affine(program, load);
    if (!affine)
        return NO_TRANSPOSITION;
    const int64_t *stride = affine + 1;
    int last = program->rank - 1, nearest = last;
    for (int axis = 0; axis < last; axis++) {
        if (stride[axis] != 0 && llabs(stride[axis]) < llabs(stride[nearest]))
            nearest = axis;
    }
    return nearest == last ? NO_TRANSPOSITION : nearest;
}

/* That of the first such operand, if the step covers all of its program. */
static inline bool transposition_find(const struct program *program, int64_t count,
                                      struct transposition *transposition) {
    for (int i = 0; i < program->instruction_count; i++) {
        int axis = transposed_axis(program, &program->instructions[i]);
        if (axis == NO_TRANSPOSITION)
            continue;
        int64_t width = 1, all = 1;
        for (int k = 0; k < program->rank; k++) {
            all *= program->extent[k];
            width *= k > axis ? program->extent[k] : 1;
        }
        *transposition = (struct transposition){axis, program->extent[axis], width};
        if (all == count && transposition->height * width >= MIN_TRANSPOSED_ELEMENTS)
            return true;
    }
    return false;
}
