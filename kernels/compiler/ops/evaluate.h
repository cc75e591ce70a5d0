/* From syntax to values. */
#pragma once

#include "kernels/compiler/ops/subscript.h"

/* An error carries the location of the text's syntax at fault. */
const struct value *evaluate(struct context *context, const struct syntax *syntax);
/* For a SYNTAX_OPERATOR, or a SYNTAX_ASSIGNMENT that has one. */
const struct value *evaluate_operator(struct context *context, const struct syntax *syntax,
                                      const struct value *const *operands);
/* Of any operation, with positional arguments. */
const struct value *evaluate_call(struct context *context, const char *name,
                                  const struct value *const *arguments, int count);
/* For an array's subscript, which may have masks and lists. */
bool evaluate_selection(struct context *context, const struct value *object,
                        const struct value *index, struct selection *selection);
