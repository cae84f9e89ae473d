/* A map from distinct codes to 32-bit values: buckets, or a plain array when codes are dense.
 *
 * It is cut into segments by the codes' leading bits. An insertion never leaves its segment, so
 * threads fill different segments without atomics, each within its own cache. */
#pragma once

#include "base/arena.h"
#include "simd/primitives.h"

typedef struct {
    const sj_primitives *simd;
    size_t width;
    unsigned dense_bits;   /* not 0: codes are numbers of this many bits, aligned to the top */
    unsigned shared_bits;  /* leading bits that all the codes have in common */
    unsigned segment_bits; /* the bits after those, which choose the segment */
    unsigned spare_bits;   /* the buckets are doubled this often, so that fewer spill */
} sj_index_shape;

typedef struct {
    sj_index_shape shape;
    void *cells;
    uint32_t segment_span; /* of positions */
    uint32_t lead;         /* SJ_LEAD, unless its owner makes it SJ_LONG_LEAD */
    size_t bytes;
    /* Not 0: the cells of a dense index hold this many consecutive values, and then none. */
    uint32_t consecutive;
} sj_index;

/* What `keys` distinct codes would take, in all. */
size_t sj_index_bytes(sj_index_shape shape, size_t keys);

/* A segment then holds `segment_keys` codes at full speed, and half as many again at most. It must
 * be cleared before use. */
bool sj_index_init(sj_index *index, sj_index_shape shape, size_t segment_keys, sj_arena *arena);
void sj_index_clear(const sj_index *index, size_t segment);

/* As the primitive of that name. All the codes belong to `segment`. */
size_t sj_index_insert(const sj_index *index, size_t segment, sj_batch batch, uint32_t first_id,
                       uint32_t *found);

/* Once it is filled: notices if a lookup can be an addition, as for row numbers used as keys. */
void sj_index_seal(sj_index *index, size_t keys);

/* found[i] becomes the value of codes[i], or SJ_MISS. Returns the number of cells examined. */
size_t sj_index_find(const sj_index *index, sj_batch batch, uint32_t *found);

/* Numbers the distinct codes of a batch of any length, in order of first appearance, and returns
 * each row's number; or NULL, and the join has failed. `index` then maps codes to those numbers. */
uint32_t *sj_index_number(sj_index *index, const sj_primitives *simd, size_t width, sj_batch batch,
                          size_t *distinct, sj_arena *arena);
