/* Primitives that fill and search tables. Positions are computed beforehand, so the loops can
 * prefetch the buckets of later rows and cache misses overlap. */
#pragma once

#include "simd/codes.h"

SJ_INLINE void prefetch_bucket(const void *buckets, size_t position) {
    sj_prefetch(buckets, position * sizeof(uint64_t));
}

SJ_INLINE void prefetch_first(void *buckets, const uint32_t *positions, size_t n) {
    for (size_t i = 0; i < n; i++)
        prefetch_bucket(buckets, positions[i]);
}

SJ_INLINE size_t insert_body(size_t width, sj_bucket_span span, const uint32_t *positions,
                             sj_batch batch, uint32_t first_id, uint32_t *found) {
    const unsigned slots = sj_bucket_slots(width);
    uint32_t next_id = first_id;
    prefetch_first(span.buckets, positions, sj_min(batch.count, SJ_LEAD));
    for (size_t i = 0; i < batch.count; i++) {
        look_ahead(batch.ahead, i);
        prefetch_bucket(span.buckets, positions[i + SJ_LEAD]);
        const uint64_t code = sj_load(batch.codes, i, width);
        for (uint32_t at = positions[i];;) {
            sj_bucket *bucket = sj_bucket_at(span.buckets, at);
            const uint32_t used = ~*sj_bucket_fill_word(bucket, width);
            const size_t slot = bucket_slot(width, bucket, code);
            if (slot < used) {
                found[i] = bucket->values[slot];
                break;
            }
            if (!SJ_UNLIKELY(used == slots)) {
                sj_store(&bucket->codes, used, width, code);
                found[i] = bucket->values[used] = batch.rows ? batch.rows[i] : next_id;
                *sj_bucket_fill_word(bucket, width) = ~(used + 1);
                next_id++;
                break;
            }
            bucket->values[slots] = SJ_OVERFLOWED;
            at = at + SJ_BUCKET_STRIDE == span.end ? span.begin : at + SJ_BUCKET_STRIDE;
        }
    }
    return next_id - first_id;
}

static size_t insert(size_t width, sj_bucket_span span, const uint32_t *positions, sj_batch batch,
                     uint32_t first_id, uint32_t *found) {
    return BY_WIDTH(insert_body, width, span, positions, batch, first_id, found);
}

SJ_INLINE uint32_t probe_one(size_t width, void *buckets, const uint32_t *positions, size_t lead,
                             const void *codes, size_t i) {
    const size_t at = positions[i];
    prefetch_bucket(buckets, positions[i + lead]);
    const size_t slot = bucket_slot(width, sj_bucket_at(buckets, at), sj_load(codes, i, width));
    /* bucket->values[slot], in the form that takes the fewest instructions. */
    return ((const uint32_t *)((const char *)buckets + offsetof(sj_bucket, values)))[2 * at + slot];
}

SJ_INLINE void probe_body(size_t width, void *buckets, const uint32_t *positions, size_t lead,
                          sj_batch batch, uint32_t *found) {
    size_t i = 0;
    for (; i + UNROLL <= batch.count; i += UNROLL) {
        look_ahead(batch.ahead, i);
#pragma GCC unroll 4
        for (size_t j = 0; j < UNROLL; j++)
            found[i + j] = probe_one(width, buckets, positions, lead, batch.codes, i + j);
    }
    for (; i < batch.count; i++)
        found[i] = probe_one(width, buckets, positions, lead, batch.codes, i);
}

static void probe(size_t width, void *buckets, const uint32_t *positions, size_t lead,
                  sj_batch batch, uint32_t *found) {
    prefetch_first(buckets, positions, sj_min(batch.count, lead));
    BY_WIDTH(probe_body, width, buckets, positions, lead, batch, found);
}

/* The loads are scalar: NEON has no gather, and AVX2's is no faster. Positions are computed a few
 * rows before they are used, so that the arithmetic hides among the cache misses. */
SJ_INLINE void gather_body(size_t width, const uint32_t *array, uint32_t factor, uint32_t range,
                           sj_batch batch, uint32_t *out) {
    size_t i = 0;
#ifdef LANES
    enum { LAG = 32 };
    size_t placed = 0;
    for (; placed + LANES <= batch.count; placed += LANES) {
        look_ahead(batch.ahead, placed);
        vec_store(out + placed,
                  vec_scale(vec_load_half(width, batch.codes, placed, true), factor, range));
        if (placed < LAG)
            continue;
#pragma GCC unroll 8
        for (size_t j = 0; j < LANES; j++, i++) {
            uint32_t value = array[out[i]];
            __asm__("" : "+r"(value)); /* or the compiler would assemble a vector, slowly */
            out[i] = value;
        }
    }
    for (; i < placed; i++)
        out[i] = array[out[i]];
#endif
    for (; i < batch.count; i++)
        out[i] =
            array[sj_scale(sj_high_bits(sj_load(batch.codes, i, width), width), factor, range)];
}

static void gather(size_t width, const uint32_t *array, uint32_t factor, uint32_t range,
                   sj_batch batch, uint32_t *out) {
    BY_WIDTH(gather_body, width, array, factor, range, batch, out);
}
