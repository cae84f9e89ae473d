/* Masks: one bit for each row of a batch, in Arrow's bit order. */
#pragma once

#include "base/base.h"

typedef union {
    uint64_t words[SJ_BATCH / 64];
    uint8_t bytes[SJ_BATCH / 8];
} sj_mask;

SJ_INLINE bool sj_bit(const uint8_t *bits, size_t i) {
    return (bits[i / 8] >> (i % 8)) & 1;
}

SJ_INLINE void sj_mask_put(sj_mask *mask, size_t i, bool value) {
    mask->bytes[i / 8] = (uint8_t)((mask->bytes[i / 8] & ~(1U << (i % 8))) | value << (i % 8));
}

SJ_INLINE void sj_mask_fill(sj_mask *mask, bool value) {
    memset(mask, value ? 0xFF : 0, sizeof *mask);
}

SJ_INLINE void sj_mask_invert(sj_mask *mask) {
    for (size_t i = 0; i < SJ_COUNT(mask->words); i++)
        mask->words[i] = ~mask->words[i];
}

SJ_INLINE void sj_mask_and(sj_mask *mask, const sj_mask *other) {
    for (size_t i = 0; i < SJ_COUNT(mask->words); i++)
        mask->words[i] &= other->words[i];
}

/* Copies n bits from any bit offset, reading no byte beyond them. Later bits are unspecified. */
SJ_INLINE void sj_mask_load(sj_mask *mask, const uint8_t *bits, size_t offset, size_t n) {
    uint64_t words[SJ_COUNT(mask->words) + 1] = {0};
    const unsigned shift = offset % 8;
    memcpy(words, bits + offset / 8, (shift + n + 7) / 8);
    for (size_t i = 0; i < SJ_COUNT(mask->words); i++)
        mask->words[i] = words[i] >> shift | words[i + 1] << 1 << (63 - shift);
}

/* Copies the bits at n positions. Later bits are clear. */
SJ_INLINE void sj_mask_pick(sj_mask *mask, const uint8_t *bits, const uint64_t *positions,
                            size_t n) {
    for (size_t first = 0; first < SJ_BATCH; first += 64) {
        uint64_t word = 0;
        for (size_t i = first; i < sj_min(first + 64, n); i++)
            word |= (uint64_t)sj_bit(bits, positions[i]) << i % 64;
        mask->words[first / 64] = word;
    }
}

/* The number of set bits among the first n. */
SJ_INLINE size_t sj_mask_count(const sj_mask *mask, size_t n) {
    size_t count = 0;
    for (size_t i = 0; i < n; i += 64)
        count += (size_t)__builtin_popcountll(mask->words[i / 64] & sj_low_mask(n - i));
    return count;
}
