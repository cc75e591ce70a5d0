/* Random numbers. An element is a function of the seed and its place, so nothing is stored. */
#include "kernels/compiler/ops/op.h"

// clang-format off
struct op random_ops[] = {
    {"random.uniform", "shape, *, seed=None, dtype=float64", 0, .definition =
     "t = _computed(dtype); i = _places(shape, seed, 0, t);"
     "z = uniform32(i, seed) if finfo(t) == float32 else uniform64(i, seed); z if t == z.dtype else z.real"},
    /* A complex number's parts each have half of its variance. */
    {"random.normal", "shape, *, seed=None, dtype=float64", 0, .definition =
     "t = _computed(dtype); i = _places(shape, seed, 1, t);"
     "z = normal32(i, seed) if finfo(t) == float32 else normal64(i, seed);"
     "_complex(z.real * 0.5**0.5, z.imag * 0.5**0.5) if t == z.dtype else z.real"},
    /* The whole part of the span times a fraction of 128 bits, so that no span shows a bias. */
    {"random.integers", "shape, low, high=None, *, seed=None, dtype=int64", 0, .definition =
     "low = _as_numbers(low); high = _as_numbers(high);"
     "least = 0 if high == None else low; end = low if high == None else high; t = iinfo(dtype);"
     "_require((_kind(least) == 1) & (_kind(end) == 1) & _is_number(least) & _is_number(end),"
     "         'the limits of random.integers are plain integers');"
     "_require(least < end, 'random.integers needs low < high');"
     "_require((least >= t.min) & (end - 1 <= t.max), 'these limits do not fit the dtype');"
     "i = _counters(shape, seed, 2, 1); span = asarray(end) - least; x = philox_high(i, seed);"
     "rest = x * span; more = rest + multiply_high(philox_low(i, seed), span);"
     "(multiply_high(x, span) + ((more ^ int64.min) < (rest ^ int64.min)) + least).astype(t)"},

    /* Each function has counters of its own, so that one seed may serve them all. */
    {"_counters", "shape, seed, stream, step", .definition =
     "_require(False if seed == None else (_kind(seed) == 1) & (seed.ndim == 0),"
     "         'random numbers need one integer as seed=');"
     "arange(stream << 60, (stream << 60) + step * _product(shape), step).reshape(shape)"},
    {"_places", "shape, seed, stream, t", .definition =
     "_require((t == float32) | (t == float64) | (t == complex64) | (t == complex128),"
     "         'these random numbers need a floating dtype');"
     "_counters(shape, seed, stream, 1 if t == finfo(t) else 2)"},
    {0},
};
// clang-format on
