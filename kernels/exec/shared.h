/* The shared join: no exchange, and every thread takes whatever work is left.
 *
 * The build side is always partitioned first (shared.c). Its partitions then become either the
 * slices of one table, which the probe side is streamed past (shared_hash.c), or a table each, for
 * a probe side that is partitioned likewise (shared_radix.c). */
#pragma once

#include "exec/execution.h"
#include "index/filter.h"

typedef struct {
    sj_execution *execution;
    sj_side build, probe;
    unsigned partition_bits;
    size_t partitions;
    sj_guess guess; /* for each partition */
    sj_filter filter;
    bool filtered;
} sj_shared;

typedef void sj_batch_consumer(void *argument, sj_thread *thread, sj_batch batch);

/* Takes morsels of the probe side until none is left. Rows that cannot match, being NULL or
 * filtered out, are emitted here if the join keeps them; the rest go to `consume`. */
void sj_shared_scan_probe(const sj_shared *shared, sj_thread *thread, sj_batch_consumer *consume,
                          void *argument);

/* Fills in `guess`. False if the join has failed. */
bool sj_shared_guess_keys(sj_shared *self);

/* Sets up a filter if one pays, and returns whether a single table beats radix partitions. */
bool sj_shared_choose_one_table(sj_shared *self);

void sj_shared_hash_join(const sj_shared *shared);
void sj_shared_radix_join(const sj_shared *shared);
