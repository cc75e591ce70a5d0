/* Non-uniform FFTs: spreading or interpolation, and the ordinary transform of a grid of twice the
 * modes. That goes an axis at a time, so that no line of mere padding is transformed. */
#include "kernels/compiler/ops/op.h"
#include "kernels/compiler/ops/scope.h"
#include "kernels/compiler/passes/checks.h"
#include "kernels/compiler/passes/gridding.h"
#include "kernels/compiler/passes/lower.h"

enum { MIN_GRID_EXTENT = 16, PARTS_IN_THE_MEMORY = 16, MAX_PARTS = 1024 };

/* For so many modes. It is even, and has no prime factor above 5. */
OP_FUNCTION(grid_extent) {
    int64_t least = greater(2 * arguments[0]->scalar.integer, MIN_GRID_EXTENT), best = INT64_MAX;
    for (int64_t fives = 2; fives < 5 * least; fives *= 5) {
        for (int64_t both = fives; both < 3 * least; both *= 3)
            best = lesser(best, both * power_of_two_at_least(divide_up(least, both)));
    }
    return value_of_integer(context, best);
}

/* (a, cells): how many of a batch's grids go in one part. That does not depend on what memory is
 * free, so nor do the bits. */
OP_FUNCTION(grids_in_a_part) {
    const struct node *a = arguments[0]->node;
    size_t elements = context->options.memory_bytes / PARTS_IN_THE_MEMORY / dtype_size(a->dtype);
    return value_of_integer(context, greater((int64_t)elements / arguments[1]->scalar.integer,
                                             divide_up(shape_span(a->shape, 0, 2), MAX_PARTS)));
}

/* Points are read again after their check and their sort. */
OP_FUNCTION(checked_points) {
    static const struct precondition finite = {ERROR_BOUNDS, "the points' coordinate",
                                               "is not finite"};
    const struct node *points =
        node_cast(context, node_unshared(context, arguments[0]->node), DTYPE_FLOAT64);
    const struct node *wrong =
        node_unary(context, FUNCTION_INVERT, node_unary(context, FUNCTION_ISFINITE, points));
    return checks_forbid(context, wrong, &finite) ? value_of_node(context, points) : NULL;
}

/* Pinned, and rounded as a grid remembers it. */
OP_FUNCTION(tolerance) {
    if ((arguments[0]->kind != VALUE_SCALAR || arguments[0]->scalar.kind == KIND_COMPLEX) &&
        !value_expected(context, arguments[0], "a real number as eps"))
        return NULL;
    double eps = scalar_real(number_pin(context, arguments[0]->scalar));
    return eps > 0 && eps < 1 ? value_of_real(context, (float)fmax(eps, 1e-30))
                              : REFUSE(context, "eps must lie between 0 and 1, not be %g", eps);
}

OP_FUNCTION(matched_eps) {
    float eps = (float)arguments[1]->scalar.real;
    return scope_match_eps(context, arguments[0]->node, &eps) ? value_of_real(context, eps) : NULL;
}

OP_FUNCTION(width_of) {
    bool is_single = arguments[1]->node->dtype == DTYPE_COMPLEX64;
    return value_of_integer(context, window_width((float)arguments[0]->scalar.real, is_single));
}

OP_FUNCTION(beta_of) {
    return value_of_real(context, window_beta((int)arguments[0]->scalar.integer));
}

OP_FUNCTION(spread) {
    struct shape grids;
    return values_to_shape(context, arguments + 2, 1, &grids)
               ? value_of_node(context, node_spread(context, arguments[0]->node, arguments[1]->node,
                                                    &grids, (int)arguments[3]->scalar.integer))
               : NULL;
}

OP_FUNCTION(interpolate) {
    return value_of_node(context, node_interpolated(context, arguments[0]->node, arguments[1]->node,
                                                    (int)arguments[2]->scalar.integer));
}

OP_FUNCTION(writable_grid) {
    const struct value *grid = arguments[0];
    return grid->kind == VALUE_ARRAY && node_access(grid->node) &&
                   dtype_kind(grid->node->dtype) == KIND_COMPLEX
               ? grid
               : REFUSE(context, "the grid must be a complex array, or a view of one");
}

/* (grids, eps, spread), where the last is None if there is nothing to add. */
OP_FUNCTION(add_to_grids) {
    const struct node *grids = arguments[0]->node;
    return scope_expect_write(context, grids) &&
                   scope_set_eps(context, grids, (float)arguments[1]->scalar.real) &&
                   (!value_unless_none(arguments[2]) ||
                    lower_spread_onto(context, arguments[2]->node, grids))
               ? arguments[0]
               : NULL;
}

