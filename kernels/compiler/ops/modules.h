/* `np.`, and the other prefixes. An array of the same name hides one. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* For a member whose object could not be read: that as a word, if it is a module's name. */
const struct value *module_instead(struct context *context, const struct syntax *member);
bool is_module(const struct value *value);
/* A constant, a dtype or another module. */
const struct value *module_attribute(struct context *context, struct text name);
/* The name that a module's function has in the table. No `start` on an error. */
struct text module_function(struct context *context, struct text module, struct text name);
