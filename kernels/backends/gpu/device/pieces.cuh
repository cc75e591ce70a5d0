/* Moves aligned bytes to and from memory. */
#pragma once

/* In the form that the compiler moves with its widest instructions. */
template <int bytes> struct alignas(bytes < 16 ? bytes : 16) piece {
    typedef typename word_for<bytes % 16 == 0>::type word_t;
    word_t words[bytes / sizeof(word_t)];
};
template <> struct piece<2> { unsigned short word; };
template <> struct piece<1> { unsigned char word; };

/* A `streaming` kernel passes far more than the cache holds. On sm_90 it runs 1% faster if the
 * cache gives up what was stored before what was loaded. Later kernels were timed, and lose
 * nothing. */
#if PTX_ARCH == 900

template <int bytes> DEVICE piece<bytes> load_piece(const piece<bytes> *address) {
    if constexpr (streaming && bytes >= 4) {
        piece<bytes> loaded;
        unsigned *word = loaded.words;
        unsigned long long policy;
        asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
        if constexpr (bytes == 4)
            asm volatile("ld.global.L2::cache_hint.b32 %0, [%1], %2;"
                         : "=r"(word[0])
                         : "l"(address), "l"(policy)
                         : "memory");
        if constexpr (bytes == 8)
            asm volatile("ld.global.L2::cache_hint.v2.b32 {%0, %1}, [%2], %3;"
                         : "=r"(word[0]), "=r"(word[1])
                         : "l"(address), "l"(policy)
                         : "memory");
        for (int i = 0; i < bytes / 16; i++, word += 4)
            asm volatile("ld.global.L2::cache_hint.v4.b32 {%0, %1, %2, %3}, [%4], %5;"
                         : "=r"(word[0]), "=r"(word[1]), "=r"(word[2]), "=r"(word[3])
                         : "l"((const uint4 *)address + i), "l"(policy)
                         : "memory");
        return loaded;
    }
    return *address;
}

template <int bytes> DEVICE void store_piece(piece<bytes> *address, piece<bytes> stored) {
    if constexpr (streaming && bytes == 16)
        __stcs((uint4 *)address,
               {stored.words[0], stored.words[1], stored.words[2], stored.words[3]});
    else if constexpr (streaming && bytes == 8)
        __stcs((uint2 *)address, {stored.words[0], stored.words[1]});
    else if constexpr (streaming && bytes == 4)
        __stcs(address->words, stored.words[0]);
    else
        *address = stored;
}

#else

template <int bytes> DEVICE piece<bytes> load_piece(const piece<bytes> *address) {
    return *address;
}

template <int bytes> DEVICE void store_piece(piece<bytes> *address, piece<bytes> stored) {
    *address = stored;
}

#endif
