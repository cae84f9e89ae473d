/* Primitives that make masks, and keep the rows that a mask selects. */
#pragma once

#include "simd/codes.h"

#ifdef LANES
/* When fewer than one row in this many is selected, compress visits only the selected rows. */
enum { SPARSE = 6 };

SJ_INLINE unsigned mask_bits(const sj_mask *mask, size_t i, size_t count) {
    return (mask->bytes[i / 8] >> (i % 8)) & sj_low_mask(count);
}

SJ_INLINE size_t count_bits(unsigned bits) {
    return (size_t)__builtin_popcount(bits);
}
#endif

static void iota(uint32_t first, size_t n, uint32_t *out) {
    size_t i = 0;
#ifdef LANES
    vec rows = vec_add(vec_positions(sj_low_mask(LANES)), vec_splat(first));
#pragma GCC unroll 4
    for (; i < n; i += LANES, rows = vec_add(rows, vec_splat(LANES)))
        vec_store(out + i, rows);
#endif
    for (; i < n; i++)
        out[i] = first + (uint32_t)i;
}

static size_t select_rows(const sj_mask *mask, uint32_t first, size_t n, uint32_t *rows) {
    size_t i = 0, kept = 0;
#ifdef LANES
    vec base = vec_splat(first);
#pragma GCC unroll 2
    for (; i + LANES <= n; i += LANES, base = vec_add(base, vec_splat(LANES))) {
        const unsigned bits = mask_bits(mask, i, LANES);
        vec_store(rows + kept, vec_add(vec_positions(bits), base));
        kept += count_bits(bits);
    }
#endif
    for (; i < n; i++) {
        rows[kept] = first + (uint32_t)i;
        kept += sj_bit(mask->bytes, i);
    }
    return kept;
}

SJ_INLINE size_t compress_body(size_t width, const void *values, const sj_mask *mask, size_t n,
                               void *out) {
    size_t i = 0, kept = 0;
#ifdef LANES
    if (sj_mask_count(mask, n) * SPARSE < n) {
        uint32_t positions[SJ_BATCH + SJ_SLACK];
        for (const size_t count = select_rows(mask, 0, n, positions); kept < count; kept++) {
            sj_prefetch(values, n * width + kept * SJ_LINE); /* the next batch, if it is a column */
            sj_store(out, kept, width, sj_load(values, positions[kept], width));
        }
        return kept;
    }
    const size_t step = sizeof(vec) / width;
    for (; i + 8 <= n; i += 8)
        for (size_t part = 0; part < 8; part += step) {
            const unsigned bits = (mask->bytes[i / 8] >> part) & sj_low_mask(step);
            vec_store((char *)out + kept * width,
                      vec_compress(vec_load(sj_advance(values, i + part, width)),
                                   width == 8 ? DOUBLED_BITS[bits] : bits));
            kept += count_bits(bits);
        }
#endif
    for (; i < n; i++) {
        sj_store(out, kept, width, sj_load(values, i, width));
        kept += sj_bit(mask->bytes, i);
    }
    return kept;
}

static size_t compress(size_t width, const void *values, const sj_mask *mask, size_t n, void *out) {
    return BY_WIDTH(compress_body, width, values, mask, n, out);
}

static size_t equals(const uint32_t *values, size_t n, uint32_t wanted, sj_mask *mask) {
    size_t i = 0;
#ifdef LANES
    /* Often no value is equal, and checking 64 at once for that is quicker than building their
     * mask. */
    for (; i + 64 <= n; i += 64) {
        vec any = vec_splat(0);
        for (size_t part = 0; part < 64; part += LANES)
            any = vec_or(any, vec_equal(vec_load(values + i + part), vec_splat(wanted)));
        if (vec_bits(any))
            break;
        mask->words[i / 64] = 0;
    }
#pragma GCC unroll 4
    for (; i + 8 <= n; i += 8) {
        unsigned bits = 0;
        for (size_t part = 0; part < 8; part += LANES)
            bits |= vec_bits(vec_equal(vec_load(values + i + part), vec_splat(wanted))) << part;
        mask->bytes[i / 8] = (uint8_t)bits;
    }
#endif
    for (; i < n; i += 8) {
        unsigned bits = 0;
        for (size_t j = 0; j < sj_min(8, n - i); j++)
            bits |= (unsigned)(values[i + j] == wanted) << j;
        mask->bytes[i / 8] = (uint8_t)bits;
    }
    return sj_mask_count(mask, n);
}

SJ_INLINE size_t covers_body(size_t width, const uint32_t *words, const void *codes, size_t n,
                             sj_mask *mask) {
    uint32_t lacking[SJ_BATCH]; /* the bits of each code's pattern that its word lacks */
    size_t i = 0;
#ifdef LANES
    for (const vec one = vec_splat(1), five_bits = vec_splat(31); i + LANES <= n; i += LANES) {
        const vec x = vec_mul(vec_load_half(width, codes, i, false), vec_splat(SJ_FILTER_MIX));
        vec pattern = vec_shift_left(one, vec_shift_right(x, 27));
        pattern = vec_or(pattern, vec_shift_left(one, vec_and(vec_shift_right(x, 22), five_bits)));
        pattern = vec_or(pattern, vec_shift_left(one, vec_and(vec_shift_right(x, 17), five_bits)));
        vec_store(lacking + i, vec_xor(vec_and(vec_load(words + i), pattern), pattern));
    }
#endif
    for (; i < n; i++)
        lacking[i] = sj_filter_pattern(sj_load(codes, i, width)) & ~words[i];
    return equals(lacking, n, 0, mask);
}

static size_t covers(size_t width, const uint32_t *words, const void *codes, size_t n,
                     sj_mask *mask) {
    return BY_WIDTH(covers_body, width, words, codes, n, mask);
}
