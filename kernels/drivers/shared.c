/* What both kinds of shared join do: partitioning the build side, and scanning the probe side. */
#include "drivers/shared.h"

enum { LARGEST_MORSEL = 64 * SJ_BATCH, MORSELS_PER_THREAD = 16 };

bool sj_shared_scan_probe(const sj_shared *shared, sj_thread *thread, sj_range *morsel,
                          sj_scanned *scanned) {
    const sj_spec *spec = shared->spec;
    if (morsel->begin == morsel->end) {
        const size_t rows = spec->codec->sources[shared->probe].rows;
        const size_t length =
            sj_clamp(sj_round_up(rows / spec->job->threads / MORSELS_PER_THREAD, SJ_BATCH),
                     SJ_BATCH, LARGEST_MORSEL);
        size_t item = 0;
        if (!sj_job_take(spec->job, sj_divide_up(rows, length), &item))
            return false;
        *morsel = (sj_range){item * length, sj_min(rows, (item + 1) * length)};
        sj_shared_note_scanned(&shared->team->workers[thread->index], shared->probe,
                               morsel->end - morsel->begin);
    }
    *scanned = sj_scan(thread->encoder, spec->codec, &spec->rule, shared->probe,
                       shared->filtered ? &shared->filter : NULL, &morsel->begin, morsel->end);
    return sj_job_alive(spec->job);
}

/* The hash spreads distinct keys evenly, so building the first partition tells how many each has.
 */
static bool estimate_keys(sj_shared *shared) {
    sj_thread *thread = &shared->team->threads[0];
    shared->estimate.segment_keys = shared->spec->codec->sources[shared->build].rows;
    if (shared->partitions == 1 || shared->spec->algorithm == SJ_ALGORITHM_MERGE)
        return true;
    sj_local first;
    if (!sj_local_build(&first, shared->spec, sj_shared_local_input(shared, 0), thread))
        return false;
    const size_t keys = first.table.key_counts[0];
    shared->estimate = (sj_estimate){keys + keys / 8, thread->expects_repeats};
    return true;
}

bool sj_shared_begin(sj_shared *shared, sj_team *team, const sj_spec *spec, sj_side build) {
    const size_t rows = spec->codec->sources[build].rows, threads = team->job.threads;
    const size_t bytes = sj_index_bytes(sj_shape_of(spec->codec, 0), rows);
    const unsigned bits = (unsigned)sj_max(sj_tune_partition_bits(team->caches, bytes, 1),
                                           spec->algorithm == SJ_ALGORITHM_RADIX);
    *shared = (sj_shared){team, spec, build, sj_other(build), bits, .partitions = 1UL << bits};
    for (size_t t = 0; t < threads; t++)
        sj_shared_note_scanned(&team->workers[t], build,
                               sj_part_start(rows, t + 1, threads) -
                                   sj_part_start(rows, t, threads));
    sj_team_end_planning(team);
    shared->build_rows = sj_team_split(team, SJ_PHASE_PARTITION, spec, build, shared->partitions);
    return shared->build_rows && estimate_keys(shared);
}

void sj_run_shared(sj_team *team, const sj_spec *spec, sj_side build, sj_stats *stats) {
    sj_shared shared;
    if (!sj_shared_begin(&shared, team, spec, build))
        return;
    const bool preferred = sj_shared_choose_one_table(&shared);
    const bool one_table =
        spec->algorithm == SJ_ALGORITHM_AUTO ? preferred : spec->algorithm == SJ_ALGORITHM_HASH;
    stats->partitions = one_table ? 1 : (unsigned)shared.partitions;
    if (one_table)
        sj_shared_hash_join(&shared);
    else
        sj_shared_radix_join(&shared);
}
