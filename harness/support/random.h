/* Stateless randomness: a value depends on its seed and position alone, so any number of threads
 * generates the same data. These functions share nothing with the library's hash. */
#pragma once

#include "base/base.h"

/* A bijection. The constants are those of SplitMix64's finaliser. */
SJ_INLINE uint64_t scramble(uint64_t x) {
    x = (x ^ (x >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ (x >> 27)) * UINT64_C(0x94D049BB133111EB);
    return x ^ (x >> 31);
}

SJ_INLINE uint64_t random_at(uint64_t stream, uint64_t position) {
    return scramble(stream + position * UINT64_C(0x9E3779B97F4A7C15));
}

SJ_INLINE uint64_t random_below(uint64_t random, uint64_t bound) {
    return (uint64_t)(((sj_uint128)random * bound) >> 64);
}

/* A bijection on numbers of 1 to 32 bits, chosen by `stream`. */
SJ_INLINE uint32_t permute_bits(uint64_t x, unsigned bits, uint64_t stream) {
    const uint64_t mask = sj_low_mask(bits);
    for (unsigned round = 0; round < 3; round++) {
        x = ((x + (stream >> 16 * round)) * UINT64_C(0x2545F491)) & mask;
        x ^= x >> (bits + 1) / 2;
    }
    return (uint32_t)x;
}

/* A bijection on 0 to n - 1: applies permute_bits again until the number is below n. */
SJ_INLINE uint32_t permute(uint32_t x, size_t n, uint64_t stream) {
    const unsigned bits = sj_bit_width(n - 1) + (n == 1);
    do
        x = permute_bits(x, bits, stream);
    while (x >= n);
    return x;
}