// clang-format off
struct op nufft_ops[] = {
    {"nufft1", "points, c, n_modes, eps=1e-6, isign=1, modeord=0", .definition =
     "k = _points(points); c = _strengths(c, k); d = k.shape[-1];"
     "modes = _modes(n_modes) * (d if _is_number(_as_numbers(n_modes)) else 1);"
     "_require(_len(modes) == d, 'n_modes {} does not match points with {} coordinates each', modes, d);"
     "_nufft('from points', k, c, modes, (_grid_extent(n) for n in modes), _eps(eps), isign, modeord)"},
    {"nufft2", "points, f, eps=1e-6, isign=-1, modeord=0", .definition =
     "k = _points(points); f = _as_complex(f); modes = _last_extents(f, k.shape[-1]);"
     "_nufft('to points', k, f, modes, (_grid_extent(n) for n in modes), _eps(eps), isign, modeord)"},
    {"nufft_spread", "grid, /, points, c, eps=1e-6", OP_STATEMENT, .definition =
     "k = _points(points); c = _strengths(c, k); d = k.shape[-1]; grid = _writable_grid(grid);"
     "_require(_len((n for n in grid.shape[-d:] if n >= 2)) == d,"
     "         'a grid of {} is too small for points with {} coordinates each', grid.shape, d);"
     "eps = _eps(eps); framed = _by_frames(k, grid, d); grids = framed[1];"
     "_require(grids.size == grid.size, 'points of shape {} have more frames than the grid of {}',"
     "         k.shape, grid.shape);"
     "c = _by_frames(k, full(grid.shape[:-d] + c.shape[-1:], c, grid.dtype), 1)[1];"
     "_add_to_grids(grids, _match_eps(grid, eps),"
     "              _spread_points(framed[0], c, grids.shape, _width(eps, c)) if c.size else None)"},
    {"nufft_finish", "grid, n_modes, eps=None, isign=1, modeord=0", .definition =
     "grid = _as_complex(grid); modes = _modes(n_modes); cells = _last_extents(grid, _len(modes));"
     "eps = _match_eps(grid, 0.0 if eps == None else _eps(eps));"
     "_require(eps > 0, 'nothing has been spread into this grid since it was written: give the eps"
     " that it was made with');"
     "(_require(cells[i] >= 2 * modes[i], 'a grid of {} is too small for {} modes: each axis needs"
     " twice as many cells', cells, modes) for i in _range(_len(modes)));"
     "_nufft('from grids', zeros((1, 1)), grid, modes, cells, eps, isign, modeord)"},

