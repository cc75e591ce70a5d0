/* NumPy's Fourier transforms, split into stages of a few distinct axes each. */
#include "kernels/compiler/ops/fourier.h"
#include "kernels/compiler/ops/op.h"

/* (a, lines, inverse, scaling, dtype). A line is its axis, its length, the result's extent, and
 * unless they are 0, where in it the operand and the result start. */
OP_FUNCTION(stage) {
    struct fourier_stage fourier = {
        {.operands = {arguments[0]->node}, .option = arguments[2]->scalar.integer},
        .scaling = arguments[3]->scalar.integer};
    struct shape shape = *arguments[0]->node->shape;
    for (int i = 0; i < arguments[1]->count; i++) {
        struct shape line = {0};
        if (!values_to_shape(context, arguments[1]->items + i, 1, &line))
            return NULL;
        int axis = (int)line.extent[0];
        fourier.stage.axes |= axis_bit(axis);
        fourier.lines[axis] = (struct line){line.extent[1], line.extent[3], line.extent[4]};
        shape.extent[axis] = line.extent[2];
    }
    enum dtype dtype;
    return value_to_dtype(context, arguments[4], &dtype)
               ? value_of_node(context, node_fourier(context, fourier, dtype, &shape))
               : NULL;
}

#define OF_ONE "a, n=None, axis=-1, norm=None, out=None", 0
#define OF_TWO "a, s=None, axes=(-2, -1), norm=None, out=None", 0
#define OF_ANY "a, s=None, axes=None, norm=None, out=None", 0

// clang-format off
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
    /* The axes go in NumPy's order, which matters where one is repeated. */
    {"fftn", OF_ANY, .definition =
     "a = asarray(a); scaling = _scaling(norm, False);"
     "_complex_fft(a, _lines(a, s, axes)[::-1], False, scaling)"},
    {"ifftn", OF_ANY, .definition =
     "a = asarray(a); scaling = _scaling(norm, True);"
     "_complex_fft(a, _lines(a, s, axes)[::-1], True, scaling)"},
    {"rfftn", OF_ANY, .definition =
     "a = asarray(a); scaling = _scaling(norm, False); lines = _lines(a, s, axes, 'from real');"
     "_require(_kind(a) < 3, 'this transform takes real numbers, not {}: use .real, or fft', a.dtype);"
     "k = lines[-1][0]; n = lines[-1][1]; t = _result_type(a, 1j); a = _cut(a.astype(finfo(t)), k, n);"
     "a = _fourier(a, ((k, n, n // 2 + 1),), False, scaling, t) if n > 1 else a.astype(t);"
     "_complex_fft(a, lines[-2::-1], False, scaling)"},
    {"irfftn", OF_ANY, .definition =
     "a = asarray(a); scaling = _scaling(norm, True); lines = _lines(a, s, axes, 'to real');"
     "k = lines[-1][0]; n = lines[-1][1];"
     "a = _cut(_complex_fft(_as_complex(a), lines[:-1], True, scaling), k, n // 2 + 1);"
     "_fourier(a, ((k, n, n),), True, scaling, finfo(a.dtype)) if n > 1 else a.real"},
    {"fftfreq", "n, d=1.0, dtype=None", 0, .definition =
     "_require(_integer(n) > 0, 'fftfreq needs at least one point');"
     "asarray(where(arange(n) <= (n - 1) // 2, arange(n), arange(-n, 0)) * (1 / (n * d)), dtype)"},
    {"rfftfreq", "n, d=1.0, dtype=None", 0, .definition =
     "_require(_integer(n) > 0, 'rfftfreq needs at least one point');"
     "asarray(arange(n // 2 + 1) * (1 / (n * d)), dtype)"},

    {"_length", "n", .definition =
     "None if n == None else _require(_integer(n) != -1, 'cannot transform -1 points');"
     "None if n == None else (n,)"},
    {"_opposite", "norm", .definition =
     "'forward' if (norm == None) | (norm == 'backward') else 'backward' if norm == 'forward' else norm"},
    /* As in `enum scaling`. */
    {"_scaling", "norm, inverse", .definition =
     "2 * inverse if (norm == None) | (norm == 'backward') else 1 if norm == 'ortho' else"
     " 2 - 2 * inverse if norm == 'forward' else"
     " _require(False, 'unknown norm {}: expected backward, ortho or forward', norm)"},
    {"_tuple", "x", .definition =
     "_require(True if _len(x) >= 0 else ndim(x) == 1, 'expected a tuple, found {}', x); _integers(x)"},
    /* (axis, length, length) for each axis that is listed. */
    {"_lines", "a, s, axes, kind='complex'", .definition =
     "s = None if s == None else _tuple(s);"
     "axes = _tuple(axes) if axes != None else None if s == None else (i - _len(s) for i in _range(_len(s)));"
     "axes = _axes(axes, a.ndim); n = _len(axes); whole = (a.shape[k] for k in axes);"
     "_require(True if s == None else _len(s) == n, \"'s' needs a length for each of {} axes\", n);"
     "_require((n > 0) | (kind == 'complex'), 'a real transform needs an axis');"
     "s = (whole[i] if s[i] == -1 else s[i] for i in _range(n)) if s != None else"
     "    whole[:-1] + (2 * whole[-1] - 2,) if kind == 'to real' else whole;"
     "(_require(length > 0, 'cannot transform {} points', length) for length in s);"
     "((axes[i], s[i], s[i]) for i in _range(n))"},
    /* To at most n points. An empty axis is padded at once. */
    {"_cut", "a, k, n", .definition =
     "zeros(_resized(a, k, n), a.dtype) if a.shape[k] == 0 else"
     " _along(a, k, _slice(0, n)) if a.shape[k] > n else a"},
    {"_as_complex", "a", .definition = "a = asarray(a); a if _kind(a) == 3 else a.astype(_result_type(a, 1j))"},
    /* A stage takes lines until it has three, or the next one's axis. */
    {"_complex_fft", "a, lines, inverse, scaling, taken=()", .definition =
     "takes = (_len(taken) < 3) & (_count((x[0] for x in taken), lines[0][0]) == 0) if _len(lines) else False;"
     "_complex_fft(_cut(_as_complex(a), lines[0][0], lines[0][1]), lines[1:], inverse, scaling,"
     "             taken + lines[:1] if lines[0][1] > 1 else taken) if takes else"
     " _complex_fft(_fourier(a, taken, inverse, scaling, a.dtype), lines, inverse, scaling)"
     " if _len(taken) else a"},
    {"_fourier", "a, lines, inverse, scaling, dtype", .apply = stage},
    {0},
};
// clang-format on
