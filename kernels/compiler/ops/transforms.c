/* Reads a transform's arguments, and splits it into stages of a few distinct axes each. */
#include <inttypes.h>

#include "kernels/compiler/ops/axes.h"
#include "kernels/compiler/ops/fourier.h"
#include "kernels/compiler/ops/op.h"
#include "proto/integers.h"

enum norm { NORM_BACKWARD, NORM_ORTHO, NORM_FORWARD, NORM_COUNT };

/* For a length. */
enum { WHOLE_AXIS = -1 };

struct transform {
    struct fourier_stage blank; /* with the direction and the scaling alone */
    struct axis_list axes;
    struct shape lengths; /* one for each of those axes */
};

static const struct node *add_axis(struct context *context, struct fourier_stage *fourier,
                                   const struct node *node, int axis, int64_t length,
                                   int64_t most_given) {
    if (length > 1) {
        fourier->stage.axes |= axis_bit(axis);
        fourier->lines[axis].length = length;
    }
    if (node->shape->extent[axis] > 0)
        return node_cropped(context, node, axis, 0, lesser(node->shape->extent[axis], most_given));
    struct shape shape = *node->shape;
    shape.extent[axis] = most_given;
    return node_zeros(context, node->dtype, &shape);
}

/* Of the first `count` axes listed. Their order is NumPy's, and matters where one is repeated. */
static const struct node *complex_transform(struct context *context,
                                            const struct transform *transform,
                                            const struct node *node, int count, bool from_last) {
    for (int done = 0; node && done < count;) {
        struct fourier_stage fourier = transform->blank;
        struct shape shape = *node->shape;
        for (; node && done < count &&
               __builtin_popcountll(fourier.stage.axes) < MAX_TRANSFORMED_AXES;
             done++) {
            int i = from_last ? count - 1 - done : done, axis = transform->axes.axis[i];
            if (fourier.stage.axes & axis_bit(axis))
                break;
            shape.extent[axis] = transform->lengths.extent[i];
            node = add_axis(context, &fourier, node, axis, shape.extent[axis], shape.extent[axis]);
        }
        fourier.stage.operands[0] = node;
        node =
            node && fourier.stage.axes ? node_fourier(context, fourier, node->dtype, &shape) : node;
    }
    return node;
}

/* Of the last axis listed: from a real node, or else to a real one. */
static const struct node *real_transform(struct context *context, const struct transform *transform,
                                         const struct node *node) {
    if (!node)
        return NULL;
    struct fourier_stage fourier = transform->blank;
    int last = transform->axes.count - 1, axis = transform->axes.axis[last];
    int64_t length = transform->lengths.extent[last], half = length / 2 + 1;
    bool inverse = fourier.stage.option;
    enum dtype dtype =
        inverse ? dtype_part(node->dtype) : dtype_promote(node->dtype, DTYPE_COMPLEX64);
    struct shape shape = *node->shape;
    shape.extent[axis] = inverse ? length : half;
    fourier.stage.operands[0] = node =
        add_axis(context, &fourier, node, axis, length, inverse ? half : length);
    return length > 1 ? node_fourier(context, fourier, dtype, &shape)
           : inverse  ? node_unary(context, FUNCTION_REAL, node)
                      : node_cast(context, node, dtype);
}

static bool check_tuple(struct context *context, const struct value *value) {
    return !value || value->kind == VALUE_TUPLE || value_expected(context, value, "a tuple");
}

/* (a, s, axes, norm, inverse, real) */
static bool read_transform(struct context *context, const struct value *const *arguments,
                           const struct shape *shape, struct transform *transform) {
    static const char *const norms[NORM_COUNT] = {"backward", "ortho", "forward"};
    const struct value *lengths = value_unless_none(value_known(context, arguments[1])),
                       *axes = value_unless_none(value_known(context, arguments[2]));
    bool inverse = arguments[4]->scalar.integer, is_real = arguments[5]->scalar.integer;
    int norm = NORM_BACKWARD;
    if ((value_unless_none(arguments[3]) &&
         !value_to_choice(context, arguments[3], "norm", norms, NORM_COUNT, &norm)) ||
        !check_tuple(context, lengths) || !check_tuple(context, axes) ||
        (lengths && !values_to_shape(context, &lengths, 1, &transform->lengths)) ||
        (axes ? !value_to_axes(context, axes, shape->rank, &transform->axes)
              : !last_axes(lengths ? transform->lengths.rank : shape->rank, shape->rank,
                           &transform->axes, context->error)))
        return false;
    int count = transform->axes.count;
    if (lengths && transform->lengths.rank != count)
        return FAIL(context->error, ERROR_INVALID, "'s' needs a length for each of %d axes", count);
    if (is_real && count == 0)
        return FAIL(context->error, ERROR_INVALID, "a real transform needs an axis");
    for (int i = 0; i < count; i++) {
        int64_t *length = &transform->lengths.extent[i],
                extent = shape->extent[transform->axes.axis[i]];
        if (!lengths || *length == WHOLE_AXIS)
            *length = !lengths && is_real && inverse && i == count - 1 ? 2 * (extent - 1) : extent;
        if (*length < 1)
            return FAIL(context->error, ERROR_INVALID, "cannot transform %" PRId64 " points",
                        *length);
    }
    transform->blank.stage.option = inverse;
    transform->blank.scaling = norm == NORM_ORTHO                   ? SCALING_ROOT
                               : (norm == NORM_BACKWARD) == inverse ? SCALING_LENGTH
                                                                    : SCALING_NONE;
    return true;
}

