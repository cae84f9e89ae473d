/* Primitives that turn keys into codes, and codes into positions, partitions and workers.
 * base/hash.h has the scalar forms. */
#pragma once

#include "simd/isa.h"

#ifdef LANES
SJ_INLINE vec vec_mix32(vec x) {
    x = vec_mul(vec_xor(x, vec_shift_right(x, 16)), vec_splat(SJ_MIX32_A));
    return vec_mul(vec_xor(x, vec_shift_right(x, 15)), vec_splat(SJ_MIX32_B));
}

SJ_INLINE vec vec_mix64_round(vec x, uint32_t factor) {
    return vec_swap_halves64(vec_xor(x, vec_mul_low64(x, factor)));
}

SJ_INLINE vec vec_mix64(vec x) {
    return vec_mix64_round(vec_mix64_round(vec_mix64_round(x, SJ_MIX64_A), SJ_MIX64_B), SJ_MIX64_C);
}

/* The high or low 32 bits of codes i to i + LANES - 1. */
SJ_INLINE vec vec_load_half(size_t width, const void *codes, size_t i, bool high) {
    const vec first = vec_load(sj_advance(codes, i, width));
    return width == 8 ? vec_halves(first, vec_load(sj_advance(codes, i + LANES / 2, 8)), high)
                      : first;
}

SJ_INLINE vec vec_scale(vec high, uint32_t factor, uint32_t range) {
    return vec_mul_high(vec_mul(high, vec_splat(factor)), range);
}
#endif

SJ_INLINE void hash_body(size_t width, const void *keys, size_t n, void *codes) {
    size_t i = 0;
#ifdef LANES
#pragma GCC unroll 4
    for (; i + sizeof(vec) / width <= n; i += sizeof(vec) / width) {
        const vec key = vec_load(sj_advance(keys, i, width));
        vec_store((char *)codes + i * width, width == 8 ? vec_mix64(key) : vec_mix32(key));
    }
#endif
    for (; i < n; i++) {
        const uint64_t key = sj_load(keys, i, width);
        sj_store(codes, i, width, width == 8 ? sj_mix64(key) : sj_mix32((uint32_t)key));
    }
}

static void hash(size_t width, const void *keys, size_t n, void *codes) {
    BY_WIDTH(hash_body, width, keys, n, codes);
}

SJ_INLINE void rebase_body(size_t width, const void *keys, size_t n, uint64_t base, uint32_t limit,
                           unsigned shift, uint32_t *out) {
    size_t i = 0;
#ifdef LANES
    for (; i + LANES <= n; i += LANES) {
        const vec first = vec_load(sj_advance(keys, i, width));
        vec distance = vec_sub(first, vec_splat((uint32_t)base));
        if (width == 8) {
            const vec a = vec_sub64(first, vec_splat64(base));
            const vec b =
                vec_sub64(vec_load(sj_advance(keys, i + LANES / 2, 8)), vec_splat64(base));
            const vec fits = vec_equal(vec_halves(a, b, true), vec_splat(0));
            distance = vec_or(vec_halves(a, b, false), vec_xor(fits, vec_splat(UINT32_MAX)));
        }
        vec_store(out + i, vec_shift_left(vec_min(distance, vec_splat(limit)), vec_splat(shift)));
    }
#endif
    for (; i < n; i++) {
        const uint64_t distance = (sj_load(keys, i, width) - base) & sj_low_mask(8 * width);
        out[i] = (uint32_t)sj_min(distance, limit) << shift;
    }
}

static void rebase(size_t width, const void *keys, size_t n, uint64_t base, uint32_t limit,
                   unsigned shift, uint32_t *out) {
    BY_WIDTH(rebase_body, width, keys, n, base, limit, shift, out);
}

/* pack and range have no vec_ form, because the compiler vectorises them. pack prefetches its
 * column's next batch itself, because later stages prefetch only one column. */
SJ_INLINE void pack_body(size_t width, const void *restrict keys, size_t n, sj_packing how,
                         uint64_t *restrict words) {
    enum { BLOCK = 32 };
    for (size_t first = 0; first < n; first += BLOCK) {
        for (size_t at = 0; at < BLOCK * width; at += SJ_LINE)
            sj_prefetch(keys, (n + first) * width + at);
        for (size_t i = first; i < sj_min(first + BLOCK, n); i++)
            words[i] |= sj_min((sj_load(keys, i, width) - how.base) & how.wrap, how.limit)
                        << how.shift;
    }
}

static void pack(size_t width, const void *keys, size_t n, const sj_packing *how, uint64_t *words) {
    BY_WIDTH(pack_body, width, keys, n, *how, words);
}

SJ_INLINE void range_body(size_t width, const void *keys, size_t n, uint64_t bias,
                          uint64_t bounds[2]) {
    uint64_t low = bounds[0], high = bounds[1];
    if (width == 4 && n) { /* in 32-bit lanes, which have instructions for this */
        uint32_t least = UINT32_MAX, most = 0;
        for (size_t i = 0; i < n; i++) {
            const uint32_t key = (uint32_t)sj_load(keys, i, 4) ^ (uint32_t)bias;
            least = key < least ? key : least;
            most = key > most ? key : most;
        }
        bounds[0] = sj_min(low, least);
        bounds[1] = sj_max(high, most);
        return;
    }
    for (size_t i = 0; i < n; i++) {
        const uint64_t key = sj_load(keys, i, width) ^ bias;
        low = sj_min(low, key);
        high = sj_max(high, key);
    }
    bounds[0] = low;
    bounds[1] = high;
}

