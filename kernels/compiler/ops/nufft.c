/* Non-uniform FFTs: spreading or interpolation, and the ordinary transform of a grid of twice the
 * modes. That goes an axis at a time, so that no line of mere padding is transformed. */
#include "kernels/compiler/ops/evaluate.h"
#include "kernels/compiler/ops/fourier.h"
#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/ops/points.h"
#include "kernels/compiler/ops/scope.h"
#include "kernels/compiler/ops/tuples.h"
#include "kernels/compiler/passes/gridding.h"

enum { MIN_GRID_EXTENT = 16 };

struct nufft {
    struct batches batches; /* first, so that it leads here */
    struct shape modes, cells;
    int width;
    bool is_positive, in_fft_order;
};

/* Even, and with no prime factor above 5. */
static int64_t grid_extent(int64_t modes) {
    int64_t least = greater(2 * modes, MIN_GRID_EXTENT), best = INT64_MAX;
    for (int64_t fives = 2; fives < 5 * least; fives *= 5) {
        for (int64_t both = fives; both < 3 * least; both *= 3)
            best = lesser(best, both * power_of_two_at_least(divide_up(least, both)));
    }
    return best;
}

static bool read_eps(struct context *context, const struct value *value, float *eps) {
    if (value->kind != VALUE_SCALAR || value->scalar.kind == KIND_COMPLEX)
        return value_expected(context, value, "a real number as eps");
    double number = scalar_real(number_pin(context, value->scalar));
    *eps = (float)fmin(fmax(number, 1e-30), 1);
    return (number > 0 && number < 1) ||
           FAIL(context->error, ERROR_INVALID, "eps must lie between 0 and 1, not be %g", number);
}

/* The arguments are `isign` and `modeord`. */
static bool read_options(struct context *context, const struct value *const *arguments, float eps,
                         struct nufft *nufft) {
    int64_t sign, order;
    if (!value_to_integer(context, arguments[0], &sign) ||
        !value_to_integer(context, arguments[1], &order))
        return false;
    nufft->width = window_width(eps, nufft->batches.data->dtype == DTYPE_COMPLEX64);
    nufft->is_positive = sign >= 0;
    nufft->in_fft_order = order;
    return order == 0 || order == 1 ||
           FAIL(context->error, ERROR_INVALID, "modeord must be 0 or 1");
}

static bool read_modes(struct context *context, const struct value *value, struct shape *modes) {
    return values_to_shape(context, &value, 1, modes) && shape_check(modes, context->error) &&
           ((modes->rank >= 1 && modes->rank <= MAX_GRID_AXES) ||
            FAIL(context->error, ERROR_INVALID, "n_modes must have 1, 2 or 3 lengths, not %d",
                 modes->rank));
}

static struct shape last_extents(const struct node *node, int count) {
    return shape_reduced(node->shape, axis_bit(node->shape->rank - count) - 1, false);
}

static struct shape grid_for(struct shape modes) {
    for (int axis = 0; axis < modes.rank; axis++)
        modes.extent[axis] = grid_extent(modes.extent[axis]);
    return modes;
}

/* Divides modes by the window's transform, and brings them from one order to another. */
static const struct node *deconvolved(struct context *context, const struct nufft *nufft,
                                      const struct node *node, bool is_result) {
    const struct value *arguments[] = {
        value_of_node(context, node),
        tuple_of_shape(context, &nufft->cells),
        value_of_integer(context, nufft->width),
        value_of_scalar(context, (struct scalar){KIND_REAL, .real = window_beta(nufft->width)}),
        value_of_bool(context, nufft->in_fft_order && !is_result),
        value_of_bool(context, nufft->in_fft_order && is_result)};
    int count = sizeof arguments / sizeof(struct value *);
    for (int i = 0; i < count; i++) {
        if (!arguments[i])
            return NULL;
    }
    return value_to_array(context, evaluate_call(context, "_deconvolved", arguments, count));
}

