/* Contracts two factors at a time, in the order that takes the least work. */
#include "kernels/compiler/ops/contraction.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernels/compiler/passes/product.h"

/* Every order of so many is tried. With more, the cheapest pair goes first. */
enum { MAX_SEARCHED_FACTORS = 5, MULTIPLICATIONS_FOR_A_STORE = 8 };

typedef uint64_t label_set;

/* The sets leave out axes of length 1. */
struct network {
    int64_t extent[MAX_LABELS];
    label_set result;
};

static label_set set_of(const struct factor *factor) {
    label_set set = 0;
    for (int axis = 0; axis < factor->labels.count; axis++)
        set |= factor->node->shape->extent[axis] == 1 ? 0 : axis_bit(factor->labels.label[axis]);
    return set;
}

static double size_of(const struct network *network, label_set set) {
    double size = 1;
    for (; set; set &= set - 1)
        size *= (double)network->extent[__builtin_ctzll(set)];
    return size;
}

struct pair {
    int first, second;
};

/* The labels of a pair's product. */
static label_set kept_by(const struct network *network, const label_set *sets, int count,
                         struct pair pair) {
    label_set needed = network->result;
    for (int i = 0; i < count; i++)
        needed |= i == pair.first || i == pair.second ? 0 : sets[i];
    return needed & (sets[pair.first] | sets[pair.second]);
}

/* Finds the pair to start with, and returns the work. */
static double choose_pair(const struct network *network, const label_set *sets, int count,
                          struct pair *best) {
    double least = INFINITY;
    *best = (struct pair){0, 1};
    for (int second = 1; second < count; second++) {
        for (int first = 0; first < second; first++) {
            struct pair pair = {first, second}, next;
            label_set kept = kept_by(network, sets, count, pair), rest[MAX_SEARCHED_FACTORS];
            double work = size_of(network, sets[first] | sets[second]) +
                          MULTIPLICATIONS_FOR_A_STORE * size_of(network, kept);
            if (count > MAX_SEARCHED_FACTORS) {
                /* An outer product is cheap at first, and dear afterwards. */
                work *= sets[first] & sets[second] ? 1 : 0x1p64;
            } else if (count > 2) {
                memcpy(rest, sets, (size_t)count * sizeof *sets);
                rest[first] = kept;
                rest[second] = sets[count - 1];
                work += choose_pair(network, rest, count - 1, &next);
            }
            if (work < least) {
                least = work;
                *best = pair;
            }
        }
    }
    return least;
}

/* Appends those of `from` that are in `wanted`, and takes them out of it. */
static bool append_labels(struct labels *to, const struct labels *from, label_set *wanted,
                          struct error *error) {
    for (int i = 0; i < from->count; i++) {
        if (!(*wanted & axis_bit(from->label[i])))
            continue;
        if (!rank_check(to->count + 1, error))
            return false;
        *wanted &= ~axis_bit(to->label[to->count++] = from->label[i]);
    }
    return true;
}

/* A view with these axes, which have length 1 where the factor lacks them. */
static const struct node *aligned(struct context *context, const struct factor *factor,
                                  const struct labels *labels) {
    struct shape shape = {.rank = labels->count};
    struct axis_map maps[MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extent[axis] = 1;
    for (int own = 0; own < factor->labels.count; own++) {
        int64_t extent = factor->node->shape->extent[own];
        int axis = extent == 1 ? NO_AXIS : 0;
        while (extent != 1 && labels->label[axis] != factor->labels.label[own])
            axis++;
        maps[own] = (struct axis_map){axis, .step = 1};
        if (extent != 1)
            shape.extent[axis] = extent;
    }
    return node_view(context, factor->node, &shape, maps);
}

/* Makes `x` the sum, over all but the `kept` labels, of itself times any `y`. They come in the
 * result's order, and then in their own. */
static bool join(struct context *context, struct factor *x, const struct factor *y, label_set kept,
                 const struct labels *result) {
    struct labels all = {0};
    label_set summed = (set_of(x) | (y ? set_of(y) : 0)) & ~kept;
    const struct labels *lists[] = {result, &x->labels, y ? &y->labels : result};
    for (int i = 0; i < 3; i++) {
        if (!append_labels(&all, lists[i], &kept, context->error))
            return false;
    }
    struct labels outer = all;
    if (!append_labels(&all, &x->labels, &summed, context->error))
        return false;
    const struct node *node = aligned(context, x, &all);
    *x = (struct factor){y ? node_product(context, node, aligned(context, y, &all), outer.count)
                           : node_sum(context, node, axis_bit(all.count) - axis_bit(outer.count)),
                         outer};
    return x->node != NULL;
}

static bool measure(struct network *network, const struct factor *factor, struct error *error) {
    for (int axis = 0; axis < factor->labels.count; axis++) {
        int64_t *known = &network->extent[factor->labels.label[axis]],
                extent = factor->node->shape->extent[axis];
        bool differs = extent != 1 && *known != 1 && *known != extent;
        for (int earlier = 0; earlier < axis; earlier++)
            differs |= factor->labels.label[earlier] == factor->labels.label[axis] &&
                       factor->node->shape->extent[earlier] != extent;
        if (differs)
            return FAIL(error, ERROR_INVALID,
                        "axis %d of shape %s has length %" PRId64
                        ", unlike an axis that it goes with",
                        axis, shape_format(factor->node->shape).string, extent);
        *known = extent == 1 ? *known : extent;
    }
    return true;
}

const struct node *contract(struct context *context, struct factor *factors, int count,
                            const struct labels *result) {
    struct network network = {.result = 0};
    label_set sets[MAX_FACTORS] = {0};
    bool is_empty = false;
    for (int label = 0; label < MAX_LABELS; label++)
        network.extent[label] = 1;
    for (int i = 0; i < count; i++) {
        if (!measure(&network, &factors[i], context->error))
            return NULL;
        sets[i] = set_of(&factors[i]);
        is_empty |= shape_size(factors[i].node->shape) == 0;
    }
    struct shape shape = {.rank = result->count};
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.extent[axis] = network.extent[result->label[axis]];
        network.result |= axis_bit(result->label[axis]);
    }
    if (is_empty && count > 1)
        return node_zeros(context, factors->node->dtype, &shape);
    /* What only one factor has is summed first. */
    for (int i = 0; i < count; i++) {
        label_set kept = kept_by(&network, sets, count, (struct pair){i, i});
        if (kept != sets[i] && !join(context, &factors[i], NULL, kept, result))
            return NULL;
        sets[i] = kept;
    }
    for (struct pair pair; count > 1; count--) {
        choose_pair(&network, sets, count, &pair);
        sets[pair.first] = kept_by(&network, sets, count, pair);
        if (!join(context, &factors[pair.first], &factors[pair.second], sets[pair.first], result))
            return NULL;
        factors[pair.second] = factors[count - 1];
        sets[pair.second] = sets[count - 1];
    }
    return aligned(context, factors, result);
}
