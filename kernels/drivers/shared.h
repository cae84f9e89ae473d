/* The shared join: there is no exchange, and every thread takes whatever work is left.
 *
 * The build side is always partitioned first. Its partitions then become either the segments of one
 * table, which the probe side is streamed past (shared_hash.c), or a table each, for a probe side
 * that is partitioned in the same way (shared_radix.c). shared_plan.c chooses between the two. */
#pragma once

#include "join/local.h"

typedef struct {
    sj_team *team;
    const sj_spec *spec;
    sj_side build, probe;
    unsigned partition_bits;
    size_t partitions;
    sj_partitioner *build_rows; /* by thread */
    sj_estimate estimate;       /* for each partition */
    sj_filter filter;
    size_t filter_partitions; /* that it holds so far */
    bool filtered;            /* probe rows are tested against the filter first */
} sj_shared;

/* Runs the whole join, and fills in stats->partitions. */
void sj_run_shared(sj_team *team, const sj_spec *spec, sj_side build, sj_stats *stats);

/* ---- Its steps. Unless one says otherwise, false means that the join has failed. ---- */

/* Partitions the build side, and estimates the keys in a partition. */
bool sj_shared_begin(sj_shared *shared, sj_team *team, const sj_spec *spec, sj_side build);

SJ_INLINE sj_partition sj_shared_build_rows(const sj_shared *shared, size_t partition) {
    return sj_team_partition(shared->team, shared->build_rows, partition);
}

/* One partition, as the input of a table of its own. */
SJ_INLINE sj_local_input sj_shared_local_input(const sj_shared *shared, size_t partition) {
    return (sj_local_input){shared->build, sj_shared_build_rows(shared, partition),
                            shared->partition_bits, .parts = shared->partitions};
}

/* The estimated distinct keys of the whole build side. */
SJ_INLINE size_t sj_shared_keys(const sj_shared *shared) {
    return sj_min(shared->estimate.segment_keys * shared->partitions,
                  shared->spec->codec->sources[shared->build].rows);
}

/* Allocates the filter, if one could pay for this many probe rows. False if there is none. */
bool sj_shared_open_filter(sj_shared *shared, size_t probe_rows);

/* Adds more partitions to the filter, until it holds the first `partitions`. */
bool sj_shared_fill_filter(sj_shared *shared, size_t partitions);

/* Turns on a filter if one pays, and returns whether a single table beats radix partitions. */
bool sj_shared_choose_one_table(sj_shared *shared);

/* Makes one table of all the partitions. It resets `arena`, if it must start again. */
bool sj_shared_build_table(const sj_shared *shared, sj_table *table, size_t expected_lookups,
                           sj_arena *arena);

SJ_INLINE void sj_shared_note_scanned(sj_worker_stats *stats, sj_side side, size_t rows) {
    stats->rows_scanned += rows;
    stats->rows_in[side] += rows;
}

/* Scans the thread's next batch of probe rows, taking a new morsel whenever *morsel is used up.
 * Start with an empty one. False when no rows are left. */
bool sj_shared_scan_probe(const sj_shared *shared, sj_thread *thread, sj_range *morsel,
                          sj_scanned *scanned);

/* Whether to probe for partners, given whether the table has repeated keys. */
bool sj_shared_wants_partners(const sj_shared *shared, bool repeats);

/* Probes with the whole side, and gives the sink its partners (shared_partners.c). */
void sj_shared_find_partners(const sj_shared *shared, const sj_probe_session *session);

void sj_shared_hash_join(const sj_shared *shared);
void sj_shared_radix_join(const sj_shared *shared);
