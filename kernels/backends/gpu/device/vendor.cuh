/* What differs between the vendors' devices: the operations across lanes, and a few built-ins. */
#pragma once

#define DEVICE static __device__ __forceinline__
/* For a function that constants call: hipRTC evaluates those as the host's. */
#ifdef __HIPCC_RTC__
#define EVERYWHERE __host__ DEVICE
#else
#define EVERYWHERE DEVICE
#endif
#define ALL_LANES (~(lane_mask)0)

/* What aligned bytes are declared as, so that they move together. */
template <bool is_wide> struct word_for { typedef unsigned type; };

/* The chip for which NVIDIA's own compiler is writing PTX, or 0. */
#if defined(__CUDA_ARCH__) && defined(__CUDACC_VER_MAJOR__)
#define PTX_ARCH __CUDA_ARCH__
#else
#define PTX_ARCH 0
#endif

/* NVRTC has an atomic add of a float2 from 12.1. */
#if __CUDA_ARCH__ >= 900 && !(__CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0)
#define ADDS_FLOAT2
#endif

/* Comes before any access to memory, since a dependent launch may start early. */
DEVICE void await_earlier_kernel() {
#if PTX_ARCH >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

DEVICE void prefetch(const void *address) {
#if PTX_ARCH
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

#ifndef __HIPCC_RTC__

typedef unsigned lane_mask;

DEVICE lane_mask ballot(bool vote) {
    return __ballot_sync(ALL_LANES, vote);
}

DEVICE unsigned shuffle_word(unsigned word, int source) {
    return __shfl_sync(ALL_LANES, word, source);
}

DEVICE void sync_lanes() {
    __syncwarp();
}

DEVICE int count_lanes(lane_mask mask) {
    return __popc(mask);
}

DEVICE int highest_lane(lane_mask mask) {
    return LANES - 1 - __clz(mask);
}

#else

#ifdef __AMDGCN_WAVEFRONT_SIZE
static_assert(__AMDGCN_WAVEFRONT_SIZE == LANES, "the host and the compiler agree on the lanes");
#endif

/* From an array of words, the compiler loads some halves twice. */
template <> struct word_for<true> { typedef unsigned type __attribute__((vector_size(16))); };

template <int lanes> struct mask_of { typedef unsigned type; };
template <> struct mask_of<64> { typedef unsigned long long type; };
typedef mask_of<LANES>::type lane_mask;

DEVICE lane_mask ballot(bool vote) {
    return (lane_mask)__ballot(vote);
}

DEVICE unsigned shuffle_word(unsigned word, int source) {
    return __shfl(word, source, LANES);
}

/* Lanes run in step, so this only keeps the compiler from moving loads and stores across it. */
DEVICE void sync_lanes() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

DEVICE int count_lanes(lane_mask mask) {
    return __builtin_popcountll(mask);
}

DEVICE int highest_lane(lane_mask mask) {
    return mask ? 63 - __builtin_clzll(mask) : -1;
}

/* HIP's own goes byte by byte. */
#define memcpy __builtin_memcpy

/* These are CUDA's, and some releases of HIP lack them. */
#define __ldcs(address) (*(address))
#define atomicMin(address, value) \
    __hip_atomic_fetch_min(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define atomicMax(address, value) \
    __hip_atomic_fetch_max(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)

#endif
