/* Reads a transform's arguments, and splits it into stages of a few distinct axes each. */
#include "kernels/compiler/ops/transforms.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/compiler/ops/axes.h"
#include "kernels/compiler/ops/generators.h"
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
    struct arena *arena = context->arena;
    struct error *error = context->error;
    struct shape shape = *node->shape;
    int64_t extent = shape.extent[axis];
    shape.extent[axis] = length;
    if (length <= extent) {
        struct axis_map maps[MAX_RANK];
        for (int i = 0; i < shape.rank; i++)
            maps[i] = (struct axis_map){i, 0, 1};
        return node_view(arena, node, &shape, maps, error);
    }
    const struct shape *longer = shape_keep(arena, &shape, error);
    if (!longer || shape_size(node->shape) == 0)
        return node_zeros(arena, node->dtype, longer, error);

    const struct node *range = node_range(context, length, 0, 1);
    struct index *index = range ? ARENA_NEW(arena, struct index, error) : NULL;
    if (!index)
        return NULL;
    *index = (struct index){range, extent, BOUNDS_DROP, 0};
    struct node keys = {NODE_KEYS, DTYPE_INT64, range->shape, .indices = index, .index_count = 1};
    struct selection selection = {.source = node_rotate(arena, node, axis, axis + 1, error),
                                  .keys = node_new(arena, keys, error),
                                  .key_rank = 1,
                                  .keys_place = axis};
    return selection.source && selection.keys ? selection_gather(context, &selection) : NULL;
}

static const struct node *add_stage(struct context *context, const struct fourier *fourier,
                                    const struct node *node, axis_set axes) {
    if (!node || !axes || shape_size(node->shape) == 0)
        return node;
    struct stage stage = {STAGE_TRANSFORM, node, axes, .inverse = fourier->inverse};
    if (fourier->norm != (fourier->inverse ? NORM_FORWARD : NORM_BACKWARD)) {
        struct shape transformed = shape_reduced(node->shape, ~axes, false);
        double size = (double)shape_size(&transformed);
        struct scalar scale = {KIND_REAL,
                               .real = 1 / (fourier->norm == NORM_ORTHO ? sqrt(size) : size)};
        stage.scale = value_to_node(context, value_of_scalar(context, scale), node->dtype);
        if (!stage.scale)
            return NULL;
    }
    return node_stage(context->arena, stage, node->dtype, node->shape, context->error);
}

/* From the last axis listed to the first, as in NumPy, which matters where one is repeated. */
static const struct node *transform(struct context *context, const struct fourier *fourier) {
    const struct node *node = fourier->operand;
    const struct shape *whole = node->shape;
    if (fourier->axes.count > 0)
        node = node_cast(context->arena, node,
                         node->dtype == DTYPE_BOOL ? DTYPE_COMPLEX128
                                                   : dtype_promote(node->dtype, DTYPE_COMPLEX64),
                         context->error);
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

static bool read_operand_and_norm(struct context *context, const struct value *const *arguments,
                                  struct fourier *fourier) {
    static const char *const norms[NORM_COUNT] = {"backward", "ortho", "forward"};
    int norm = NORM_BACKWARD;
    fourier->operand = value_to_array(context, arguments[0]);
    if (!fourier->operand ||
        (value_unless_none(arguments[3]) &&
         !value_to_choice(context, arguments[3], "norm", norms, NORM_COUNT, &norm)))
        return false;
    fourier->norm = (enum norm)norm;
    return true;
}

static const struct value *along_axis(struct context *context, const struct value *const *arguments,
                                      bool inverse) {
    struct fourier fourier = {.inverse = inverse, .axes.count = 1};
    if (!read_operand_and_norm(context, arguments, &fourier))
        return NULL;
    int rank = fourier.operand->shape->rank;
    if (arguments[2] ? !value_to_axis(context, arguments[2], rank, fourier.axes.axis)
                     : !last_axes(1, rank, &fourier.axes, context->error))
        return NULL;
    if (value_unless_none(arguments[1])) {
        fourier.lengths.rank = 1;
        if (!value_to_integer(context, arguments[1], fourier.lengths.extent))
            return NULL;
        if (fourier.lengths.extent[0] == WHOLE_AXIS) {
            error_set(context->error, ERROR_INVALID, "cannot transform -1 points");
            return NULL;
        }
    }
    return value_of_node(context, transform(context, &fourier));
}

static bool check_tuple(struct context *context, const struct value *value) {
    return !value || value->kind == VALUE_TUPLE || value_expected(context, value, "a tuple");
}

static const struct value *along_axes(struct context *context, const struct value *const *arguments,
                                      bool inverse, bool of_two) {
    struct fourier fourier = {.inverse = inverse};
    const struct value *lengths = value_unless_none(arguments[1]);
    const struct value *axes = value_unless_none(arguments[2]);
    if (!read_operand_and_norm(context, arguments, &fourier) || !check_tuple(context, lengths) ||
        !check_tuple(context, axes) ||
        (lengths && !values_to_shape(context, &lengths, 1, &fourier.lengths)))
        return NULL;
    int rank = fourier.operand->shape->rank;
    int count = of_two && !arguments[2] ? 2 : lengths ? lengths->count : rank;
    if (axes ? !value_to_axes(context, axes, rank, &fourier.axes)
             : !last_axes(count, rank, &fourier.axes, context->error))
        return NULL;
    if (lengths && lengths->count != fourier.axes.count) {
        error_set(context->error, ERROR_INVALID, "'s' needs a length for each of %d axes",
                  fourier.axes.count);
        return NULL;
    }
    return value_of_node(context, transform(context, &fourier));
}

const struct value *transform_fft(struct context *context, const struct value *const *arguments) {
    return along_axis(context, arguments, false);
}

const struct value *transform_ifft(struct context *context, const struct value *const *arguments) {
    return along_axis(context, arguments, true);
}

const struct value *transform_fft2(struct context *context, const struct value *const *arguments) {
    return along_axes(context, arguments, false, true);
}

const struct value *transform_ifft2(struct context *context, const struct value *const *arguments) {
    return along_axes(context, arguments, true, true);
}

const struct value *transform_fftn(struct context *context, const struct value *const *arguments) {
    return along_axes(context, arguments, false, false);
}

const struct value *transform_ifftn(struct context *context, const struct value *const *arguments) {
    return along_axes(context, arguments, true, false);
}
