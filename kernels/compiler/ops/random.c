/* Random numbers. An element is a function of the seed and its place, so nothing is stored. */
#include "kernels/compiler/ops/op.h"

// clang-format off
struct op random_ops[] = {
    {"random.uniform", "shape, *, seed=None, dtype=float64", 0, .definition =
     "t = _computed(dtype); i = _counters(shape, seed, 0); x = philox_low(i, seed);"
     "_fraction(x, 53, t) if t == float64 else _fraction(x, 24, t) if t == float32 else"
     " _complex(_fraction(x, 53, float64), _fraction(philox_high(i, seed), 53, float64))"
     " if t == complex128 else"
     " _complex(_fraction(x, 24, float32), _fraction(x >> 32, 24, float32)) if t == complex64 else"
     " _require(False, 'random.uniform needs a floating dtype')"},
    /* Box and Muller's method. A complex number's parts each have half of its variance. */
    {"random.normal", "shape, *, seed=None, dtype=float64", 0, .definition =
     "t = _computed(dtype); part = finfo(t); i = _counters(shape, seed, 1); x = philox_low(i, seed);"
     "u = _fraction(x, 32, part) + 2.0**-33 if part == float32 else _fraction(x, 53, part) + 2.0**-54;"
     "turn = _fraction(x >> 32, 24, part) if part == float32 else"
     "       _fraction(philox_high(i, seed), 53, part);"
     "radius = sqrt(log(u) * (-2 if t == part else -1)); phase = turn * (2 * pi) - pi;"
     "radius * cos(phase) if t == part else _complex(radius * cos(phase), radius * sin(phase))"},
    /* The whole part of the span times a fraction of 128 bits, so that no span shows a bias. */
    {"random.integers", "shape, low, high=None, *, seed=None, dtype=int64", 0, .definition =
     "least = 0 if high == None else low; end = low if high == None else high; t = iinfo(dtype);"
     "_require((_kind(least) == 1) & (_kind(end) == 1) & _is_number(least) & _is_number(end),"
     "         'the limits of random.integers are plain integers');"
     "_require(least < end, 'random.integers needs low < high');"
     "_require((least >= t.min) & (end - 1 <= t.max), 'these limits do not fit the dtype');"
     "i = _counters(shape, seed, 2); span = asarray(end) - least; x = philox_high(i, seed);"
     "rest = x * span; more = rest + multiply_high(philox_low(i, seed), span);"
     "(multiply_high(x, span) + ((more ^ int64.min) < (rest ^ int64.min)) + least).astype(t)"},

    /* Each function has counters of its own, so that one seed may serve them all. */
    {"_counters", "shape, seed, stream", .definition =
     "_require(False if seed == None else (_kind(seed) == 1) & (seed.ndim == 0),"
     "         'random numbers need one integer as seed=');"
     "arange(stream << 60, (stream << 60) + _product(shape)).reshape(shape)"},
    {"_fraction", "x, bits, dtype", .definition =
     "(x & (1 << bits) - 1).astype(dtype) * 2.0**-bits"},
    {0},
};
// clang-format on
