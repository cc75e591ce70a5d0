/* The element types, for the host's C compiler and for the devices' run-time C++ compilers, which
 * have no standard headers. */
#pragma once

/* A function that is long or rarely needed is called, not copied into each of a kernel's items. */
#if defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
#define MATH_ON_DEVICE 1
/* As templates, the functions that a kernel does not use take next to no time to compile. */
#define MATH_FUNCTION template <int = 0> static __device__ inline
#define MATH_INLINED_FUNCTION template <int = 0> static __device__ __forceinline__
#define MATH_CALLED_FUNCTION template <int = 0> static __device__ __noinline__
#define MATH_ALIGNED(bytes) alignas(bytes)
#define MATH_UNROLLED _Pragma("unroll")
#else
#include <math.h>
#define MATH_ON_DEVICE 0
#define MATH_FUNCTION static inline
#define MATH_INLINED_FUNCTION static inline __attribute__((always_inline))
#define MATH_CALLED_FUNCTION static __attribute__((noinline, unused))
#define MATH_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define MATH_UNROLLED _Pragma("GCC unroll 64")
#endif

typedef unsigned char cx_bool; /* 0 or 1 */
typedef int cx_int32;
typedef long long cx_int64;
typedef float cx_float32;
typedef double cx_float64;

/* Aligned to their size, so that one instruction moves both parts. */
typedef struct MATH_ALIGNED(8) {
    cx_float32 re, im;
} cx_complex64;

typedef struct MATH_ALIGNED(16) {
    cx_float64 re, im;
} cx_complex128;
