/* Works out the least and the greatest that an integer expression can be, whatever the data and the
 * arguments. An index that is known to be within its axis needs no check. */
#include "kernels/compiler/ir/node.h"
#include "kernels/math/math.h"
#include "proto/integers.h"

/* Within these, no arithmetic here overflows. */
enum { MAX_BITS = 31, MAX_EXAMINED_WEIGHT = 256 };

static bool is_small(struct interval x) {
    return x.low >= -(INT64_C(1) << MAX_BITS) && x.high < INT64_C(1) << MAX_BITS;
}

static struct interval spanning(int64_t a, int64_t b) {
    return (struct interval){lesser(a, b), greater(a, b)};
}

static struct interval joined(struct interval x, struct interval y) {
    return (struct interval){lesser(x.low, y.low), greater(x.high, y.high)};
}

static struct interval of_function(enum function function, struct interval x, struct interval y) {
    if (function == FUNCTION_MINIMUM)
        return (struct interval){lesser(x.low, y.low), lesser(x.high, y.high)};
    if (function == FUNCTION_MAXIMUM)
        return (struct interval){greater(x.low, y.low), greater(x.high, y.high)};
    if (function == FUNCTION_REMAINDER && y.low > 0)
        return (struct interval){0, y.high - 1};
    if (function == FUNCTION_BITWISE_AND && (x.low >= 0 || y.low >= 0))
        return (struct interval){0, x.low >= 0 ? x.high : y.high};
    if (!is_small(x) || !is_small(y))
        return ANY_INTEGER;
    switch (function) {
    case FUNCTION_ADD:
        return (struct interval){x.low + y.low, x.high + y.high};
    case FUNCTION_SUBTRACT:
        return (struct interval){x.low - y.high, x.high - y.low};
    case FUNCTION_MULTIPLY:
        return joined(spanning(x.low * y.low, x.low * y.high),
                      spanning(x.high * y.low, x.high * y.high));
    case FUNCTION_FLOOR_DIVIDE:
        return y.low > 0 && y.low == y.high
                   ? spanning(floor_divide_int64(x.low, y.low), floor_divide_int64(x.high, y.low))
                   : ANY_INTEGER;
    case FUNCTION_ABS:
        return (struct interval){0, greater(-x.low, x.high)};
    default:
        return ANY_INTEGER;
    }
}

/* The present value of a variable that cannot have another. */
static struct interval of_variable(const struct context *context, int variable) {
    const struct variables *variables = &context->executable->variables;
    if (!variables_is_fixed(variables, variable))
        return ANY_INTEGER;
    int64_t value = variable ? variables->items[variable].value.integer : 0;
    return (struct interval){value, value};
}

static struct interval of_kind(const struct context *context, const struct node *node) {
    const struct node *const *operand = node->operand;
    switch (node->kind) {
    case NODE_ARRAY:
        return node->array->interval;
    case NODE_STAGE:
        return node->stage->interval.high ? node->stage->interval : ANY_INTEGER;
    case NODE_CONSTANT: {
        int64_t value = node->dtype == DTYPE_INT32 ? (int32_t)node->constant->words[0]
                                                   : node->constant->words[0];
        return variables_is_fixed(&context->executable->variables, (int)node->constant->variable)
                   ? spanning(value, value)
                   : ANY_INTEGER;
    }
    case NODE_RANGE: {
        struct axis_map map = node->maps[0];
        struct interval travel =
            of_function(FUNCTION_MULTIPLY, spanning(0, node->shape->extent[0] - 1),
                        spanning(map.step, map.step));
        return of_function(FUNCTION_ADD,
                           of_function(FUNCTION_ADD, spanning(map.start, map.start),
                                       of_variable(context, map.variable)),
                           travel);
    }
    case NODE_FUNCTION: {
        struct interval x = node_interval(context, operand[0]);
        return of_function(
            node->function, x,
            operand[1] && operand[1] != operand[0] ? node_interval(context, operand[1]) : x);
    }
    case NODE_SELECT:
        return joined(node_interval(context, operand[1]), node_interval(context, operand[2]));
    case NODE_GATHER:
        return joined(node_interval(context, operand[0]),
                      spanning(0, 0)); /* a dropped index reads zero */
    case NODE_KEYS:
        return ANY_INTEGER;
    default:
        return node_interval(context, operand[0]);
    }
}

struct interval node_interval(const struct context *context, const struct node *node) {
    if (node->dtype == DTYPE_BOOL)
        return spanning(0, 1);
    if (dtype_kind(node->dtype) != KIND_INTEGER || node->weight > MAX_EXAMINED_WEIGHT)
        return ANY_INTEGER;
    struct interval interval = of_kind(context, node);
    return node->dtype == DTYPE_INT32 && !is_small(interval) ? spanning(INT32_MIN, INT32_MAX)
                                                             : interval;
}
