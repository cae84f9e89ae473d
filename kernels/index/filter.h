/* A Bloom filter that keeps all of a code's bits in one word, so a test is one load. Like an index,
 * it is cut into segments by the codes' leading bits and each segment is filled by one thread. */
#pragma once

#include "base/arena.h"
#include "simd/primitives.h"

typedef struct {
    const sj_primitives *simd;
    size_t width; /* of a code */
    uint32_t *words;
    uint32_t segment_words, segments;
} sj_filter;

size_t sj_filter_bytes(size_t keys);
bool sj_filter_init(sj_filter *filter, const sj_primitives *simd, size_t width, size_t keys,
                    size_t segments, sj_arena *arena);
/* Each segment must be cleared before codes are added to it. */
void sj_filter_clear(const sj_filter *filter, size_t segment);
void sj_filter_add(const sj_filter *filter, sj_batch batch);

/* Marks the codes that may have been added, and returns their number. */
size_t sj_filter_test(const sj_filter *filter, sj_batch batch, sj_mask *passed);
