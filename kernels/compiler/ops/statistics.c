/* Statistics and differences, defined from the reductions and sorts. */
#include "kernels/compiler/ops/op.h"

#define SPREAD \
    "a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, correction=None", OP_METHOD
#define CUMULATIVE "x, /, *, axis=None, dtype=None, out=None, include_initial=False", 0
#define EXTREME "a, axis=None, out=None, keepdims=False", 0

// clang-format off
struct op statistic_ops[] = {
    {"var", SPREAD, .definition =
     "_require(True if correction == None else ddof == 0, 'give ddof or correction, not both');"
     "d = asarray(a) - mean(a, axis, dtype, keepdims=True);"
     "total = sum(d.real**2 + d.imag**2 if _kind(d) == 3 else d**2, axis, dtype, keepdims=keepdims);"
     "n = _product((a.shape[k] for k in _axes(axis, a.ndim)));"
     "(total / maximum(n - (ddof if correction == None else correction), 0)).astype(total.dtype)"},
    {"std", SPREAD, .definition = "sqrt(var(a, axis, dtype, None, ddof, keepdims, correction=correction))"},
    {"median", "a, axis=None, out=None, overwrite_input=False, keepdims=False", 0, .definition =
     "axes = _distinct(axis, a.ndim); others = _others(axes, a.ndim);"
     "n = _product((a.shape[k] for k in axes));"
     "s = sort(a.transpose(others + axes).reshape((a.shape[k] for k in others) + (n,)));"
     "m = mean(s[..., (n - 1) // 2 : n // 2 + 1], -1);"
     "m = where(isnan(s[..., -1]), s[..., -1], m) if (n > 0) & (_kind(s) > 1) else m;"
     "expand_dims(m, axes) if keepdims else m"},
    {"amin", EXTREME, .definition = "min(a, axis, keepdims=keepdims)"},
    {"amax", EXTREME, .definition = "max(a, axis, keepdims=keepdims)"},
    {"count_nonzero", "a, axis=None, *, keepdims=False", 0, .definition =
     "sum(a.astype(bool), axis, keepdims=keepdims)"},
    {"cumprod", "a, axis=None, dtype=None, out=None", OP_METHOD, .definition =
     "_accumulate('multiply', a, axis, dtype)"},
    {"cumulative_sum", CUMULATIVE, .definition = "_cumulative('add', 0, x, axis, dtype, include_initial)"},
    {"cumulative_prod", CUMULATIVE, .definition =
     "_cumulative('multiply', 1, x, axis, dtype, include_initial)"},
    {"diff", "a, n=1, axis=-1, prepend=..., append=...", 0, .definition =
     "n = _integer(n); _require((n >= 0) & (n <= 64), 'diff takes an order from 0 to 64');"
     "asarray(a) if n == 0 else _diff(_flanked(a, _axis(axis, a.ndim), (prepend, a, append)), n,"
     "                                _axis(axis, a.ndim))"},

    {"_cumulative", "function, first, x, axis, dtype, include_initial", .definition =
     "_require((axis != None) | (x.ndim <= 1), 'an array of several axes needs axis=');"
     "y = _accumulate(function, x, axis, dtype); k = 0 if axis == None else _axis(axis, y.ndim);"
     "concatenate((full(_resized(y, k, 1), first, y.dtype), y), k) if include_initial else y"},
    {"_flanked", "a, k, parts", .definition =
     "concatenate((x if x.ndim else full(_resized(a, k, 1), x) for x in parts if x != ...), k)"},
    /* Each order doubles the expression, so some are stored. */
    {"_diff", "a, n, k", .definition =
     "x = _along(a, k, _slice(1)); y = _along(a, k, _slice(0, -1));"
     "d = x - y if _kind(a) else x != y;"
     "d if n == 1 else _diff(_stored(d) if n % 4 == 1 else d, n - 1, k)"},
    {0},
};
// clang-format on
