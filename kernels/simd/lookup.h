/* Primitives that fill and search tables. Positions are computed beforehand, so the loops know
 * which lines they will need and no miss waits for another. */
#pragma once

#include "simd/isa.h"

enum { PREFETCH_AHEAD = SJ_SLACK };

SJ_INLINE size_t insert_body(size_t width, sj_bucket_span span, const uint32_t *positions,
                             sj_batch batch, uint32_t first_id, uint32_t *found) {
    const unsigned slots = sj_bucket_slots(width);
    uint32_t next_id = first_id;
    for (size_t i = 0; i < batch.count; i++) {
        if (span.prefetch)
            __builtin_prefetch(&span.buckets[positions[i + PREFETCH_AHEAD]]);
        const uint64_t code = sj_load(batch.codes, i, width);
        for (uint32_t at = positions[i];; at = at + 1 == span.end ? span.begin : at + 1) {
            sj_bucket *bucket = &span.buckets[at];
            const uint32_t used = ~*sj_bucket_tally(bucket, width);
            const unsigned slot = bucket_slot(width, bucket, code);
            if (slot < used) {
                found[i] = bucket->values[slot];
                break;
            }
            if (!SJ_UNLIKELY(used == slots)) {
                sj_store(&bucket->codes, used, width, code);
                found[i] = bucket->values[used] = batch.rows ? batch.rows[i] : next_id;
                *sj_bucket_tally(bucket, width) = ~(used + 1);
                next_id++;
                break;
            }
            bucket->values[slots] = SJ_SPILLED;
        }
    }
    return next_id - first_id;
}

static size_t insert(size_t width, sj_bucket_span span, const uint32_t *positions, sj_batch batch,
                     uint32_t first_id, uint32_t *found) {
    return BY_WIDTH(insert_body, width, span, positions, batch, first_id, found);
}

SJ_INLINE void probe_body(size_t width, const sj_bucket *buckets, const uint32_t *positions,
                          const void *codes, size_t n, bool prefetch, uint32_t *found) {
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++) {
        if (prefetch)
            __builtin_prefetch(&buckets[positions[i + PREFETCH_AHEAD]]);
        const sj_bucket *bucket = &buckets[positions[i]];
        found[i] = bucket->values[bucket_slot(width, bucket, sj_load(codes, i, width))];
    }
}

static void probe(size_t width, const sj_bucket *buckets, const uint32_t *positions,
                  const void *codes, size_t n, bool prefetch, uint32_t *found) {
    if (prefetch)
        BY_WIDTH(probe_body, width, buckets, positions, codes, n, true, found);
    else
        BY_WIDTH(probe_body, width, buckets, positions, codes, n, false, found);
}

/* Scalar loads on every instruction set: NEON has no gather, and AVX2's is no faster. */
static void gather(const uint32_t *array, const uint32_t *positions, size_t n, bool prefetch,
                   uint32_t *out) {
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++) {
        if (prefetch)
            __builtin_prefetch(&array[positions[i + PREFETCH_AHEAD]]);
        out[i] = array[positions[i]];
    }
}
