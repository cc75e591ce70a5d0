/* All operations, by family and by name. Only one thread may use them. */
#pragma once

#include "kernels/compiler/ops/op.h"

struct family {
    const char *name;
    struct op *ops;
};

/* Ends with a family that has no name. */
extern const struct family families[];

/* Whether a text may use it. */
bool op_is_public(const struct op *op);
/* A member is an attribute or a method. */
static inline bool op_fits(const struct op *op, bool is_member) {
    return is_member ? op->flags & (OP_METHOD | OP_ATTRIBUTE) : !(op->flags & OP_MEMBER_ONLY);
}
/* NULL if there is none. */
struct op *op_find(struct text name, bool is_member, bool in_definition);
bool op_parse(struct op *op, struct error *error);
