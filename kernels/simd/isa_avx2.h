/* The AVX2 layer. A vec is eight 32-bit lanes; names ending in 64 treat it as four 64-bit ones. */
#pragma once

#include <simde/x86/avx2.h>

#include "simd/layouts.h"
#include "simd/set_bits.h"

#define THIS_ISA SJ_ISA_AVX2
#define THIS_TABLE sj_primitives_avx2
#define LANES 8

typedef simde__m256i vec;

/* clang-format off */
SJ_INLINE vec vec_load(const void *from) { return simde_mm256_loadu_si256(from); }
SJ_INLINE void vec_store(void *to, vec v) { simde_mm256_storeu_si256(to, v); }
SJ_INLINE vec vec_splat(uint32_t x) { return simde_mm256_set1_epi32((int32_t)x); }
SJ_INLINE vec vec_splat64(uint64_t x) { return simde_mm256_set1_epi64x((int64_t)x); }
SJ_INLINE vec vec_and(vec a, vec b) { return simde_mm256_and_si256(a, b); }
SJ_INLINE vec vec_or(vec a, vec b) { return simde_mm256_or_si256(a, b); }
SJ_INLINE vec vec_xor(vec a, vec b) { return simde_mm256_xor_si256(a, b); }
SJ_INLINE vec vec_add(vec a, vec b) { return simde_mm256_add_epi32(a, b); }
SJ_INLINE vec vec_sub(vec a, vec b) { return simde_mm256_sub_epi32(a, b); }
SJ_INLINE vec vec_sub64(vec a, vec b) { return simde_mm256_sub_epi64(a, b); }
SJ_INLINE vec vec_mul(vec a, vec b) { return simde_mm256_mullo_epi32(a, b); }
SJ_INLINE vec vec_min(vec a, vec b) { return simde_mm256_min_epu32(a, b); }
SJ_INLINE vec vec_equal(vec a, vec b) { return simde_mm256_cmpeq_epi32(a, b); }
SJ_INLINE vec vec_shift_left(vec v, vec bits) { return simde_mm256_sllv_epi32(v, bits); }
SJ_INLINE vec vec_shift_right(vec v, int bits) { return simde_mm256_srli_epi32(v, bits); }
SJ_INLINE vec vec_swap_halves64(vec v) { return simde_mm256_shuffle_epi32(v, 0xB1); }
/* clang-format on */

/* The low half of each 64-bit lane times `factor`, in full. */
SJ_INLINE vec vec_mul_low64(vec v, uint32_t factor) {
    return simde_mm256_mul_epu32(v, vec_splat(factor));
}

/* The high half of each 32-bit lane's product with `factor`. */
SJ_INLINE vec vec_mul_high(vec v, uint32_t factor) {
    const vec even = vec_swap_halves64(vec_mul_low64(v, factor));
    return simde_mm256_blend_epi32(even, vec_mul_low64(vec_swap_halves64(v), factor), 0xAA);
}

/* The low or high halves of the 64-bit lanes of a, then of b. */
SJ_INLINE vec vec_halves(vec a, vec b, bool high) {
    const simde__m256 x = simde_mm256_castsi256_ps(a), y = simde_mm256_castsi256_ps(b);
    const simde__m256 mixed =
        high ? simde_mm256_shuffle_ps(x, y, 0xDD) : simde_mm256_shuffle_ps(x, y, 0x88);
    return simde_mm256_permute4x64_epi64(simde_mm256_castps_si256(mixed), 0xD8);
}

/* A vector of separate parts of `width` bytes: 4, 8 or 16. */
SJ_INLINE vec vec_of_parts(size_t width, const void *const *parts) {
    if (width == 16)
        return simde_mm256_set_m128i(simde_mm_loadu_si128(parts[1]),
                                     simde_mm_loadu_si128(parts[0]));
#define PART(type, i) ((type)sj_load(parts[i], 0, sizeof(type)))
    if (width == 8)
        return simde_mm256_setr_epi64x(PART(int64_t, 0), PART(int64_t, 1), PART(int64_t, 2),
                                       PART(int64_t, 3));
    return simde_mm256_setr_epi32(PART(int32_t, 0), PART(int32_t, 1), PART(int32_t, 2),
                                  PART(int32_t, 3), PART(int32_t, 4), PART(int32_t, 5),
                                  PART(int32_t, 6), PART(int32_t, 7));
#undef PART
}

/* One bit for each lane of a comparison. */
SJ_INLINE unsigned vec_bits(vec comparison) {
    return (unsigned)simde_mm256_movemask_ps(simde_mm256_castsi256_ps(comparison));
}

/* The numbers of the lanes in `bits`, packed to the front. */
SJ_INLINE vec vec_positions(unsigned bits) {
    return simde_mm256_cvtepu8_epi32(simde_mm_loadl_epi64((const void *)&SET_BITS[bits]));
}

/* The lanes in `bits`, packed to the front. */
SJ_INLINE vec vec_compress(vec v, unsigned bits) {
    return simde_mm256_permutevar8x32_epi32(v, vec_positions(bits));
}

/* The first slot that holds `code`, or the slot count. */
SJ_INLINE size_t bucket_slot(size_t width, const sj_bucket *bucket, uint64_t code) {
    const vec codes = vec_load(&bucket->codes);
    const unsigned equal = width == 8 ? (unsigned)simde_mm256_movemask_pd(simde_mm256_castsi256_pd(
                                            simde_mm256_cmpeq_epi64(codes, vec_splat64(code))))
                                      : vec_bits(vec_equal(codes, vec_splat((uint32_t)code)));
    return (size_t)__builtin_ctzll(equal | UINT64_C(1) << sj_bucket_slots(width));
}

/* The stream_ stores bypass the cache. `to` must be aligned to a line. */
SJ_INLINE void stream_line(void *to, const void *from) {
    simde_mm256_stream_si256((vec *)to, vec_load(from));
    simde_mm256_stream_si256((vec *)to + 1, vec_load((const char *)from + sizeof(vec)));
}

SJ_INLINE void stream_word(uint32_t *to, uint32_t value) {
    simde_mm_stream_si32((int32_t *)to, (int32_t)value);
}

/* These two need `to` aligned only to their own size. */
SJ_INLINE void stream_vector(void *to, vec v) {
    simde_mm256_stream_si256(to, v);
}

SJ_INLINE void stream_sixteen(void *to, const void *from) {
    simde_mm_stream_si128(to, simde_mm_loadu_si128(from));
}

static inline void stream_fence(void) {
    simde_mm_sfence();
}
