/* A payload: bytes of other columns that go with each row of a side, from the input to the output.
 *
 * In the input, a row's payload is found by its row number. An exchange copies it into a store
 * (store.h), and from then on the row is known by its slot there. Each replica has a slot of its
 * own. The store remembers each slot's origin, the number of the row that it came from. */
#pragma once

#include "arrow/read.h"
#include "simd/primitives.h"

/* Part p of row or slot r, in chunk c, is at bases[p * chunk_count + c] + r * stride. */
typedef struct {
    const sj_primitives *simd;
    size_t parts; /* one for each table that has been joined into the side */
    size_t width; /* of a part */
    size_t stride, chunk_count;
    const uintptr_t *bases;

    const sj_source *source; /* an input of several chunks: finds a row's */
    /* A store: slot r is in chunk r >> shift, and its origin at origins[chunk] + 4 * r. */
    const uintptr_t *origins;
    unsigned shift;
    bool far; /* too large for the cache, and so worth prefetching */
} sj_payload;

SJ_INLINE size_t sj_payload_bytes(const sj_payload *payload) {
    return payload ? payload->parts * payload->width : 0;
}

/* Up to a batch of rows or slots, and their chunks. */
typedef struct {
    const sj_payload *payload;
    size_t count;
    bool chunked;
    bool dense; /* they seem to be most of the rows of some range, in order */
    uint32_t rows[SJ_BATCH + SJ_LEAD], chunks[SJ_BATCH + SJ_LEAD];
} sj_payload_rows;

void sj_payload_find(const sj_payload *payload, const uint32_t *rows, size_t n,
                     sj_payload_rows *found);

/* How to take one part of those rows. */
SJ_INLINE sj_take sj_payload_part(const sj_payload_rows *found, size_t part) {
    const sj_payload *payload = found->payload;
    return (sj_take){payload->bases + part * payload->chunk_count,
                     found->chunked ? found->chunks : NULL,
                     found->rows,
                     payload->width,
                     payload->stride,
                     .scattered = payload->far && !found->dense,
                     .ahead = found->dense ? SJ_BYTES_AHEAD / 2 : 0};
}

/* Copies each part of any number of rows to to[part], end to end. */
void sj_payload_copy(const sj_payload *payload, const uint32_t *rows, size_t n, char *const *to,
                     bool streaming);

/* The row numbers of any number of rows or slots: `rows` itself, unless `payload` is a store's, and
 * then `buffer`. `payload` and `rows` may be NULL. */
const uint32_t *sj_payload_origins(const sj_payload *payload, const uint32_t *rows, size_t n,
                                   uint32_t *buffer);
