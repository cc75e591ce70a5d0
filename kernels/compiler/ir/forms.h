/* Coordinates and positions as linear forms: a constant, plus multiples of variables, of the
 * iteration's coordinates and of int64 drafts. A view changes forms alone, and so costs no
 * instruction. The arithmetic wraps, as OP_AFFINE's does. */
#pragma once

#include "kernels/compiler/ir/drafts.h"

struct term {
    int variable; /* a draft's serial, or less MAX_RANK an axis or a variable's negative */
    struct draft *draft;
    int64_t factor; /* never 0 */
};

struct form {
    int64_t constant;
    int count;
    struct term terms[]; /* by rising variable */
};

extern const struct form zero_form;

const struct form *form_of_axis(struct builder *builder, int axis);
const struct form *form_of_draft(struct builder *builder, struct draft *draft);
/* a + factor * b */
const struct form *form_add(struct builder *builder, const struct form *a, int64_t factor,
                            const struct form *b);
/* map.start + map.variable + map.step * form */
const struct form *form_map(struct builder *builder, struct axis_map map, const struct form *form);
/* The form's value, as instructions. */
struct draft *form_emit(struct builder *builder, const struct form *form);