static void range(size_t width, const void *keys, size_t n, uint64_t bias, uint64_t bounds[2]) {
    BY_WIDTH(range_body, width, keys, n, bias, bounds);
}

SJ_INLINE void scale_body(size_t width, const void *codes, size_t n, uint32_t factor,
                          uint32_t range, uint32_t stride, uint32_t *out) {
    size_t i = 0;
#ifdef LANES
#pragma GCC unroll 2
    for (; i + LANES <= n; i += LANES)
        vec_store(out + i, vec_and(vec_scale(vec_load_half(width, codes, i, true), factor, range),
                                   vec_splat(-stride)));
#endif
    for (; i < n; i++)
        out[i] = sj_scale(sj_high_bits(sj_load(codes, i, width), width), factor, range) & -stride;
}

static void scale(size_t width, const void *codes, size_t n, uint32_t factor, uint32_t range,
                  uint32_t stride, uint32_t *out) {
    BY_WIDTH(scale_body, width, codes, n, factor, range, stride, out);
}

SJ_INLINE void route_body(size_t width, const void *codes, size_t n, uint32_t partitions,
                          uint32_t dop, uint32_t *out) {
    size_t i = 0;
#ifdef LANES
    for (; i + LANES <= n; i += LANES) {
        const vec high = vec_load_half(width, codes, i, true);
        vec_store(out + i, vec_add(vec_mul(vec_mul_high(high, partitions), vec_splat(dop)),
                                   vec_scale(high, SJ_GOLDEN, dop)));
    }
#endif
    for (; i < n; i++) {
        const uint32_t high = sj_high_bits(sj_load(codes, i, width), width);
        out[i] = sj_scale(high, 1, partitions) * dop + sj_worker_of(high, dop);
    }
}

static void route(size_t width, const void *codes, size_t n, uint32_t partitions, uint32_t dop,
                  uint32_t *out) {
    BY_WIDTH(route_body, width, codes, n, partitions, dop, out);
}

/* Without branches, and in 64-bit lanes throughout, so that the compiler vectorises it. A view is a
 * 32-bit size and then 12 bytes of the string. */
static void pack_views(const void *views, size_t n, const sj_view_packing *how,
                       uint64_t *restrict words) {
    const sj_view_packing at = *how;
    const unsigned start = 32 + 8 * sj_min(at.skipped, 11); /* the first bit to pack */
    const uint64_t from_low = start < 64 ? UINT64_MAX : 0;
    const unsigned right = start % 64, left = start < 64 ? 64 - start : 0;
    const unsigned high_right = start < 64 ? 0 : right;
    for (size_t first = 0; first < n; first += 16) {
        for (size_t line = 0; line < 16 * 16; line += SJ_LINE)
            sj_prefetch(views, first * 16 + line + 2048);
        for (size_t i = first, end = sj_min(n, first + 16); i < end; i++) {
            const uint64_t low = ((const sj_unaligned64 *)views)[2 * i];
            const uint64_t high = ((const sj_unaligned64 *)views)[2 * i + 1];
            const uint64_t rest = (low & UINT32_MAX) - at.skipped;
            const uint64_t bytes = (low >> right & from_low) | high << left >> high_right;
            const uint64_t fits = 0 - (uint64_t)(rest <= at.most);
            const uint64_t mark = (fits & 1) << (8 * rest & 63);
            const uint64_t wrong = ((low ^ at.prefix[0]) & at.prefix_mask[0]) |
                                   ((high ^ at.prefix[1]) & at.prefix_mask[1]);
            words[i] = ((bytes & (mark - 1)) | mark) & fits & (0 - (uint64_t)(wrong == 0));
        }
    }
}

SJ_INLINE size_t divert_body(size_t width, sj_batch batch, sj_diversion to,
                             uint32_t *destinations) {
    size_t i = 0, diverted = 0;
#ifdef LANES
    for (; i + LANES <= batch.count; i += LANES) {
        vec same =
            vec_equal(vec_load_half(width, batch.codes, i, false), vec_splat((uint32_t)to.code));
        if (width == 8)
            same = vec_and(same, vec_equal(vec_load_half(8, batch.codes, i, true),
                                           vec_splat((uint32_t)(to.code >> 32))));
        const vec unwrapped =
            vec_add(vec_scale(vec_load(batch.rows + i), SJ_GOLDEN, to.count), vec_splat(to.first));
        const vec worker = vec_min(unwrapped, vec_sub(unwrapped, vec_splat(to.workers)));
        const vec old = vec_load(destinations + i), new = vec_add(worker, vec_splat(to.base));
        vec_store(destinations + i, vec_xor(old, vec_and(same, vec_xor(old, new))));
        diverted += (size_t)__builtin_popcount(vec_bits(same));
    }
#endif
    for (; i < batch.count; i++) {
        const bool same = sj_load(batch.codes, i, width) == to.code;
        const uint32_t unwrapped = to.first + sj_scale(batch.rows[i], SJ_GOLDEN, to.count);
        const uint32_t worker = unwrapped < to.workers ? unwrapped : unwrapped - to.workers;
        destinations[i] = same ? to.base + worker : destinations[i];
        diverted += same;
    }
    return diverted;
}

static size_t divert(size_t width, sj_batch batch, const sj_diversion *to, uint32_t *destinations) {
    return BY_WIDTH(divert_body, width, batch, *to, destinations);
}
