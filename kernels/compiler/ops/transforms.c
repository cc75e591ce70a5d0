/* Reads a transform's arguments, and splits it into stages of a few distinct axes each. */
#include "kernels/compiler/passes/transforms.h"

#include "kernels/compiler/ops/axes.h"
#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/ops/subscript.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/compiler/ops/axes.h"
#include "kernels/compiler/ops/subscript.h"

enum norm { NORM_BACKWARD, NORM_ORTHO, NORM_FORWARD, NORM_COUNT };

/* For a length. */
enum { WHOLE_AXIS = -1 };

struct fourier {
    const struct node *operand;
    bool inverse;
    enum norm norm;
    struct axis_list axes;
    struct shape lengths; /* one for each of those axes, or none */
};

/* Cuts the axis, or fills it up with zeros. */
static const struct node *resize(struct context *context, const struct node *node, int axis,
                                 int64_t length) {
    struct shape shape = *node->shape;
    int64_t extent = shape.extent[axis];
    shape.extent[axis] = length;
    if (length <= extent) {
        struct axis_map maps[MAX_RANK];
        for (int i = 0; i < shape.rank; i++)
            maps[i] = (struct axis_map){i, .step = 1};
        return node_view(context, node, &shape, maps);
    }
    const struct shape *longer = shape_keep(context, &shape);
    if (!longer || shape_size(node->shape) == 0)
        return node_zeros(context, node->dtype, longer);

    struct index index = {node_range(context, length, (struct axis_map){.step = 1}),
                          .extent = extent, .bounds = BOUNDS_DROP};
    struct selection selection = {.source = node_rotate(context, node, axis, axis + 1),
                                  .keys = node_keys(context, &index, 1),
                                  .key_rank = 1,
                                  .keys_place = axis};
    return selection.source && selection.keys ? selection_gather(context, &selection) : NULL;
}

static const struct node *lower(struct context *context, const struct node *node,
                                const struct node *target) {
    return (suits_fourier_passes(context, node) ? lower_fourier_passes
                                                : lower_transform)(context, node, target);
}

static const struct node *add_stage(struct context *context, const struct fourier *fourier,
                                    const struct node *node, axis_set axes) {
    if (!node || !axes || shape_size(node->shape) == 0)
        return node;
    struct stage stage = {lower, {node}, axes, .option = fourier->inverse};
    if (fourier->norm != (fourier->inverse ? NORM_FORWARD : NORM_BACKWARD)) {
        struct shape transformed = shape_reduced(node->shape, ~axes, false);
        double size = (double)shape_size(&transformed);
        struct scalar scale = {KIND_REAL,
                               .real = 1 / (fourier->norm == NORM_ORTHO ? sqrt(size) : size)};
        stage.operands[1] = node_constant(context, scale, node->dtype);
        if (!stage.operands[1])
            return NULL;
    }
    return node_stage(context, &stage, sizeof stage, node->dtype, node->shape);
}

/* From the last axis listed to the first, as in NumPy, which matters where one is repeated. */
static const struct node *transform(struct context *context, const struct fourier *fourier) {
    const struct node *node = fourier->operand;
    const struct shape *whole = node->shape;
    if (fourier->axes.count > 0)
        node = node_cast(context, node,
                         node->dtype == DTYPE_BOOL ? DTYPE_COMPLEX128
                                                   : dtype_promote(node->dtype, DTYPE_COMPLEX64));
    axis_set pending = 0;
    for (int i = fourier->axes.count - 1; node && i >= 0; i--) {
        int axis = fourier->axes.axis[i];
        int64_t length = fourier->lengths.rank ? fourier->lengths.extent[i] : WHOLE_AXIS;
        length = length == WHOLE_AXIS ? whole->extent[axis] : length;
        if (length < 1) {
            error_set(context->error, ERROR_INVALID, "cannot transform %" PRId64 " points", length);
            return NULL;
        }
        if (pending & axis_bit(axis) || __builtin_popcountll(pending) == MAX_TRANSFORMED_AXES) {
            node = add_stage(context, fourier, node, pending);
            pending = 0;
        }
        node = node ? resize(context, node, axis, length) : NULL;
        pending |= length > 1 ? axis_bit(axis) : 0;
    }
    return add_stage(context, fourier, node, pending);
}

static bool check_tuple(struct context *context, const struct value *value) {
    return !value || value->kind == VALUE_TUPLE || value_expected(context, value, "a tuple");
}

OP_FUNCTION(along_axes) {
    static const char *const norms[NORM_COUNT] = {"backward", "ortho", "forward"};
    struct fourier fourier = {.operand = value_to_array(context, arguments[0]),
                              .inverse = arguments[4]->scalar.integer};
    const struct value *lengths = value_unless_none(value_known(context, arguments[1])),
                       *axes = value_unless_none(value_known(context, arguments[2]));
    int norm = NORM_BACKWARD;
    if (!fourier.operand ||
        (value_unless_none(arguments[3]) &&
         !value_to_choice(context, arguments[3], "norm", norms, NORM_COUNT, &norm)) ||
        !check_tuple(context, lengths) || !check_tuple(context, axes) ||
        (lengths && !values_to_shape(context, &lengths, 1, &fourier.lengths)))
        return NULL;
    fourier.norm = (enum norm)norm;
    int rank = fourier.operand->shape->rank;
    if (axes ? !value_to_axes(context, axes, rank, &fourier.axes)
             : !last_axes(lengths ? lengths->count : rank, rank, &fourier.axes, context->error))
        return NULL;
    if (lengths && lengths->count != fourier.axes.count)
        return REFUSE(context, "'s' needs a length for each of %d axes", fourier.axes.count);
    return value_of_node(context, transform(context, &fourier));
}

#define OF_ONE "a, n=None, axis=-1, norm=None, out=None", 0
#define OF_TWO "a, s=None, axes=(-2, -1), norm=None, out=None", 0
#define OF_ANY "a, s=None, axes=None, norm=None, out=None", 0

struct op transform_ops[] = {
    {"fft", OF_ONE, .definition = "_fft(a, _length(n), (axis,), norm, False)"},
    {"ifft", OF_ONE, .definition = "_fft(a, _length(n), (axis,), norm, True)"},
    {"fft2", OF_TWO, .definition = "_fft(a, s, axes, norm, False)"},
    {"ifft2", OF_TWO, .definition = "_fft(a, s, axes, norm, True)"},
    {"fftn", OF_ANY, .definition = "_fft(a, s, axes, norm, False)"},
    {"ifftn", OF_ANY, .definition = "_fft(a, s, axes, norm, True)"},
    {"_length", "n",
     .definition = "_require(True if n == None else _integer(n) != -1, 'cannot transform -1 "
                   "points'); None if n == None else (n,)"},
    {"_fft", "a, s, axes, norm, inverse", .apply = along_axes},
    {0},
};