/* Along one axis, from cells to modes or back. The lowest mode lies below 0, and so wraps. */
static const struct node *transformed(struct context *context, const struct nufft *nufft,
                                      const struct node *node, int axis, bool gives_modes) {
    if (!node)
        return NULL;
    int64_t cells = nufft->cells.extent[axis], modes = nufft->modes.extent[axis],
            lowest = (cells - modes / 2) % cells;
    struct fourier_stage fourier;
    struct shape shape = *node->shape;
    axis += shape.rank - nufft->modes.rank;
    memset(&fourier, 0, sizeof fourier);
    fourier.stage =
        (struct stage){.operands = {node}, .axes = axis_bit(axis), .option = nufft->is_positive};
    fourier.scaling = SCALING_NONE;
    fourier.lines[axis].length = cells;
    *(gives_modes ? &fourier.lines[axis].kept_start : &fourier.lines[axis].given_start) = lowest;
    shape.extent[axis] = gives_modes ? greater(modes, 2) : cells;
    node = node_fourier(context, fourier, node->dtype, &shape);
    return gives_modes ? node_cropped(context, node, axis, 0, modes) : node;
}

static const struct node *grid_to_modes(struct context *context, const struct batches *batches,
                                        const struct node *points, const struct node *node) {
    (void)points;
    const struct nufft *nufft = (const struct nufft *)batches;
    for (int axis = nufft->modes.rank - 1; axis >= 0; axis--)
        node = transformed(context, nufft, node, axis, true);
    return deconvolved(context, nufft, node, true);
}

static const struct node *points_to_modes(struct context *context, const struct batches *batches,
                                          const struct node *points, const struct node *values) {
    const struct nufft *nufft = (const struct nufft *)batches;
    struct shape grids = shape_of_batch(values, &nufft->cells);
    return grid_to_modes(context, batches, NULL,
                         node_spread(context, points, values, &grids, nufft->width));
}

static const struct node *modes_to_points(struct context *context, const struct batches *batches,
                                          const struct node *points, const struct node *node) {
    const struct nufft *nufft = (const struct nufft *)batches;
    node = deconvolved(context, nufft, node, false);
    for (int axis = 0; axis < nufft->modes.rank; axis++)
        node = transformed(context, nufft, node, axis, false);
    return node_interpolated(context, points, node, nufft->width);
}

static const struct value *transform(struct context *context, const struct nufft *nufft,
                                     batch_function *function, const struct shape *result) {
    return shape_check(&nufft->cells, context->error)
               ? value_of_node(context, batches_apply(context, &nufft->batches, function, result,
                                                      shape_size(&nufft->cells)))
               : NULL;
}

OP_FUNCTION(type_1) {
    struct nufft nufft;
    float eps = 0;
    const struct node *points = value_to_points(context, arguments[0]),
                      *values = points ? value_to_strengths(context, arguments[1], points) : NULL;
    if (!values || !read_modes(context, arguments[2], &nufft.modes))
        return NULL;
    while (value_is_integer(arguments[2]) && nufft.modes.rank < points_axes(points))
        nufft.modes.extent[nufft.modes.rank++] = nufft.modes.extent[0];
    if (nufft.modes.rank != points_axes(points))
        return REFUSE(context, "n_modes %s does not match points with %d coordinates each",
                      shape_format(&nufft.modes).string, points_axes(points));
    nufft.cells = grid_for(nufft.modes);
    return batches_arrange(context, points, values, 1, &nufft.batches) &&
                   read_eps(context, arguments[3], &eps) &&
                   read_options(context, arguments + 4, eps, &nufft)
               ? transform(context, &nufft, points_to_modes, &nufft.modes)
               : NULL;
}

OP_FUNCTION(type_2) {
    struct nufft nufft;
    float eps = 0;
    const struct node *points = value_to_points(context, arguments[0]),
                      *modes = points ? value_to_complex(context, arguments[1]) : NULL;
    if (!modes || !batches_arrange(context, points, modes, points_axes(points), &nufft.batches) ||
        !read_eps(context, arguments[2], &eps) ||
        !read_options(context, arguments + 3, eps, &nufft))
        return NULL;
    nufft.modes = last_extents(modes, points_axes(points));
    nufft.cells = grid_for(nufft.modes);
    return transform(context, &nufft, modes_to_points, &(struct shape){1, {points_count(points)}});
}

