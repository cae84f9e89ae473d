/* What both kinds of shared join do: partitioning the build side, and scanning the probe side. */
#include "drivers/shared.h"

enum { LARGEST_MORSEL = 64 * SJ_BATCH, MORSELS_PER_THREAD = 16 };

static void note_scanned(const sj_shared *shared, const sj_thread *thread, sj_side side,
                         sj_range rows) {
    sj_worker_stats *stats = &shared->team->workers[thread->index];
    stats->rows_scanned += rows.end - rows.begin;
    stats->rows_in[side] += rows.end - rows.begin;
}

bool sj_shared_scan_probe(const sj_shared *shared, sj_thread *thread, sj_range *morsel,
                          sj_scanned *scanned) {
    const sj_spec *spec = shared->spec;
    if (morsel->begin == morsel->end) {
        const size_t rows = spec->codec->sources[shared->probe].rows;
        const size_t length =
            sj_clamp(sj_round_up(rows / spec->job->threads / MORSELS_PER_THREAD, SJ_BATCH),
                     SJ_BATCH, LARGEST_MORSEL);
        size_t ticket = 0;
        if (!sj_job_take(spec->job, sj_divide_up(rows, length), &ticket))
            return false;
        *morsel = (sj_range){ticket * length, sj_min(rows, (ticket + 1) * length)};
        note_scanned(shared, thread, shared->probe, *morsel);
    }
    *scanned = sj_scan(thread->encoder, spec->codec, &spec->rule, shared->probe,
                       shared->filtered ? &shared->filter : NULL, &morsel->begin, morsel->end);
    return sj_job_alive(spec->job);
}

/* Each thread takes a fixed part of the build side, and not morsels. The rows then stay in input
 * order, so the tables are the same on every run. */
static void partition_build_task(void *argument, unsigned index) {
    const sj_shared *shared = argument;
    const sj_spec *spec = shared->spec;
    sj_thread *thread = sj_team_enter(shared->team, index, spec->codec);
    sj_partitioner *to = sj_team_open_partitioner(shared->team, thread, shared->build_rows,
                                                  spec->codec, shared->build, shared->partitions);
    if (!to)
        return;
    const size_t total = spec->codec->sources[shared->build].rows;
    sj_range rows = {sj_part_start(total, index, spec->job->threads),
                     sj_part_start(total, index + 1, spec->job->threads)};
    note_scanned(shared, thread, shared->build, rows);
    while (rows.begin < rows.end && sj_job_alive(spec->job)) {
        const sj_scanned scanned = sj_scan(thread->encoder, spec->codec, &spec->rule, shared->build,
                                           NULL, &rows.begin, rows.end);
        sj_output_add_alone(&thread->output, shared->build, scanned.unmatched,
                            scanned.unmatched_count);
        sj_partitioner_split(to, scanned.batch);
    }
    sj_partitioner_finish(to);
    sj_team_book(shared->team, thread, index, SJ_PHASE_PARTITION);
}

/* The hash spreads distinct keys evenly, so building the first partition tells how many each has.
 */
static bool estimate_keys(sj_shared *shared) {
    sj_thread *thread = &shared->team->threads[0];
    shared->estimate.segment_keys = shared->spec->codec->sources[shared->build].rows;
    if (shared->partitions == 1 || shared->spec->algorithm == SJ_ALGORITHM_MERGE)
        return true;
    sj_local first;
    if (!sj_thread_build(thread, &first, shared->spec, sj_shared_local_input(shared, 0)))
        return false;
    const size_t keys = first.table.key_counts[0];
    shared->estimate = (sj_estimate){keys + keys / 8, thread->saw_repeats};
    return true;
}

bool sj_shared_begin(sj_shared *shared, sj_team *team, const sj_spec *spec, sj_side build) {
    const size_t bytes =
        sj_index_bytes(sj_shape_of(spec->codec, 0), spec->codec->sources[build].rows);
    const unsigned bits = (unsigned)sj_max(sj_tune_partition_bits(team->caches, bytes, 1),
                                           spec->algorithm == SJ_ALGORITHM_RADIX);
    *shared = (sj_shared){team,
                          spec,
                          build,
                          sj_other(build),
                          bits,
                          (size_t)1 << bits,
                          .build_rows = sj_team_partitioners(team)};
    sj_team_end_planning(team);
    return sj_job_step(&team->job, partition_build_task, shared) && estimate_keys(shared);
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
