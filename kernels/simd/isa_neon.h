/* The NEON layer: isa_avx2.h's functions on four 32-bit lanes. SIMDe's translation of the 256-bit
 * ones would turn permutes and masks into scalar loops. */
#pragma once

#include <simde/arm/neon.h>

#include "simd/cached_stores.h"
#include "simd/layouts.h"
#include "simd/set_bits.h"

#define THIS_ISA SJ_ISA_NEON
#define THIS_TABLE sj_primitives_neon
#define LANES 4

typedef simde_uint32x4_t vec;

/* clang-format off */
SJ_INLINE simde_uint64x2_t as64(vec v) { return simde_vreinterpretq_u64_u32(v); }
SJ_INLINE vec from64(simde_uint64x2_t v) { return simde_vreinterpretq_u32_u64(v); }

SJ_INLINE vec vec_load(const void *from) { return simde_vreinterpretq_u32_u8(simde_vld1q_u8(from)); }
SJ_INLINE void vec_store(void *to, vec v) { simde_vst1q_u8(to, simde_vreinterpretq_u8_u32(v)); }
SJ_INLINE vec vec_splat(uint32_t x) { return simde_vdupq_n_u32(x); }
SJ_INLINE vec vec_splat64(uint64_t x) { return from64(simde_vdupq_n_u64(x)); }
SJ_INLINE vec vec_and(vec a, vec b) { return simde_vandq_u32(a, b); }
SJ_INLINE vec vec_or(vec a, vec b) { return simde_vorrq_u32(a, b); }
SJ_INLINE vec vec_xor(vec a, vec b) { return simde_veorq_u32(a, b); }
SJ_INLINE vec vec_add(vec a, vec b) { return simde_vaddq_u32(a, b); }
SJ_INLINE vec vec_sub(vec a, vec b) { return simde_vsubq_u32(a, b); }
SJ_INLINE vec vec_sub64(vec a, vec b) { return from64(simde_vsubq_u64(as64(a), as64(b))); }
SJ_INLINE vec vec_mul(vec a, vec b) { return simde_vmulq_u32(a, b); }
SJ_INLINE vec vec_min(vec a, vec b) { return simde_vminq_u32(a, b); }
SJ_INLINE vec vec_equal(vec a, vec b) { return simde_vceqq_u32(a, b); }
SJ_INLINE vec vec_shift_right(vec v, int bits) { return simde_vshlq_u32(v, simde_vdupq_n_s32(-bits)); }
SJ_INLINE vec vec_swap_halves64(vec v) { return simde_vrev64q_u32(v); }
/* clang-format on */

SJ_INLINE vec vec_shift_left(vec v, vec bits) {
    return simde_vshlq_u32(v, simde_vreinterpretq_s32_u32(bits));
}

SJ_INLINE vec widening_mul(simde_uint32x2_t v, uint32_t factor) {
    return from64(simde_vmull_u32(v, simde_vdup_n_u32(factor)));
}

SJ_INLINE vec vec_mul_low64(vec v, uint32_t factor) {
    return widening_mul(simde_vmovn_u64(as64(v)), factor);
}

SJ_INLINE vec vec_halves(vec a, vec b, bool high) {
    return high ? simde_vuzp2q_u32(a, b) : simde_vuzp1q_u32(a, b);
}

SJ_INLINE vec vec_mul_high(vec v, uint32_t factor) {
    return vec_halves(widening_mul(simde_vget_low_u32(v), factor),
                      widening_mul(simde_vget_high_u32(v), factor), true);
}

SJ_INLINE vec vec_of_parts(size_t width, const void *const *parts) {
    uint8_t bytes[sizeof(vec)];
#pragma GCC unroll 4
    for (size_t p = 0; p < sizeof(vec) / width; p++)
        memcpy(bytes + p * width, parts[p], width);
    return vec_load(bytes);
}

SJ_INLINE void stream_vector(void *to, vec v) {
    vec_store(to, v);
}

SJ_INLINE unsigned vec_bits(vec comparison) {
    static const uint32_t weights[LANES] = {1, 2, 4, 8};
    return simde_vaddvq_u32(vec_and(comparison, vec_load(weights)));
}

SJ_INLINE vec vec_positions(unsigned bits) {
    const simde_uint8x8_t bytes = simde_vld1_u8((const uint8_t *)&SET_BITS[bits]);
    return simde_vmovl_u16(simde_vget_low_u16(simde_vmovl_u8(bytes)));
}

SJ_INLINE vec vec_compress(vec v, unsigned bits) {
    const vec bytes =
        vec_add(vec_mul(vec_positions(bits), vec_splat(0x04040404)), vec_splat(0x03020100));
    return simde_vreinterpretq_u32_u8(
        simde_vqtbl1q_u8(simde_vreinterpretq_u8_u32(v), simde_vreinterpretq_u8_u32(bytes)));
}

/* The first slot that holds `code`, or the slot count. The comparisons are narrowed to one byte for
 * each 32-bit lane, so that they fit a scalar register. */
SJ_INLINE size_t bucket_slot(size_t width, const sj_bucket *bucket, uint64_t code) {
    vec equal[2];
    for (size_t half = 0; half < 2; half++) {
        const vec codes = vec_load(&bucket->codes.narrow[half * LANES]);
        equal[half] = width == 8 ? from64(simde_vceqq_u64(as64(codes), simde_vdupq_n_u64(code)))
                                 : vec_equal(codes, vec_splat((uint32_t)code));
    }
    const simde_uint8x8_t bytes = simde_vmovn_u16(simde_vuzp1q_u16(
        simde_vreinterpretq_u16_u32(equal[0]), simde_vreinterpretq_u16_u32(equal[1])));
    const uint64_t bits = simde_vget_lane_u64(simde_vreinterpret_u64_u8(bytes), 0);
    if (width == 4)
        return (unsigned)__builtin_ctzll(bits | UINT64_C(1) << 56) / 8;
    return (bits ? (unsigned)__builtin_ctzll(bits) : 64) / 16;
}
