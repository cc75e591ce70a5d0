/* Checks indices before anything trusts them: by reasoning where that will do, and else by a step.
 */
#pragma once

#include "kernels/compiler/ir/node.h"

/* Has the keys checked before the statement's other steps. */
bool checks_add(struct context *context, const struct node *keys);
/* Likewise refuses the request if any of the bools is true. The precondition is static. */
bool checks_forbid(struct context *context, const struct node *wrong,
                   const struct precondition *precondition);
bool checks_lower(struct context *context);
/* For keys that a step checks as it goes. Sets whether any can be refused, and dropped. */
bool checks_delegate(struct context *context, const struct node *keys, bool *may_refuse,
                     bool *may_drop);
