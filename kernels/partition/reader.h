/* Reading one destination's rows, or an even part of them, from the partitioners of all threads. */
#pragma once

#include "partition/partitioner.h"

typedef struct {
    const sj_partitioner *partitioners;
    size_t count; /* of partitioners */
    size_t destination;

    /* If `parts` is not 0, only part of the partition is meant: the `length` rows from position
     * `first` on are cut into `parts` parts, and this is part `part`. A part is several stripes of
     * consecutive rows, so that each part gets its share of a key whose rows lie together. */
    size_t first, length;
    uint32_t part, parts, stripes;
} sj_partition;

size_t sj_partition_rows(sj_partition partition);

/* Finer stripes are slower to read, and fairer to a key with few rows. */
enum { SJ_COARSE_STRIPES = 8, SJ_FINE_STRIPES = 512 };

/* Part `part` of `parts` even parts. `whole` must not be a part itself. */
sj_partition sj_partition_part(sj_partition whole, uint32_t part, uint32_t parts, size_t stripes);

/* The rows numbered `begin` to `end - 1`. `whole` must not be a part itself, and its row numbers
 * must ascend. */
sj_partition sj_partition_between(sj_partition whole, size_t begin, size_t end);

/* A position in a partition. Initialise it as {.partition = ...}. */
typedef struct {
    sj_partition partition;
    size_t next_list; /* the partitioner whose list is read next */
    const sj_block *block;
    size_t block_start;       /* the position of the block's first row in the partition */
    size_t stripe, at, until; /* the next stripe, and the unread positions of the current one */
} sj_partition_reader;

/* Gives the next batch, without copying it. False at the end. */
bool sj_partition_read(sj_partition_reader *reader, sj_batch *batch);

/* A copy of the partition, sorted by code. Empty if the join has failed. */
sj_partition sj_partition_sort(sj_partition partition, sj_arena *arena);

/* A copy of the partition, ordered so that any range of it has a fair share of every key. */
sj_partition sj_partition_interleave(sj_partition partition, sj_arena *arena);
