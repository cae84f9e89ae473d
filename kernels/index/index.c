#include "index/index.h"

#include "base/hash.h"

/* Fuller buckets spill more often, and emptier ones waste cache. At these loads about one key in
 * thirty lives past its first bucket. */
static size_t buckets_for(size_t keys, size_t width) {
    return keys / (width == 8 ? 2 : 4) + 1;
}

static size_t cell_bytes(sj_index_shape shape) {
    return shape.dense_bits ? sizeof(uint32_t) : sizeof(sj_bucket);
}

static size_t slice_cells(sj_index_shape shape, size_t slice_keys) {
    if (!shape.dense_bits)
        return buckets_for(slice_keys, shape.width);
    const unsigned fixed = shape.shared_bits + shape.slice_bits;
    return (size_t)1 << (shape.dense_bits - sj_min(fixed, shape.dense_bits));
}

size_t sj_index_bytes(sj_index_shape shape, size_t keys) {
    shape.slice_bits = 0;
    return slice_cells(shape, keys) * cell_bytes(shape);
}

bool sj_index_init(sj_index *index, sj_index_shape shape, size_t slice_keys, sj_arena *arena) {
    const size_t cells = slice_cells(shape, slice_keys);
    *index = (sj_index){.shape = shape,
                        .slice_cells = (uint32_t)cells,
                        .bytes = (cells << shape.slice_bits) * cell_bytes(shape)};
    index->cells = sj_arena_allocate(arena, index->bytes);
    return index->cells != NULL;
}

void sj_index_clear(const sj_index *index, size_t slice) {
    const size_t bytes = index->bytes >> index->shape.slice_bits;
    memset((char *)index->cells + slice * bytes, 0xFF, bytes);
}

/* Each code's first cell, padded for the primitives' look-ahead. */
static void locate(const sj_index *index, const void *codes, size_t n, uint32_t *positions) {
    const sj_index_shape *shape = &index->shape;
    shape->simd->scale(shape->width, codes, n, 1U << shape->shared_bits,
                       index->slice_cells << shape->slice_bits, positions);
    memset(positions + n, 0, SJ_SLACK * sizeof *positions);
}

static size_t insert_dense(uint32_t *cells, const uint32_t *positions, sj_batch batch,
                           uint32_t first_id, uint32_t *found) {
    uint32_t next_id = first_id;
    for (size_t i = 0; i < batch.count; i++) {
        const uint32_t old = cells[positions[i]], fresh = batch.rows ? batch.rows[i] : next_id;
        found[i] = cells[positions[i]] = old == SJ_MISS ? fresh : old;
        next_id += old == SJ_MISS;
    }
    return next_id - first_id;
}

size_t sj_index_insert(const sj_index *index, size_t slice, sj_batch batch, uint32_t first_id,
                       uint32_t *found) {
    const sj_index_shape *shape = &index->shape;
    uint32_t positions[SJ_BATCH + SJ_SLACK];
    locate(index, batch.codes, batch.count, positions);
    if (shape->dense_bits)
        return insert_dense(index->cells, positions, batch, first_id, found);

    const uint32_t begin = (uint32_t)slice * index->slice_cells;
    const sj_bucket_span span = {index->cells, begin, begin + index->slice_cells,
                                 index->bytes >> shape->slice_bits > shape->l2_bytes};
    return shape->simd->insert(shape->width, span, positions, batch, first_id, found);
}

static uint32_t next_bucket(const sj_index *index, uint32_t position, uint64_t code) {
    const sj_index_shape *shape = &index->shape;
    const uint32_t slice =
        sj_scale(sj_top(code, shape->width), 1U << shape->shared_bits, 1U << shape->slice_bits);
    const uint32_t begin = slice * index->slice_cells;
    return position + 1 == begin + index->slice_cells ? begin : position + 1;
}

/* Follows the codes whose bucket had overflowed. They too go as a batch, so that no lookup
 * branches on its own result. */
static size_t follow_spills(const sj_index *index, const void *codes, size_t n,
                            const uint32_t *first_positions, uint32_t *found) {
    const sj_primitives *simd = index->shape.simd;
    const size_t width = index->shape.width;
    uint32_t pending[SJ_BATCH + SJ_SLACK], positions[SJ_BATCH + SJ_SLACK];
    uint32_t values[SJ_BATCH + SJ_SLACK];
    sj_codes again;
    sj_mask spilled;
    if (!simd->equals(found, n, SJ_SPILLED, &spilled))
        return 0;
    size_t count = simd->select(&spilled, 0, n, pending), examined = 0;
    for (size_t j = 0; j < count; j++)
        positions[j] = first_positions[pending[j]];

    while (count) {
        for (size_t j = 0; j < count; j++) {
            const uint64_t code = sj_code_at(codes, pending[j], width);
            sj_set_code(&again, j, width, code);
            positions[j] = next_bucket(index, positions[j], code);
        }
        simd->probe(width, index->cells, positions, &again, count, false, values);
        examined += count;
        size_t kept = 0;
        for (size_t j = 0; j < count; j++) {
            found[pending[j]] = values[j];
            pending[kept] = pending[j];
            positions[kept] = positions[j];
            kept += values[j] == SJ_SPILLED;
        }
        count = kept;
    }
    return examined;
}

size_t sj_index_find(const sj_index *index, const void *codes, size_t n, uint32_t *found) {
    const sj_index_shape *shape = &index->shape;
    const bool prefetch = index->bytes > shape->l2_bytes;
    uint32_t positions[SJ_BATCH + SJ_SLACK];
    locate(index, codes, n, positions);
    if (shape->dense_bits) {
        shape->simd->gather(index->cells, positions, n, prefetch, found);
        return n;
    }
    shape->simd->probe(shape->width, index->cells, positions, codes, n, prefetch, found);
    return n + follow_spills(index, codes, n, positions, found);
}
