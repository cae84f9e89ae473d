/* The processes of a run. skewjoin-bench is one process (ranks_none.c), and skewjoin-bench-mpi one
 * for each rank (ranks_mpi.c). All the other code is the same in both.
 *
 * Rank 0 is the leader: it alone times the cells, prints and writes. Every rank must call the
 * functions that combine or collect, in the same order. */
#pragma once

#include "base/base.h"
#include "skewjoin/network.h"

/* Call first. The ranks stop together when the program exits normally. */
void ranks_start(int *argc, char ***argv);

/* NULL in skewjoin-bench. */
const sj_network *ranks_network(void);

typedef enum { RANKS_SUM, RANKS_MAX, RANKS_OR } ranks_operation;

/* Replaces each value by its combination over all the ranks. */
void ranks_combine(ranks_operation operation, uint64_t *values, size_t count);

/* Gives every rank the `size` bytes of each, in order. */
void ranks_collect(const void *own, size_t size, void *all);

SJ_INLINE unsigned ranks_count(void) {
    return ranks_network() ? ranks_network()->ranks : 1;
}

SJ_INLINE bool ranks_is_leader(void) {
    return !ranks_network() || ranks_network()->rank == 0;
}

/* This rank's part of a table. */
SJ_INLINE sj_range ranks_shard(size_t rows) {
    const unsigned rank = ranks_network() ? ranks_network()->rank : 0;
    return (sj_range){sj_part_start(rows, rank, ranks_count()),
                      sj_part_start(rows, rank + 1, ranks_count())};
}

/* How many of so many keys to work on at once, where each takes some memory on every rank. */
SJ_INLINE size_t ranks_window(size_t keys) {
    return ranks_network() ? sj_min(keys, 1 << 22) : keys;
}