    /* (…, count, axes) in float64. */
    {"_points", "points", .definition =
     "k = asarray(points); _require(_kind(k) < 3, 'points must be real, with a column for each axis');"
     "_require((k.shape[-1] >= 1) & (k.shape[-1] <= 3) if k.ndim > 1 else k.ndim == 1,"
     "         'points must have shape (M,) or (..., M, d), where d is 1, 2 or 3, not {}', k.shape);"
     "k = _checked_points(k); k if k.ndim > 1 else k.reshape(k.size, 1)"},
    {"_strengths", "c, k", .definition =
     "c = _as_complex(c); _require(c.shape[-1] == k.shape[-2] if c.ndim else False,"
     "  'c has shape {}, but its last axis must match the {} points', c.shape, k.shape[-2]); c"},
    {"_modes", "n_modes", .definition =
     "modes = zeros(n_modes).shape; n = _len(modes);"
     "_require((n >= 1) & (n <= 3), 'n_modes must have 1, 2 or 3 lengths, not {}', n); modes"},
    {"_last_extents", "a, rank", .definition =
     "_require(a.ndim >= rank, 'an array of shape {} has too few axes for a transform along {}',"
     "         a.shape, rank); a.shape[-rank:]"},
    /* Broadcasts the leading axes, and makes two of them: the frames, along which the points differ,
     * and the batch that shares each frame's. Gives the points as (frames, count, axes), the array
     * as (frames, batch, …), which axes were the frames', and the leading shape with those first. */
    {"_by_frames", "k, a, rank", .definition =
     "frames = k.shape[:-2]; leading = _common_shape((a.shape[:-rank], frames)); each = a.shape[-rank:];"
     "axes = (i + _len(leading) - _len(frames) for i in _range(_len(frames)) if frames[i] != 1);"
     "a = full(leading + each, a); n = _len(axes); a = moveaxis(a, axes, _range(n)) if n else a;"
     "two = (_product(frames), _product(a.shape[n:-rank]));"
     "(k.reshape(two[:1] + k.shape[-2:]), a.reshape(two + each), axes, a.shape[:-rank])"},
    {"_nufft", "way, k, a, modes, cells, eps, isign, modeord", .definition =
     "framed = _by_frames(k, a, 1 if way == 'from points' else _len(modes)); a = framed[1];"
     "plan = (way, modes, cells, _width(eps, a), _integer(isign) >= 0, _integer(modeord) == 1);"
     "_require(plan[-1] | (_integer(modeord) == 0), 'modeord must be 0 or 1');"
     "shape = framed[3] + (k.shape[-2:-1] if way == 'to points' else modes); n = _product(cells);"
     "y = zeros(shape, a.dtype) if (_product(shape) == 0) | (a.size == 0) else"
     "    _unframed(_in_parts(framed[0], a, _grids_in_a_part(a, n), plan), shape);"
     "moveaxis(y, _range(_len(framed[2])), framed[2]) if _len(framed[2]) else y"},
    /* A stage can write a target of any order through a subscript, but not through a reshape. */
    {"_unframed", "y, shape", .definition =
     "(y[0] if (y.shape[0] == 1) & (y.ndim == _len(shape) + 1) else y).reshape(shape)"},
    {"_in_parts", "k, a, most, plan", .definition =
     "_one_part(k, a, plan) if a.shape[0] * a.shape[1] <= most else _in_halves(k, a, most, plan)"},
    /* Cuts the frames, or else the batch, between whole parts. Of the work, which decides whether
     * the result goes through scratch, it is enough to know that it is much. */
    {"_in_halves", "k, a, most, plan", .definition =
     "axis = 0 if a.shape[0] > 1 else 1; n = a.shape[axis]; fit = most if axis else most // a.shape[1];"
     "parts = -(-n // fit) if fit else n; cut = -(-n // parts) * (parts // 2);"
     "halves = (_in_parts(k if axis else k[half], _along(a, axis, half), most, plan)"
     "          for half in (_slice(0, cut), _slice(cut)));"
     "each = _product(plan[1]) + _product(plan[2]) + k.shape[1];"
     "_join(halves, axis, a.dtype, 32.0 * a.shape[0] * a.shape[1] * each)"},
    {"_one_part", "k, a, plan", .definition =
     "way = plan[0]; modes = plan[1]; cells = plan[2]; width = plan[3]; is_positive = plan[4];"
     "in_fft_order = plan[5]; axes = _range(2 + _len(modes))[2:]; is_result = way != 'to points';"
     "a = _spread_points(k, a, a.shape[:2] + cells, width) if way == 'from points' else a;"
     "a = _to_modes(a, modes, is_positive) if is_result else fftshift(a, axes) if in_fft_order else a;"
     "a = a * _corrections(modes, cells, width, _beta(width), finfo(a.dtype));"
     "(ifftshift(a, axes) if in_fft_order else a) if is_result else"
     " _interpolate(k, _to_cells(a, cells, is_positive), width)"},
    /* The lowest mode lies below 0, and so wraps. */
    {"_to_modes", "a, modes, is_positive", .definition =
     "k = 1 + _len(modes); n = modes[-1]; m = a.shape[k];"
     "a = _fourier(a, ((k, m, n if n > 1 else 2, 0, -(n // 2) % m),), is_positive, 0, a.dtype);"
     "a = a if n > 1 else _along(a, k, _slice(0, 1));"
     "a if k == 2 else _to_modes(a, modes[:-1], is_positive)"},
    {"_to_cells", "a, cells, is_positive", .definition =
     "k = a.ndim - _len(cells); m = cells[0];"
     "a = _fourier(a, ((k, m, m, -(a.shape[k] // 2) % m),), is_positive, 0, a.dtype);"
     "a if _len(cells) == 1 else _to_cells(a, cells[1:], is_positive)"},
    /* One over the window's Fourier transform, which is width * sinh(r) / r / exp(beta). */
    {"_corrections", "modes, cells, width, beta, dtype", .definition =
     "k = (arange(modes[-1]) - modes[-1] // 2) * (pi * width / cells[-1]);"
     "r = sqrt(beta * beta - k * k);"
     "last = (exp(k * k / (beta + r)) * r * (2 / width) / (1 - exp(-2 * r))).astype(dtype);"
     "last if _len(modes) == 1 else"
     " _corrections(modes[:-1], cells[:-1], width, beta, dtype)[..., None] * last"},

    {"_grid_extent", "modes", .apply = grid_extent},
    {"_grids_in_a_part", "a, cells", .apply = grids_in_a_part},
    {"_checked_points", "k", .apply = checked_points},
    {"_eps", "eps", .apply = tolerance},
    {"_match_eps", "grid, eps", .apply = matched_eps},
    {"_width", "eps, a", .apply = width_of},
    {"_beta", "width", .apply = beta_of},
    {"_spread_points", "k, c, shape, width", .apply = spread},
    {"_interpolate", "k, grids, width", .apply = interpolate},
    {"_writable_grid", "grid", .apply = writable_grid},
    {"_add_to_grids", "grids, eps, spread", .apply = add_to_grids},
    {0},
};
// clang-format on
