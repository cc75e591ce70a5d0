/* The bodies of the functions in functions.h, as `<name>_<dtype>`, and the casts between dtypes.
 * One source for C11, NVRTC and hipRTC, so it keeps to what C and C++ share.
 *
 * A header without `#pragma once` is a template. It calls its dtype's type T and a function of
 * that dtype OF(name), and undefines its parameters when done. A precision's last until the end of
 * complexes.h. */
#pragma once

#include "kernels/math/bits.h"
#include "kernels/math/booleans.h"
#include "kernels/math/casts.h"
#include "kernels/math/gridding.h"
#include "kernels/math/halves.h"
#include "kernels/math/random.h"
#include "kernels/math/reciprocals.h"

#define T cx_int32
#define OF(name) name##_int32
#define UNSIGNED unsigned
#include "kernels/math/integers.h"

#define T cx_int64
#define OF(name) name##_int64
#define UNSIGNED unsigned long long
#include "kernels/math/integers.h"

/* Each precision has, for its real dtype and then its complex one:
 *   LIBM(name)     the C library's function
 *   SAFE_RANGE     from its reciprocal to it, a sum of two numbers and its reciprocal are normal
 *   SQUARE_RANGE   likewise for a sum of two squares, with room for all its digits
 *   SQUARE_SCALE   brings every smaller number into that range, and its reciprocal every larger one
 *   EXP_LIMIT      from its negative to it, the real exponential is normal */
#define LIBM(name) name##f
#define SAFE_RANGE 4e36F
#define SQUARE_RANGE 0x1p50F
#define SQUARE_SCALE 0x1p100F
#define EXP_LIMIT 87

#define T cx_float32
#define OF(name) name##_float32
#include "kernels/math/reals.h"

#define T cx_complex64
#define OF(name) name##_complex64
#define PART cx_float32
#define OF_PART(name) name##_float32
#include "kernels/math/complexes.h"

#define LIBM(name) name
#define SAFE_RANGE 2e306
#define SQUARE_RANGE 0x1p480
#define SQUARE_SCALE 0x1p600
#define EXP_LIMIT 708

#define T cx_float64
#define OF(name) name##_float64
#include "kernels/math/reals.h"

#define T cx_complex128
#define OF(name) name##_complex128
#define PART cx_float64
#define OF_PART(name) name##_float64
#include "kernels/math/complexes.h"
