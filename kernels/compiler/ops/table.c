/* Finds operations, and parses their texts. */
#include "kernels/compiler/ops/table.h"

const struct family families[] = {
    {"elementwise", elementwise_ops},
    {"generators", generator_ops},
    {"random", random_ops},
    {"shapes", shape_ops},
    {"joining", join_ops},
    {"indexing", index_ops},
    {"sorting", sort_ops},
    {"statistics", statistic_ops},
    {"reductions", reduction_ops},
    {"searches", search_ops},
    {"transforms", transform_ops},
    {"products", product_ops},
    {"dtypes", dtype_ops},
    {"nufft", nufft_ops},
    {"basics", basic_ops},
    {0},
};

bool op_is_public(const struct op *op) {
    return op->name[0] != '_' &&
           (op->definition || op->apply || op->function >= FIRST_CALLABLE_FUNCTION);
}

struct op *op_find(struct text name, bool is_member, bool in_definition) {
    for (const struct family *family = families; family->name; family++) {
        for (struct op *op = family->ops; op->name; op++) {
            if (op->name[0] == name.start[0] && op_fits(op, is_member) && text_is(name, op->name) &&
                (in_definition || op_is_public(op)))
                return op;
        }
    }
    return NULL;
}

static bool parse_once(const char *text, struct parsed *parsed, struct error *error) {
    static struct arena for_ever;
    return !text || parsed->count > 0 ||
           parse(&for_ever, text_of(text), GRAMMAR_DEFINITION, parsed, error);
}

bool op_parse(struct op *op, struct error *error) {
    return parse_once(op->parameters, &op->parsed_parameters, error) &&
           parse_once(op->definition, &op->parsed_definition, error);
}
