/* Filling and searching an index. A cell is a bucket or, in a dense index, one 32-bit value. A
 * position is a cell's offset: in 8-byte words for buckets, and in cells for a dense index. */
#include "index/index.h"

#include "base/hash.h"

static uint32_t stride(const sj_index_shape *shape) {
    return shape->dense_bits ? 1 : SJ_BUCKET_STRIDE;
}

static size_t cell_bytes(sj_index_shape shape) {
    return shape.dense_bits ? sizeof(uint32_t) : sizeof(sj_bucket);
}

static size_t segment_cells(sj_index_shape shape, size_t segment_keys) {
    /* Fuller buckets overflow more often, and emptier ones waste cache. With two keys in four
     * slots (64-bit codes), or four in seven (32-bit codes), about one key in twenty-five lies past
     * its first bucket. */
    if (!shape.dense_bits)
        return (segment_keys << shape.spare_bits) / (shape.width == 8 ? 2 : 4) + 1;
    const unsigned fixed = shape.shared_bits + shape.segment_bits;
    return (size_t)1 << (shape.dense_bits - sj_min(fixed, shape.dense_bits));
}

size_t sj_index_bytes(sj_index_shape shape, size_t keys) {
    shape.segment_bits = 0;
    return segment_cells(shape, keys) * cell_bytes(shape);
}

bool sj_index_init(sj_index *index, sj_index_shape shape, size_t segment_keys, sj_arena *arena) {
    const size_t cells = segment_cells(shape, segment_keys);
    if ((cells << shape.segment_bits) * stride(&shape) > UINT32_MAX)
        return sj_fail(arena->budget->outcome, SJ_INVALID,
                       "too many keys for one table; use radix");
    *index = (sj_index){shape, .segment_span = (uint32_t)cells * stride(&shape), .lead = SJ_LEAD};
    index->bytes = (cells << shape.segment_bits) * cell_bytes(shape);
    index->cells = sj_arena_allocate(arena, index->bytes);
    return index->cells != NULL;
}

void sj_index_clear(const sj_index *index, size_t segment) {
    const size_t bytes = index->bytes >> index->shape.segment_bits;
    memset((char *)index->cells + segment * bytes, 0xFF, bytes);
}

/* The primitives read `lead` positions past the end in order to prefetch, so those must be
 * initialised. Any numbers will do, and iota is faster than gcc's inline memset. */
static void pad_positions(const sj_index *index, uint32_t *end) {
    index->shape.simd->iota(0, index->lead, end);
}

