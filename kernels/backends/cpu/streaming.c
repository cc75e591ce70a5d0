/* Non-temporal stores of whole cache lines. */
#include "kernels/backends/cpu/streaming.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <string.h>

#include "kernels/backends/cpu/vectors.h"

enum { CHUNK = CACHE_LINE / 2 };

bool streaming_is_possible(void) {
    return __builtin_cpu_supports("avx2");
}

AVX2 static void stream_bytes(char *to, const char *from, size_t bytes) {
    size_t done = (size_t)lesser((int64_t)(-(uintptr_t)to % CACHE_LINE), (int64_t)bytes);
    if (done)
        memcpy(to, from, done);
    for (; done + CACHE_LINE <= bytes; done += CACHE_LINE) {
        for (size_t i = 0; i < CACHE_LINE; i += CHUNK)
            _mm256_stream_si256((void *)(to + done + i),
                                _mm256_loadu_si256((const void *)(from + done + i)));
    }
    if (done < bytes)
        memcpy(to + done, from + done, bytes - done);
}

/* A chunk of real or of imaginary parts, from two chunks of elements. */
AVX2 static inline __m256i pick_parts(const char *from, size_t size, bool imaginary) {
    __m256 low = _mm256_loadu_ps((const void *)from);
    __m256 high = _mm256_loadu_ps((const void *)(from + CHUNK));
    __m256 even = _mm256_permute2f128_ps(low, high, 0x20);
    __m256 odd = _mm256_permute2f128_ps(low, high, 0x31);
    if (size == sizeof(cx_complex64))
        return (__m256i)(imaginary ? _mm256_shuffle_ps(even, odd, 0xdd)
                                   : _mm256_shuffle_ps(even, odd, 0x88));
    return (__m256i)(imaginary ? _mm256_shuffle_ps(even, odd, 0xee)
                               : _mm256_shuffle_ps(even, odd, 0x44));
}

/* For a piece whose parts fill whole lines. */
AVX2 static inline void stream_lines(struct piece piece, size_t size, char *to, const char *from) {
    int64_t part = (int64_t)size / 2, mask = piece.mask * part, gap = piece.gap * part;
    for (int64_t done = 0; done < piece.count * part; done += CACHE_LINE) {
        const char *low = from + 2 * done, *high = low + CACHE_LINE;
        char *re = to + done + (done & mask), *im = re + gap;
        _mm256_stream_si256((void *)re, pick_parts(low, size, false));
        _mm256_stream_si256((void *)(re + CHUNK), pick_parts(high, size, false));
        _mm256_stream_si256((void *)im, pick_parts(low, size, true));
        _mm256_stream_si256((void *)(im + CHUNK), pick_parts(high, size, true));
    }
}

/* Any other is laid out in the cache first, with its two planes together if it has any. */
static void stream_staged(struct piece piece, size_t size, char *to, const char *from) {
    _Alignas(CACHE_LINE) char parts[sizeof(union room)];
    struct runs staged = {parts, size, true, piece.mask ? piece.gap : piece.count, piece.mask};
    size_t half = piece.count * size / 2;
    run_write(&staged, 0, piece.count, from);
    if (piece.mask) {
        stream_bytes(to, parts, 2 * half);
    } else {
        stream_bytes(to, parts, half);
        stream_bytes(to + piece.gap * size / 2, parts + half, half);
    }
}

AVX2 static inline void stream_piece(struct piece piece, size_t size, char *to, const char *from) {
    if (((uintptr_t)to | (piece.count | piece.gap) * size / 2) % CACHE_LINE == 0)
        stream_lines(piece, size, to, from);
    else
        stream_staged(piece, size, to, from);
}

AVX2 void streaming_write(const struct runs *runs, int64_t first, int count, const void *values) {
    if (!runs->is_split) {
        stream_bytes(runs->array + run_offset(runs, first), values, count * runs->size);
        return;
    }
    for (int done = 0; done < count;) {
        struct piece piece = first_piece(runs, first + done, count - done);
        stream_piece(piece, runs->size, runs->array + run_offset(runs, first + done),
                     (const char *)values + runs->size * done);
        done += piece.count;
    }
}

void streaming_finish(void) {
    _mm_sfence();
}

#else

bool streaming_is_possible(void) {
    return false;
}

void streaming_write(const struct runs *runs, int64_t first, int count, const void *values) {
    run_write(runs, first, count, values);
}

void streaming_finish(void) {}

#endif
