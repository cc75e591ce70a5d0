/* Boolean masks, and the functions that pick elements. */
#include "kernels/compiler/ops/evaluate.h"
#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/passes/checks.h"

static bool is_mask(const struct value *item) {
    return item->kind == VALUE_ARRAY && item->node->dtype == DTYPE_BOOL;
}

/* Lists and bools become arrays. An empty list holds integers. */
static const struct value *as_item(struct context *context, const struct value *item) {
    if (item->kind != VALUE_TUPLE && (item->kind != VALUE_SCALAR || item->scalar.kind != KIND_BOOL))
        return item;
    const struct node *node = value_to_array(context, item);
    return value_of_node(context, node && shape_size(node->shape) == 0
                                      ? node_cast(context, node, DTYPE_INT64)
                                      : node);
}

static int axes_named(const struct value *item) {
    return is_mask(item) ? item->node->shape->rank
                         : item->kind != VALUE_NONE && item->kind != VALUE_ELLIPSIS;
}

static bool check_mask(struct context *context, const struct shape *mask, const struct shape *shape,
                       int axis) {
    bool fits = axis >= 0 && axis + mask->rank <= shape->rank;
    for (int i = 0; fits && i < mask->rank; i++)
        fits = mask->extent[i] == shape->extent[axis + i];
    return fits || FAIL(context->error, ERROR_BOUNDS,
                        "a mask of shape %s does not match its axes in shape %s",
                        shape_format(mask).string, shape_format(shape).string);
}

/* (a, index): the same two with no masks or lists, and whether no element is named twice. The axes
 * under a mask become one, which its true places index. */
OP_FUNCTION(unmask) {
    const struct node *node = arguments[0]->node;
    bool is_tuple = arguments[1]->kind == VALUE_TUPLE && !arguments[1]->is_list, is_unique = true;
    int count = is_tuple ? arguments[1]->count : 1, unnamed = node->shape->rank;
    const struct value **items = context_take(context, (size_t)count + 3, sizeof(struct value *));
    for (int i = 0; items && i < count; i++) {
        items[i] = as_item(context, is_tuple ? arguments[1]->items[i] : arguments[1]);
        if (!items[i])
            return NULL;
        unnamed -= axes_named(items[i]);
    }
    for (int i = 0, axis = 0; items && i < count && unnamed >= 0; i++) {
        if (is_mask(items[i])) {
            const struct shape *mask = items[i]->node->shape;
            node = check_mask(context, mask, node->shape, axis)
                       ? node_merge_axes(context, node, axis, axis + mask->rank)
                       : NULL;
            items[i] = node ? evaluate_call(context, "flatnonzero", items + i, 1) : NULL;
            if (!items[i])
                return NULL;
        } else if (items[i]->kind == VALUE_ARRAY) {
            is_unique = false;
        }
        axis += items[i]->kind == VALUE_ELLIPSIS ? unnamed : axes_named(items[i]);
    }
    if (!items)
        return NULL;
    if (unnamed < 0)
        return REFUSE_AS(context, ERROR_BOUNDS, "too many indices: %d for an array of shape %s",
                         node->shape->rank - unnamed, shape_format(node->shape).string);
    const struct value **results = items + count;
    results[0] = value_of_node(context, node);
    results[1] = value_of_items(context, VALUE_TUPLE, items, count);
    results[2] = value_of_bool(context, is_unique);
    return results[0] && results[1] && results[2] ? value_of_items(context, VALUE_TUPLE, results, 3)
                                                  : NULL;
}

/* (a, index): a mask that is all of the index and fits, such that it broadcasts to `a`; or None. */
OP_FUNCTION(lone_mask) {
    const struct value *a = arguments[0], *index = arguments[1];
    if (a->kind != VALUE_ARRAY || !is_mask(index) ||
        !check_mask(context, index->node->shape, a->node->shape, 0))
        return value_new(context, (struct value){.kind = VALUE_NONE});
    struct shape shape = *a->node->shape;
    for (int axis = index->node->shape->rank; axis < shape.rank; axis++)
        shape.extent[axis] = 1;
    return value_of_node(context, node_reshape(context, index->node, &shape));
}

OP_FUNCTION(counts) {
    static const struct precondition precondition = {ERROR_INVALID, "the count",
                                                     "is negative, or past 2^31"};
    const struct node *node = value_to_node(context, arguments[0], DTYPE_INT64),
                      *high =
                          node_binary(context, FUNCTION_RIGHT_SHIFT, node, node_int64(context, 31));
    return checks_forbid(context, node_cast(context, high, DTYPE_BOOL), &precondition)
               ? value_of_node(context, node)
               : NULL;
}

// clang-format off
struct op index_ops[] = {
    {"take", "a, indices, axis=None, out=None, mode='raise'", OP_METHOD, .definition =
     "k = 0 if axis == None else _axis(axis, a.ndim + (a.ndim == 0));"
     "a = ravel(a) if (axis == None) | (a.ndim == 0) else asarray(a); i = _index(indices);"
     "_require((mode == 'raise') | (mode == 'wrap') | (mode == 'clip'),"
     "         'the modes of take are raise, wrap and clip');"
     "_along(a, k, i % a.shape[k] if mode == 'wrap' else"
     "             clip(i, 0, a.shape[k] - 1) if mode == 'clip' else i)"},
    {"take_along_axis", "arr, indices, axis=-1", 0, .definition =
     "a = ravel(arr) if axis == None else asarray(arr); k = 0 if axis == None else _axis(axis, a.ndim);"
     "_require((indices.ndim == a.ndim) & (_kind(indices) == 1),"
     "         'take_along_axis needs integers, with as many axes as the array');"
     "a[asarray(indices) if j == k else _lying(arange(a.shape[j]), j, a.ndim) for j in _range(a.ndim)]"},
    {"tril", "m, k=0", 0, .definition = "where(_diagonals(m.shape[-2:]) <= k, m, False)"},
    {"triu", "m, k=0", 0, .definition = "where(_diagonals(m.shape[-2:]) >= k, m, False)"},

    {"_along", "a, axis, index", .definition = "a[(_slice(),) * axis + (index,)]"},
    {"_index", "i", .definition = "asarray(i, int64 if (_kind(i) == 0) | (i.size == 0) else None)"},
    {"_lying", "v, axis, ndim", .definition =
     "v.reshape((v.size if k == axis else 1 for k in _range(ndim)))"},
    {"_diagonals", "shape", .definition = "arange(shape[-1]) - arange(shape[0])[:, None]"},
    {"_counts", "repeats", .apply = counts},
    {"_unmask", "a, index", .apply = unmask},
    {"_lone_mask", "a, index", .apply = lone_mask},
    /* What has the sum of `a[index]`, with no count. */
    {"_summands", "a, index", .definition =
     "mask = _lone_mask(a, index); a[index] if mask == None else where(mask, a, False)"},
    {0},
};
// clang-format on
