/* What is reached by name: functions, methods and attributes. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* `children` are the values of the syntax's children. */
const struct value *apply_call(struct context *context, const struct syntax *call,
                               const struct value *const *children);
/* For an attribute or a method. */
const struct value *apply_member(struct context *context, const struct syntax *member,
                                 const struct value *const *children);
