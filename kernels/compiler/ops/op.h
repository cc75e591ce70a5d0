/* An operation's descriptor. Each family of them is a file, whose table is a row of table.c's. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* Takes the arguments in the order of the parameters, with the defaults filled in. */
#define OP_FUNCTION(name) \
    static const struct value *name(struct context *context, const struct value *const *arguments)

enum { MAX_PARAMETERS = 10 };

enum op_flag {
    OP_METHOD = 1,      /* `a.name(…)` means `name(a, …)` */
    OP_MEMBER_ONLY = 2, /* it is no function */
    OP_ATTRIBUTE = 4,   /* `a.name` means `name(a)` */
    OP_ELEMENTWISE = 8, /* its operands broadcast, and each element depends on theirs alone */
    OP_STATEMENT = 16,  /* it writes its first argument, and has no value */
};

struct op {
    const char *name;       /* one that starts with `_` is for definitions alone */
    const char *parameters; /* as in Python; the default `...` tells that an argument is left out */
    unsigned flags;
    enum function function; /* if it has neither of the next two */
    /* A definition is `name = e; …; e`, with Python's conditionals, and comprehensions that give
     * tuples. */
    const char *definition;
    const struct value *(*apply)(struct context *context, const struct value *const *arguments);

    struct parsed parsed_parameters, parsed_definition; /* when first needed */
};

/* Each ends with an op that has no name. */
extern struct op dtype_ops[], index_ops[], join_ops[], random_ops[], sort_ops[], statistic_ops[];
extern struct op basic_ops[], elementwise_ops[], generator_ops[], reduction_ops[], search_ops[],
    shape_ops[], transform_ops[];
extern struct op nufft_ops[];
extern struct op product_ops[];
