/* Lets one binary use the vector instructions of whichever x86-64 it runs on. */
#pragma once

/* Compiles a function for AVX2 as well, and the loader picks one. Neither has a fused
 * multiply-add, so both give the same bits. The picking would run before a sanitizer is ready, so
 * sanitized builds have, and test, the baseline alone. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

/* For a function that is called only where the processor is known to have it. */
#define AVX2 __attribute__((target("avx2")))
