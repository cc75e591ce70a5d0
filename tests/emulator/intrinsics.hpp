/* CUDA's and HIP's keywords and intrinsics for the host's compiler. Threads switch only where they
 * meet, so a plain update is atomic. */
#pragma once

#include "tests/emulator/threads.h"

#define __device__
#define __global__
#define __constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)

/* The C header alone: libstdc++'s would double the time to compile. */
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <math.h>
#define memcpy __builtin_memcpy
#define isnan __builtin_isnan
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite
#define signbit __builtin_signbit

#ifdef DYNAMIC_SHARED_BYTES
#define __shared__
alignas(16) float shared[DYNAMIC_SHARED_BYTES / sizeof(float)];
#else
#define __shared__ static
#endif

static const emulated_thread *current;
#define threadIdx (current->thread)
#define blockIdx (current->block)
#define blockDim (current->size)
#define gridDim (current->grid)

/* The hipRTC of ROCm 7 takes this global name, which kernels use too. */
struct lane_mask;

struct alignas(8) float2 {
    float x, y;
};
struct alignas(16) double2 {
    double x, y;
};

static inline void __syncthreads() {
    current->barrier();
}

static inline void __threadfence() {}
static inline void __threadfence_system() {}

static inline void sincospi(double halves, double *sine, double *cosine) {
    *sine = (double)sinl(halves * M_PIl);
    *cosine = (double)cosl(halves * M_PIl);
}

static inline void sincospif(float halves, float *sine, float *cosine) {
    *sine = (float)sin(halves * M_PI);
    *cosine = (float)cos(halves * M_PI);
}

#ifdef __CUDACC_RTC__

static inline void __syncwarp() {
    current->exchange(0);
}

static inline unsigned __ballot_sync(unsigned, bool vote) {
    current->exchange(vote);
    return current->votes;
}

static inline unsigned __shfl_sync(unsigned, unsigned value, int lane) {
    current->exchange(value);
    return current->offered[lane];
}

static inline int __popc(unsigned bits) {
    return __builtin_popcount(bits);
}

static inline int __clz(unsigned bits) {
    return bits ? __builtin_clz(bits) : 32;
}

template <class T> T __ldcs(const T *address) {
    return *address;
}

#else

#define __builtin_amdgcn_fence(order, scope)
#define __hip_atomic_fetch_min(address, value, order, scope) (atomicMin)(address, value)
#define __hip_atomic_fetch_max(address, value, order, scope) (atomicMax)(address, value)

static inline void __builtin_amdgcn_wave_barrier() {
    current->exchange(0);
}

static inline unsigned long long __ballot(int vote) {
    current->exchange(vote != 0);
    return current->votes;
}

static inline unsigned __shfl(unsigned value, int lane, int) {
    current->exchange(value);
    return current->offered[lane];
}

#endif

template <class T> T replace(T *address, T value) {
    T before = *address;
    *address = value;
    return before;
}

template <class T> T atomicAdd(T *address, T value) {
    return replace<T>(address, *address + value);
}

/* As on NVIDIA's chips. */
static inline float flushed(float value) {
    return __builtin_fabsf(value) < 0x1p-126F ? value * 0 : value;
}

static inline float atomicAdd(float *address, float value) {
    return replace(address, flushed(flushed(*address) + flushed(value)));
}

static inline unsigned atomicInc(unsigned *address, unsigned most) {
    unsigned old = *address;
    *address = old >= most ? 0 : old + 1;
    return old;
}

static inline float2 atomicAdd(float2 *address, float2 value) {
    return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)};
}

template <class T> T atomicMin(T *address, T value) {
    return replace(address, value < *address ? value : *address);
}

template <class T> T atomicMax(T *address, T value) {
    return replace(address, value > *address ? value : *address);
}

template <class T> T atomicExch(T *address, T value) {
    return replace(address, value);
}

template <class T> T atomicOr(T *address, T value) {
    return replace(address, *address | value);
}

template <class T> T atomicCAS(T *address, T expected, T value) {
    return replace(address, *address == expected ? value : *address);
}

template <int... i> struct places {};

template <class... T, int... i> void call_with(void (*kernel)(T...), void **values, places<i...>) {
    kernel(*(T *)values[i]...);
}

template <class... T> void call_kernel(void (*kernel)(T...), void **values) {
    if (!current)
        *(decltype(sizeof 0) *)values[0] = sizeof...(T) == 1 ? (sizeof(T) + ...) : 0;
    else
        call_with(kernel, values, places<__integer_pack((int)sizeof...(T))...>());
}
