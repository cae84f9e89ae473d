/* Reading one destination's rows, or an even part of them, from the partitioners of all threads. */
#pragma once

#include "partition/partitioner.h"

typedef struct {
    const sj_partitioner *partitioners;
    size_t count;
    size_t destination;

    /* If `ways` is not 0: part `way` of the `length` rows from position `first` on. A part is
     * several stripes, so that each gets its share of a key whose rows lie together. */
    size_t first, length;
    uint32_t way, ways, stripes;
} sj_partition;

size_t sj_partition_rows(sj_partition partition);

/* Finer stripes are slower to read, and fairer to a key with few rows. */
enum { SJ_COARSE_STRIPES = 8, SJ_FINE_STRIPES = 512 };

/* Of a whole partition. */
sj_partition sj_partition_part(sj_partition whole, uint32_t way, uint32_t ways, size_t stripes);

/* Of a whole partition whose row numbers ascend: those from `begin` to `end - 1`. */
sj_partition sj_partition_between(sj_partition whole, size_t begin, size_t end);

/* Start it as {.partition = ...}. */
typedef struct {
    sj_partition partition;
    size_t next_list;
    const sj_block *block;
    size_t block_start;       /* its position */
    size_t stripe, at, until; /* the next stripe, and what is left of this one */
} sj_partition_reader;

/* The next at most SJ_BATCH rows. */
bool sj_partition_read(sj_partition_reader *reader, sj_batch *batch);

/* The same rows, in order of their codes. Empty if the join has failed. */
sj_partition sj_partition_sort(sj_partition partition, sj_arena *arena);

/* The same rows, in an order in which any stretch has its fair share of every key. */
sj_partition sj_partition_interleave(sj_partition partition, sj_arena *arena);
