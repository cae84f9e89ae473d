/* Copies one thread's rows into blocks, a list of them for each destination.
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
    size_t spare; /* descriptors after `last` */
} sj_block_list;

typedef struct {
    sj_scatter scatter; /* first: its callback casts back */
    const sj_primitives *simd;
    sj_arena *arena;
    size_t width, destinations, least_block;
    sj_block_list *lists;
} sj_partitioner;

/* The blocks come from `arena`. The buffers come from `temporary`, and are done with after
 * sj_partitioner_finish. */
bool sj_partitioner_init(sj_partitioner *partitioner, const sj_primitives *simd, size_t width,
                         size_t destinations, size_t expected_rows, bool streaming, sj_arena *arena,
                         sj_arena *temporary);

/* With a single destination, `destinations` is not read. */
void sj_partitioner_add(sj_partitioner *partitioner, sj_batch batch, const uint32_t *destinations);
void sj_partitioner_finish(sj_partitioner *partitioner);

/* Adds each row to the destination that its code's leading bits choose. */
void sj_partitioner_split(sj_partitioner *partitioner, sj_batch batch);