/* Writes the position of the first cell to examine for each code. */
static void locate(const sj_index *index, const void *codes, size_t n, uint32_t *positions) {
    const sj_index_shape *shape = &index->shape;
    shape->simd->scale(shape->width, codes, n, 1U << shape->shared_bits,
                       index->segment_span << shape->segment_bits, stride(shape), positions);
    pad_positions(index, positions + n);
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

size_t sj_index_insert(const sj_index *index, size_t segment, sj_batch batch, uint32_t first_id,
                       uint32_t *found) {
    const sj_index_shape *shape = &index->shape;
    uint32_t positions[SJ_BATCH + SJ_LONG_LEAD];
    locate(index, batch.codes, batch.count, positions);
    if (shape->dense_bits)
        return insert_dense(index->cells, positions, batch, first_id, found);

    const uint32_t begin = (uint32_t)segment * index->segment_span;
    const sj_bucket_span span = {index->cells, begin, begin + index->segment_span};
    return shape->simd->insert(shape->width, span, positions, batch, first_id, found);
}

/* The bucket that the one at `position` overflows into, wrapping round within the code's
 * segment. */
static uint32_t next_bucket(const sj_index *index, uint32_t position, uint64_t code) {
    const sj_index_shape *shape = &index->shape;
    const uint32_t segment = sj_scale(sj_high_bits(code, shape->width), 1U << shape->shared_bits,
                                      1U << shape->segment_bits);
    const uint32_t begin = segment * index->segment_span;
    position += SJ_BUCKET_STRIDE;
    return position == begin + index->segment_span ? begin : position;
}

/* Resolves each found[i] that is SJ_OVERFLOWED by searching the following buckets. These lookups
 * too are done as a batch, so that none branches on its own result. Returns the number of buckets
 * examined. */
static size_t follow_overflows(const sj_index *index, const void *codes, size_t n,
                               const uint32_t *first_positions, uint32_t *found) {
    const sj_primitives *simd = index->shape.simd;
    const size_t width = index->shape.width;
    uint32_t pending[SJ_BATCH + SJ_SLACK], positions[SJ_BATCH + SJ_LONG_LEAD];
    uint32_t values[SJ_BATCH + SJ_SLACK];
    sj_codes pending_codes;
    sj_mask overflowed;
    if (!simd->equals(found, n, SJ_OVERFLOWED, &overflowed))
        return 0;
    size_t count = simd->select(&overflowed, 0, n, pending), examined = 0;
    for (size_t j = 0; j < count; j++)
        positions[j] = first_positions[pending[j]];

    while (count) {
        for (size_t j = 0; j < count; j++) {
            const uint64_t code = sj_code_at(codes, pending[j], width);
            sj_set_code(&pending_codes, j, width, code);
            positions[j] = next_bucket(index, positions[j], code);
        }
        pad_positions(index, positions + count);
        simd->probe(width, index->cells, positions, index->lead,
                    sj_batch_of(&pending_codes, NULL, count), values);
        examined += count;
        size_t kept = 0;
        for (size_t j = 0; j < count; j++) {
            found[pending[j]] = values[j];
            pending[kept] = pending[j];
            positions[kept] = positions[j];
            kept += values[j] == SJ_OVERFLOWED;
        }
        count = kept;
    }
    return examined;
}

void sj_index_seal(sj_index *index, size_t keys) {
    if (!index->shape.dense_bits || keys > index->bytes / sizeof(uint32_t))
        return;
    const uint32_t *cells = index->cells;
    const uint32_t first = cells[0];
    /* It starts nonzero if the values would reach SJ_MISS, as when cell 0 is empty. */
    uint32_t difference = first + keys > SJ_MISS;
    for (size_t begin = 0; !difference && begin < keys; begin += SJ_BATCH)
        for (uint32_t i = (uint32_t)begin, end = (uint32_t)sj_min(begin + SJ_BATCH, keys); i < end;
             i++)
            difference |= cells[i] ^ (first + i);
    index->consecutive = difference ? 0 : (uint32_t)keys;
}

size_t sj_index_find(const sj_index *index, sj_batch batch, uint32_t *found) {
    const sj_index_shape *shape = &index->shape;
    if (shape->dense_bits && !index->consecutive) {
        shape->simd->gather(shape->width, index->cells, 1U << shape->shared_bits,
                            index->segment_span << shape->segment_bits, batch, found);
        return batch.count;
    }
    uint32_t positions[SJ_BATCH + SJ_LONG_LEAD];
    locate(index, batch.codes, batch.count, positions);
    if (index->consecutive) {
        const uint32_t first = *(const uint32_t *)index->cells, count = index->consecutive;
        for (size_t i = 0; i < batch.count; i++)
            found[i] = positions[i] < count ? first + positions[i] : SJ_MISS;
        return batch.count;
    }
    shape->simd->probe(shape->width, index->cells, positions, index->lead, batch, found);
    return batch.count + follow_overflows(index, batch.codes, batch.count, positions, found);
}

uint32_t *sj_index_number(sj_index *index, const sj_primitives *simd, size_t width,
                          const void *codes, size_t n, size_t *distinct, sj_arena *arena) {
    const sj_index_shape shape = {.simd = simd, .width = width};
    /* A small index gets room to spare, so that its buckets hardly ever overflow. */
    const size_t room = n + sj_min(3 * n, SJ_BATCH);
    uint32_t *numbers = sj_arena_allocate(arena, n * sizeof *numbers);
    *distinct = 0;
    if (!numbers || !sj_index_init(index, shape, room, arena))
        return NULL;
    sj_index_clear(index, 0);
    for (size_t first = 0; first < n; first += SJ_BATCH) {
        const sj_batch part =
            sj_batch_of(sj_advance(codes, first, width), NULL, sj_min(n - first, SJ_BATCH));
        *distinct += sj_index_insert(index, 0, part, (uint32_t)*distinct, numbers + first);
    }
    return numbers;
}