OP_FUNCTION(along_axes) {
    const struct node *node = value_to_array(context, arguments[0]);
    struct transform transform = {0};
    if (!node || !read_transform(context, arguments, node->shape, &transform))
        return NULL;
    int count = transform.axes.count;
    enum dtype dtype =
        node->dtype == DTYPE_BOOL ? DTYPE_COMPLEX128 : dtype_promote(node->dtype, DTYPE_COMPLEX64);
    if (!arguments[5]->scalar.integer)
        node = complex_transform(context, &transform,
                                 count ? node_cast(context, node, dtype) : node, count, true);
    else if (transform.blank.stage.option)
        node = real_transform(context, &transform,
                              complex_transform(context, &transform,
                                                node_cast(context, node, dtype), count - 1, false));
    else if (node->dtype == dtype)
        return REFUSE(context, "this transform takes real numbers, not %s: use .real, or fft",
                      dtype_names[dtype]);
    else
        node = complex_transform(
            context, &transform,
            real_transform(context, &transform, node_cast(context, node, dtype_part(dtype))),
            count - 1, true);
    return value_of_node(context, node);
}

#define OF_ONE "a, n=None, axis=-1, norm=None, out=None", 0
#define OF_TWO "a, s=None, axes=(-2, -1), norm=None, out=None", 0
#define OF_ANY "a, s=None, axes=None, norm=None, out=None", 0

struct op transform_ops[] = {
    {"fft", OF_ONE, .definition = "fftn(a, _length(n), (axis,), norm)"},
    {"ifft", OF_ONE, .definition = "ifftn(a, _length(n), (axis,), norm)"},
    {"rfft", OF_ONE, .definition = "rfftn(a, _length(n), (axis,), norm)"},
    {"irfft", OF_ONE, .definition = "irfftn(a, _length(n), (axis,), norm)"},
    {"hfft", OF_ONE, .definition = "irfft(conj(a), n, axis, _opposite(norm))"},
    {"ihfft", OF_ONE, .definition = "conj(rfft(a, n, axis, _opposite(norm)))"},
    {"fft2", OF_TWO, .definition = "fftn(a, s, axes, norm)"},
    {"ifft2", OF_TWO, .definition = "ifftn(a, s, axes, norm)"},
    {"rfft2", OF_TWO, .definition = "rfftn(a, s, axes, norm)"},
    {"irfft2", OF_TWO, .definition = "irfftn(a, s, axes, norm)"},
    {"fftn", OF_ANY, .definition = "_fft(a, s, axes, norm, False, False)"},
    {"ifftn", OF_ANY, .definition = "_fft(a, s, axes, norm, True, False)"},
    {"rfftn", OF_ANY, .definition = "_fft(a, s, axes, norm, False, True)"},
    {"irfftn", OF_ANY, .definition = "_fft(a, s, axes, norm, True, True)"},
    {"fftfreq", "n, d=1.0, dtype=float64", 0,
     .definition = "_require(_integer(n) > 0, 'fftfreq needs at least one point');"
                   "(where(arange(n) <= (n - 1) // 2, arange(n), arange(-n, 0)) * (1 / (n * "
                   "d))).astype(dtype)"},
    {"rfftfreq", "n, d=1.0, dtype=float64", 0,
     .definition = "_require(_integer(n) > 0, 'rfftfreq needs at least one point');"
                   "(arange(n // 2 + 1) * (1 / (n * d))).astype(dtype)"},
    {"_length", "n",
     .definition = "_require(True if n == None else _integer(n) != -1, 'cannot transform -1 "
                   "points'); None if n == None else (n,)"},
    {"_opposite", "norm",
     .definition = "'forward' if (norm == None) | (norm == 'backward') else 'backward' if norm == "
                   "'forward' else norm"},
    {"_fft", "a, s, axes, norm, inverse, real", .apply = along_axes},
    {0},
};
