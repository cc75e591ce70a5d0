/* What each name means as a text goes on. A local name's value is stored only if it must be. */
#pragma once

#include "kernels/compiler/operand.h"
#include "kernels/compiler/ops/value.h"
#include "kernels/compiler/source.h"

bool scope_begin(struct context *context, const struct source *source,
                 const struct operands *operands);
const struct value *scope_read(struct context *context, const struct syntax *name);
/* NULL unless the text has given the name a number. */
const struct value *scope_number(const struct context *context, const struct syntax *name);
/* It may be wrong in saying so. */
bool scope_is_read_by(const struct context *context, const struct syntax *name,
                      const struct node *node);
bool scope_assign(struct context *context, const struct syntax *name, const struct value *value);
bool scope_delete(struct context *context, const struct syntax *name);
/* Comes before the steps that write a view of an array in place. */
bool scope_expect_write(struct context *context, const struct node *target);
/* Leaves the numbers and the local names to the executable that goes on with the text. */
bool scope_hand_over(struct context *context);

/* A grid remembers the eps that it was spread with. This takes that of the arrays which a node
 * reads if `eps` is 0, and refuses any other. */
bool scope_match_eps(struct context *context, const struct node *node, float *eps);

bool scope_set_eps(struct context *context, const struct node *target, float eps);

/* An array forgets its eps if all of it is replaced by a value that does not read it. */
bool scope_note_assignment(struct context *context, const struct node *target,
                           const struct node *value);
