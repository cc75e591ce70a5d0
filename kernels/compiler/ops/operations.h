/* What operators and elementwise functions make of values. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* As NumPy's function of that name: Python numbers alone give an array too. */
const struct value *apply_function(struct context *context, enum function function,
                                   const struct value *const *operands);
/* For a SYNTAX_OPERATOR, or a SYNTAX_ASSIGNMENT that has one. */
const struct value *apply_operator(struct context *context, const struct syntax *syntax,
                                   const struct value *const *operands);
/* `.real`, `.imag` or `.conj()`, which keep a Python number one. */
const struct value *apply_part(struct context *context, enum function function,
                               const struct value *value);
