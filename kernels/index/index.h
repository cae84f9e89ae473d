/* An index: a map from distinct codes to 32-bit values. It is a hash table of buckets, or a plain
 * array when the codes are dense.
 *
 * It is cut into segments by the codes' leading bits. An insertion never leaves its segment, so
 * threads fill different segments without atomics, each within its own cache. */
#pragma once

#include "base/arena.h"
#include "simd/primitives.h"

typedef struct {
    const sj_primitives *simd;
    size_t width;          /* of a code */
    unsigned dense_bits;   /* if not 0, codes are unmixed numbers in this many high bits */
    unsigned shared_bits;  /* leading bits that all the codes have in common */
    unsigned segment_bits; /* the bits after those, which choose the segment */
    unsigned spare_bits;   /* 2^spare_bits times the usual buckets, so that fewer overflow */
} sj_index_shape;

typedef struct {
    sj_index_shape shape;
    void *cells;           /* buckets or, if dense, one value for each possible code */
    uint32_t segment_span; /* the positions that one segment covers */
    uint32_t lead;         /* prefetch distance: SJ_LEAD, unless the owner sets SJ_LONG_LEAD */
    size_t bytes;
    /* If not 0, the first `consecutive` cells of this dense index hold consecutive values and the
     * rest are empty, so a lookup is an addition. Set by sj_index_seal. */
    uint32_t consecutive;
} sj_index;

/* The size of a whole index of `keys` distinct codes. */
size_t sj_index_bytes(sj_index_shape shape, size_t keys);

/* Allocates an index in which each segment holds `segment_keys` codes at full speed, and half as
 * many again at most. Each segment must be cleared before use. On failure the join has failed. */
bool sj_index_init(sj_index *index, sj_index_shape shape, size_t segment_keys, sj_arena *arena);
void sj_index_clear(const sj_index *index, size_t segment);

/* Inserts a batch, as `insert` in simd/primitives.h describes. All its codes must belong to
 * `segment`. */
size_t sj_index_insert(const sj_index *index, size_t segment, sj_batch batch, uint32_t first_id,
                       uint32_t *found);

/* Call once the index holds all its `keys` codes. Sets `consecutive` where that applies, as when
 * the keys are row numbers. */
void sj_index_seal(sj_index *index, size_t keys);

/* found[i] becomes the value of codes[i], or SJ_MISS. Returns the number of cells examined. */
size_t sj_index_find(const sj_index *index, sj_batch batch, uint32_t *found);

/* Numbers the distinct codes among any number n of them, in order of first appearance, and builds
 * `index` to map codes to those numbers. Returns each row's number. On failure it fails the join
 * and returns NULL. */
uint32_t *sj_index_number(sj_index *index, const sj_primitives *simd, size_t width,
                          const void *codes, size_t n, size_t *distinct, sj_arena *arena);
