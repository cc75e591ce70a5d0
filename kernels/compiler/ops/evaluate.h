/* From syntax to values. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* An error carries the location of the text's syntax at fault. */
const struct value *evaluate(struct context *context, const struct syntax *syntax);
/* For a SYNTAX_OPERATOR, or a SYNTAX_ASSIGNMENT that has one. */
const struct value *evaluate_operator(struct context *context, const struct syntax *syntax,
                                      const struct value *const *operands);
