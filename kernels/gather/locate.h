/* Locating: finding the chunk of each row that is to be gathered. That is done once for a morsel of
 * output rows, and serves every column of the side. */
#pragma once

#include "arrow/source.h"
#include "simd/primitives.h"

enum {
    /* The output rows that a thread gathers at one time. Their locations stay in L2 while column
     * after column is gathered. */
    SJ_GATHER_MORSEL = 16 * SJ_BATCH,
    /* Morsels and stretches begin at multiples of this, so on a cache line of any output column. */
    SJ_STRETCH_UNIT = 512
};

/* Consecutive located rows that are read in the same way. */
typedef struct {
    size_t first, count;
    uint32_t chunk; /* that holds them all, or SJ_MISS: see the locations' `chunks` */
    bool dense;     /* they are most of the rows of some range of the input */
} sj_stretch;

/* Where some rows are. Each array may be read SJ_LEAD elements past the end, for prefetching. */
typedef struct {
    size_t count;
    uint32_t *rows; /* numbered through the whole input; 0 for a missing row */
    /* In a stretch of several chunks, each row's. A missing row's is the number of chunks. */
    uint32_t *chunks;
    bool padded;      /* some rows are missing */
    uint8_t *present; /* if so, a bit for each row that is not */
    size_t stretch_count;
    sj_stretch stretches[SJ_GATHER_MORSEL / SJ_STRETCH_UNIT];
} sj_locations;

/* Makes room for `capacity` rows. False if the job has failed. */
bool sj_locations_init(sj_locations *locations, size_t capacity, sj_arena *arena);

/* Both complete the locations of the `count` rows, at most a morsel, that are in locations->rows,
 * with SJ_NO_ROW for a missing one. The first finds their chunks. The second takes the rows to lie
 * in one array, and numbers a missing one `stand_in`. */
void sj_locate(sj_locations *locations, size_t count, const sj_source *source,
               const sj_primitives *simd);
void sj_locate_in_array(sj_locations *locations, size_t count, bool may_be_padded,
                        uint32_t stand_in, const sj_primitives *simd);

/* Completes locations, of any number, whose count, rows and chunks the caller has filled in. */
void sj_locate_as_listed(sj_locations *locations);

/* Locations for a column that takes its value from the left row, or else from the right row. The
 * right side's chunks are numbered after the left side's. */
void sj_locate_either(sj_locations *either, const sj_locations *left, const sj_locations *right,
                      size_t left_chunks);

/* How to take a stretch's values, out of chunks with these bases. */
SJ_INLINE sj_take sj_take_from(const sj_locations *locations, sj_stretch stretch,
                               const uintptr_t *bases, size_t width) {
    const bool one_chunk = stretch.chunk != SJ_MISS;
    return (sj_take){one_chunk ? bases + stretch.chunk : bases,
                     one_chunk ? NULL : locations->chunks + stretch.first,
                     locations->rows + stretch.first, width, .stride = width};
}

/* The chunk of the stretch's i-th row. */
SJ_INLINE uint32_t sj_chunk_of(const sj_locations *locations, sj_stretch stretch, size_t i) {
    return stretch.chunk != SJ_MISS ? stretch.chunk : locations->chunks[stretch.first + i];
}

/* Up to `most` rows of a stretch, after the first `skipped`. */
SJ_INLINE sj_stretch sj_stretch_part(sj_stretch stretch, size_t skipped, size_t most) {
    stretch.first += skipped;
    stretch.count = sj_min(stretch.count - skipped, most);
    return stretch;
}
