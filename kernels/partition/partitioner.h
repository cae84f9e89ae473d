/* A partitioner copies one thread's rows into blocks, with a list of blocks for each destination.
 *
 * Lists grow as rows arrive, so the input is read and hashed once, with no histogram pass, and a
 * popular key only makes one list longer. Rows keep their order within a list. */
#pragma once

#include "base/arena.h"
#include "simd/primitives.h"

typedef struct sj_block {
    const struct sj_block *next;
    sj_batch batch;
} sj_block;

typedef struct {
    sj_block *first, *last;
    size_t rows;
    size_t spare; /* unused sj_blocks allocated directly after `last` */
} sj_block_list;

typedef struct {
    sj_scatter scatter; /* must be first: `extend` casts it back to the partitioner */
    const sj_primitives *simd;
    sj_arena *arena;
    size_t width, destinations, least_block; /* least_block: the smallest capacity, in rows */
    sj_block_list *lists;                    /* one for each destination */
} sj_partitioner;

/* The blocks come from `arena`. The write-combining buffers come from `temporary`, which may be
 * reset after sj_partitioner_finish. With `streaming`, writes to the blocks bypass the cache. */
bool sj_partitioner_init(sj_partitioner *partitioner, const sj_primitives *simd, size_t width,
                         size_t destinations, size_t expected_rows, bool streaming, sj_arena *arena,
                         sj_arena *temporary);

/* The codes of rows that have none. They need not be sorted out when the rows are. */
extern const sj_codes sj_no_codes;

/* Adds row i, of at most a batch, to the list of destinations[i]. With a single destination, the
 * array is not read. */
void sj_partitioner_add(sj_partitioner *partitioner, sj_batch batch, const uint32_t *destinations);

/* Flushes the buffered rows. The lists may be read only after this. */
void sj_partitioner_finish(sj_partitioner *partitioner);

/* Adds each row to the destination that its code's leading bits choose. */
void sj_partitioner_split(sj_partitioner *partitioner, sj_batch batch);