OP_FUNCTION(finish) {
    struct nufft nufft;
    float eps = 0;
    const struct node *grid = value_to_complex(context, arguments[0]);
    if (!grid || !read_modes(context, arguments[1], &nufft.modes) ||
        !batches_arrange(context, NULL, grid, nufft.modes.rank, &nufft.batches) ||
        (value_unless_none(arguments[2]) && !read_eps(context, arguments[2], &eps)) ||
        !scope_match_eps(context, grid, &eps))
        return NULL;
    if (eps == 0)
        return REFUSE(context, "nothing has been spread into this grid since it was written: give "
                               "the eps that it was made with");
    nufft.cells = last_extents(grid, nufft.modes.rank);
    for (int axis = 0; axis < nufft.modes.rank; axis++) {
        if (nufft.cells.extent[axis] < 2 * nufft.modes.extent[axis])
            return REFUSE(
                context,
                "a grid of %s is too small for %s modes: each axis needs twice as many cells",
                shape_format(&nufft.cells).string, shape_format(&nufft.modes).string);
    }
    return read_options(context, arguments + 3, eps, &nufft)
               ? transform(context, &nufft, grid_to_modes, &nufft.modes)
               : NULL;
}

static bool check_grid(struct context *context, const struct value *grid,
                       const struct node *points) {
    if (grid->kind != VALUE_ARRAY || !node_access(grid->node) ||
        dtype_kind(grid->node->dtype) != KIND_COMPLEX)
        return FAIL(context->error, ERROR_INVALID,
                    "the grid must be a complex array, or a view of one");
    const struct shape *shape = grid->node->shape;
    int first = shape->rank - points_axes(points);
    bool fits = first >= 0;
    for (int axis = first; fits && axis < shape->rank; axis++)
        fits = shape->extent[axis] >= 2;
    return fits || FAIL(context->error, ERROR_INVALID,
                        "a grid of %s is too small for points with %d coordinates each",
                        shape_format(shape).string, points_axes(points));
}

OP_FUNCTION(spread) {
    struct batches grids, values;
    float eps = 0;
    const struct node *points = value_to_points(context, arguments[1]),
                      *strengths =
                          points ? value_to_strengths(context, arguments[2], points) : NULL;
    if (!strengths || !check_grid(context, arguments[0], points) ||
        !read_eps(context, arguments[3], &eps))
        return NULL;
    const struct node *grid = arguments[0]->node;
    struct shape each = *grid->shape;
    each.rank -= points_axes(points) - 1;
    each.extent[each.rank - 1] = points_count(points);
    if (!batches_arrange(context, points, grid, points_axes(points), &grids))
        return NULL;
    if (shape_size(grids.data->shape) != shape_size(grid->shape))
        return REFUSE(context, "points of shape %s have more frames than the grid of %s",
                      shape_format(points->shape).string, shape_format(grid->shape).string);
    strengths = node_broadcast(context, node_cast(context, strengths, grid->dtype), &each);
    if (!strengths || !batches_arrange(context, points, strengths, 1, &values) ||
        !scope_match_eps(context, grid, &eps) || !scope_expect_write(context, grid) ||
        !scope_set_eps(context, grid, eps))
        return NULL;
    if (shape_size(&each) == 0)
        return arguments[0];
    const struct node *added = node_spread(context, values.points, values.data, grids.data->shape,
                                           window_width(eps, grid->dtype == DTYPE_COMPLEX64));
    return added && lower_spread_onto(context, added, grids.data) ? arguments[0] : NULL;
}

struct op nufft_ops[] = {
    {"nufft1", "points, c, n_modes, eps=1e-6, isign=1, modeord=0", .apply = type_1},
    {"nufft2", "points, f, eps=1e-6, isign=-1, modeord=0", .apply = type_2},
    {"nufft_spread", "grid, /, points, c, eps=1e-6", OP_STATEMENT, .apply = spread},
    {"nufft_finish", "grid, n_modes, eps=None, isign=1, modeord=0", .apply = finish},
    {"_deconvolved", "a, cells, width, beta, from_fft_order, to_fft_order",
     .definition =
         "axes = _axes(None, a.ndim)[2:]; a = fftshift(a, axes) if from_fft_order else a;"
         "a = a * _corrections(a.ndim - 2, a.shape[2:], cells, width, beta, a.real.dtype);"
         "ifftshift(a, axes) if to_fft_order else a"},
    /* The window's Fourier transform is width * sinh(r) / r / exp(beta). */
    {"_corrections", "rank, modes, cells, width, beta, dtype",
     .definition =
         "k = (arange(modes[-1]) - modes[-1] // 2) * (3.141592653589793 * width / cells[-1]);"
         "r = sqrt(beta * beta - k * k);"
         "last = (exp(k * k / (beta + r)) * r * (2 / width) / (1 - exp(-2 * r))).astype(dtype);"
         "last if rank == 1 else _corrections(rank - 1, modes[:-1], cells[:-1], width, beta, "
         "dtype)[..., None] * last"},
    {0},
};
