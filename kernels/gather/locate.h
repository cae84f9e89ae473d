/* Locating: finding the chunk of each row that is to be gathered. That is done once for a morsel of
 * output rows, and serves every column of the side. */
#pragma once

#include "arrow/source.h"
#include "simd/primitives.h"

/* The output rows that a thread gathers at one time. A multiple of 64, so that no two threads write
 * to one byte of a bitmap. Their locations stay in L2 while column after column is gathered. */
enum { SJ_GATHER_MORSEL = 16 * SJ_BATCH };

/* Where some rows are. Each array may be read SJ_LEAD elements past the end, for prefetching. */
typedef struct {
    size_t count;
    uint32_t *rows; /* numbered through the whole input; 0 for a missing row */
    /* Each row's chunk; for a missing row, the number of chunks. Unset if `one_chunk`. */
    uint32_t *chunks;

    bool one_chunk; /* no row is missing, and all are in `chunk` */
    uint32_t chunk;
    bool padded;      /* some rows are missing */
    uint8_t *present; /* if so, a bit for each row that is not */
} sj_locations;

/* Makes room for `capacity` rows. False if the job has failed. */
bool sj_locations_init(sj_locations *locations, size_t capacity, sj_arena *arena);

/* Completes the locations of the `count` rows that are in locations->rows, with SJ_NO_ROW for a
 * missing one. `source` finds their chunks; if it is NULL, all rows count as in one chunk. */
void sj_locate(sj_locations *locations, size_t count, const sj_source *source,
               const sj_primitives *simd);

/* Locations for a column that takes its value from the left row, or else from the right row. The
 * right side's chunks are numbered after the left side's. */
void sj_locate_either(sj_locations *either, const sj_locations *left, const sj_locations *right,
                      size_t left_chunks);

/* How to take the located values, from the first-th on, out of chunks with these bases. */
SJ_INLINE sj_take sj_take_from(const sj_locations *locations, size_t first, const uintptr_t *bases,
                               size_t width, size_t stride) {
    return (sj_take){locations->one_chunk ? bases + locations->chunk : bases,
                     locations->one_chunk ? NULL : locations->chunks + first,
                     locations->rows + first, width, .stride = stride};
}

SJ_INLINE uint32_t sj_chunk_of(const sj_locations *locations, size_t i) {
    return locations->one_chunk ? locations->chunk : locations->chunks[i];
}
