/* Finds what a call or a member names, and matches its arguments to the parameters. */
#pragma once

#include "kernels/compiler/ops/table.h"

struct call {
    struct op *op;
    int count;
    struct text names[MAX_PARAMETERS];
    const struct value **arguments; /* NULL where the default stands */
    const struct syntax *defaults[MAX_PARAMETERS];
};

/* `children` are the values of the syntax's children. Returns `call`, filled in. */
struct call *call_match(struct context *context, struct call *call, const struct syntax *syntax,
                        struct text name, const struct value *const *children);
