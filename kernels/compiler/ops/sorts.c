/* Sorts, and what is defined from them. The radix sort of scatters does the work, on keys whose
 * bits rise as the elements do. */
#include <limits.h>

#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/passes/lower.h"

static const struct node *lower_order(struct context *context, const struct node *node,
                                      const struct node *target) {
    struct step step = {STEP_ORDER, .count = shape_size(node->shape),
                        .key_bits = (int)node->stage->option};
    target = node_temporary(context, DTYPE_INT32, node->shape, NULL);
    step.keys = program_build(context, node->stage->operands[0], 1);
    step.target = place_build(context, target, 1);
    step.operands[0] = place_build(
        context,
        node_temporary(context, step.key_bits > 32 ? DTYPE_INT64 : DTYPE_INT32, node->shape, NULL),
        1);
    return step.keys && step.target && step.operands[0] && lower_step(context, step) ? target
                                                                                     : NULL;
}

static const struct node *lower_values(struct context *context, const struct node *node,
                                       const struct node *target) {
    const struct node *values = node->stage->operands[0];
    if (!target || !node_is_plain(target) || writes_overlap(&(struct write){target, values}, 1))
        target = node_temporary(context, node->dtype, node->shape, NULL);
    struct step step = {
        STEP_ORDER, .count = shape_size(node->shape), .keys = program_build(context, values, 1),
        .target = place_build(context, target, 1), .key_bits = (int)node->stage->option};
    return step.keys && step.target && lower_step(context, step) ? target : NULL;
}

static bool check_count(struct context *context, int64_t count) {
    return count <= INT32_MAX ||
           FAIL(context->error, ERROR_LIMIT, "this sort is past the limit of 2^31 - 1 elements");
}

/* Of a vector of integers or real numbers, which needs no places. */
OP_FUNCTION(sorted_values) {
    const struct node *values = arguments[0]->node;
    int64_t count = shape_size(values->shape), bits = CHAR_BIT * (int64_t)dtype_size(values->dtype);
    if (!check_count(context, count))
        return NULL;
    struct stage stage = {lower_values, {values}, .option = bits, .work = (double)(count * bits)};
    return count < 2 ? arguments[0]
                     : value_of_node(context, node_stage(context, &stage, sizeof stage,
                                                         values->dtype, values->shape));
}

/* (keys, bits): the int32 places that sort a vector of unsigned keys, stably. */
OP_FUNCTION(order_of_keys) {
    const struct node *keys = arguments[0]->node;
    int64_t count = shape_size(keys->shape), bits = arguments[1]->scalar.integer;
    if (!check_count(context, count))
        return NULL;
    struct stage stage = {lower_order,
                          {keys},
                          .option = bits,
                          .work = (double)(count * bits),
                          .interval = {0, count - 1}};
    return value_of_node(
        context, count < 2 ? node_zeros(context, DTYPE_INT32, keys->shape)
                           : node_stage(context, &stage, sizeof stage, DTYPE_INT32, keys->shape));
}

OP_FUNCTION(bits_of) {
    return value_of_integer(context, bit_length(greater(0, arguments[0]->scalar.integer)));
}

#define SORTED "a, axis=-1, kind=None, *, stable=None, descending=False"

// clang-format off
struct op sort_ops[] = {
    {"sort", SORTED, 0, .definition =
     "a = asarray(a); rows = _rows(a, axis);"
     "_sorted_values(ravel(a)) if (rows.ndim == 1) & (_kind(a) % 3 > 0) & (descending == False)"
     " else _unrows(rows.reshape(-1)[_order(rows, descending)], rows, axis)"},
    {"argsort", SORTED, OP_METHOD, .definition =
     "rows = _rows(atleast_1d(a), axis); n = rows.shape[-1]; order = int64(_order(rows, descending));"
     "_unrows(order if rows.size == n else order % n, rows, axis)"},
    {"unique", "ar, return_index=False, return_inverse=False, return_counts=False, *, equal_nan=True",
     0, .definition =
     "all = _unique(ar, equal_nan); wanted = (True, return_index, return_inverse, return_counts);"
     "results = (all[k] for k in _range(4) if wanted[k]); results if _len(results) > 1 else all[0]"},
    {"unique_values", "x, /", 0, .definition = "_unique(x, False)[0]"},
    {"unique_counts", "x, /", 0, .definition = "_unique(x, False)[::3]"},
    {"unique_inverse", "x, /", 0, .definition = "_unique(x, False)[::2]"},
    {"unique_all", "x, /", 0, .definition = "_unique(x, False)"},
    {"isin", "element, test_elements, assume_unique=False, invert=False", 0, .definition =
     "x = asarray(element); s = _stored(sort(test_elements, None));"
     "found = s[minimum(searchsorted(s, x), s.size - 1)] == x if s.size else zeros(x.shape, bool);"
     "~found if invert else found"},

    {"_rows", "a, axis", .definition =
     "_stored(ravel(a) if axis == None else moveaxis(a, _integer(axis), -1))"},
    {"_unrows", "flat, rows, axis", .definition =
     "flat if axis == None else moveaxis(flat.reshape(rows.shape), -1, axis)"},
    /* The flat places that sort each row. A key comes with its bits, and the least significant
     * comes first. Complex numbers go first by which of their parts are NaN. */
    {"_order", "rows, descending", .definition =
     "x = rows.reshape(-1); t = x.real.dtype;"
     "bits = 1 if t == bool else t.bits;"
     "keys = ((sort_key(x), bits),) if _kind(x) < 3 else ((sort_key(x.imag), bits),"
     "        (sort_key(x.real), bits), (2 * isnan(x.real) + isnan(x.imag), 2));"
     "keys = ((k[0] ^ (-1 if k[1] == 64 else ~(-1 << k[1])), k[1]) if descending else k for k in keys);"
     "n = _product(rows.shape[:-1]);"
     "_by_keys(keys + ((arange(x.size) // rows.shape[-1], _bits(n - 1)),) * (1 if n > 1 else 0), None)"},
    /* Neighbours that fit 64 bits are one key. */
    {"_by_keys", "keys, order", .definition =
     "order if _len(keys) == 0 else"
     " _by_keys(((keys[1][0] << keys[0][1] | keys[0][0], keys[0][1] + keys[1][1]),) + keys[2:], order)"
     " if (keys[0][1] + keys[1][1] <= 64 if _len(keys) > 1 else False) else"
     " _by_keys(keys[1:], _order_of_keys(keys[0][0], keys[0][1]) if order == None else"
     "                    order[_order_of_keys(keys[0][0][order], keys[0][1])])"},
    {"_unique", "a, equal_nan", .definition =
     "x = _rows(a, None); order = _order(x, False); s = _stored(x[order]); before = roll(s, 1);"
     "is_first = (s != before) & ~isnan(before) if equal_nan else s != before;"
     "is_first = is_first | (arange(s.size) == 0); starts = flatnonzero(is_first);"
     "(s[starts], int64(order[starts]), _permuted(cumsum(is_first) - 1, order).reshape(a.shape),"
     " diff(starts, append=s.size))"},
    {"_order_of_keys", "keys, bits", .apply = order_of_keys},
    {"_sorted_values", "a", .apply = sorted_values},
    {"_bits", "n", .apply = bits_of},
    {0},
};
// clang-format on
