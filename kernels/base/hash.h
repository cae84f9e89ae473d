/* The hash functions, and which bits of a code choose its partition, bucket and worker.
 *
 * Both mixes are bijections, so equal codes mean equal keys. Everything that places a code reads
 * its high 32 bits through sj_scale:
 *
 *   partition   the leading bits
 *   bucket      the bits after those that the partition used
 *   worker      the leading bits after a multiplication, so independent of the other two
 *
 * The constants are the fractions of the golden ratio and of square roots of small primes. */
#pragma once

#include "base/base.h"

#define SJ_GOLDEN UINT32_C(0x9E3779B1)
#define SJ_MIX32_A UINT32_C(0xBB67AE85)
#define SJ_MIX32_B UINT32_C(0xA54FF53B)
#define SJ_MIX64_A UINT32_C(0x9B05688C)
#define SJ_MIX64_B UINT32_C(0xCBBB9D5E)
#define SJ_MIX64_C UINT32_C(0xA54FF53A)
#define SJ_FILTER_MIX UINT32_C(0x6A09E667)

SJ_INLINE uint32_t sj_mix32(uint32_t x) {
    x = (x ^ (x >> 16)) * SJ_MIX32_A;
    return (x ^ (x >> 15)) * SJ_MIX32_B;
}

/* Neither AVX2 nor NEON multiplies 64-bit lanes, so a round multiplies the low half only. The
 * factor is even, hence each bit of the product depends on lower bits alone and the xor can be
 * undone bit by bit. */
SJ_INLINE uint64_t sj_mix64_round(uint64_t x, uint32_t even_factor) {
    x ^= (uint64_t)(uint32_t)x * even_factor;
    return (x << 32) | (x >> 32);
}

SJ_INLINE uint64_t sj_mix64(uint64_t x) {
    return sj_mix64_round(sj_mix64_round(sj_mix64_round(x, SJ_MIX64_A), SJ_MIX64_B), SJ_MIX64_C);
}

SJ_INLINE uint32_t sj_high_bits(uint64_t code, size_t width) {
    return (uint32_t)(width == 8 ? code >> 32 : code);
}

/* Maps `high * factor`, modulo 2^32, evenly onto [0, range). A factor of 2^k skips the k leading
 * bits. */
SJ_INLINE uint32_t sj_scale(uint32_t high, uint32_t factor, uint32_t range) {
    return (uint32_t)(((uint64_t)(uint32_t)(high * factor) * range) >> 32);
}

SJ_INLINE uint32_t sj_worker_of(uint32_t high, uint32_t dop) {
    return sj_scale(high, SJ_GOLDEN, dop);
}

/* The three bits that stand for a code in its word of a Bloom filter. */
SJ_INLINE uint32_t sj_filter_pattern(uint64_t code) {
    const uint32_t x = (uint32_t)code * SJ_FILTER_MIX;
    return (1U << (x >> 27)) | (1U << ((x >> 22) & 31)) | (1U << ((x >> 17) & 31));
}
