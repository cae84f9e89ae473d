/* The steps that the shared and the exchanged join have in common. */
#include "base/clock.h"
#include "exec/execution.h"
#include "join/merge.h"

void sj_end_planning(sj_execution *execution) {
    execution->workers[0].seconds[SJ_PHASE_PLAN] = sj_now() - execution->job.began;
    execution->job.parallel_seconds = 0;
}

void sj_conclude(sj_execution *execution, sj_key_workers *workers_for, const void *argument) {
    sj_stats *stats = &execution->stats;
    stats->seconds = sj_now() - execution->job.began;
    stats->serial_seconds = stats->seconds - execution->job.parallel_seconds;
    stats->peak_bytes = execution->budget.peak;
    if (execution->request->options.profile && !sj_failed(&execution->job.outcome))
        sj_make_profile(execution, workers_for, argument);
}

sj_thread *sj_clock_in(sj_execution *execution, unsigned thread) {
    sj_thread *self = &execution->threads[thread];
    if (!self->encoder)
        self->encoder = sj_arena_allocate(&self->lasting, sizeof *self->encoder);
    self->since = sj_now();
    return self->encoder ? self : NULL;
}

void sj_account(sj_execution *execution, sj_thread *thread, size_t worker, sj_phase phase) {
    sj_worker_stats *stats = &execution->workers[worker];
    const double now = sj_now();
    if (stats->seconds[phase] == 0)
        stats->started[phase] = thread->since - execution->job.began;
    stats->seconds[phase] += now - thread->since;
    stats->rows_out += thread->output.rows - thread->accounted_rows;
    stats->comparisons += thread->comparisons;
    if (phase != SJ_PHASE_FINISH)
        stats->thread = thread->index;
    thread->since = now;
    thread->accounted_rows = thread->output.rows;
    thread->comparisons = 0;
}

sj_partitioner *sj_open_partitioner(sj_execution *execution, sj_thread *thread,
                                    const sj_codec *keys, sj_side side, size_t destinations) {
    const size_t rows = keys->sources[side].rows;
    const bool streaming =
        sj_tune_streaming(execution->context->caches, rows * (keys->width + sizeof(uint32_t)));
    sj_partitioner *partitioner = &execution->partitioners[side][thread->index];
    sj_arena_reset(&thread->passing);
    return sj_partitioner_init(partitioner, keys->simd, keys->width, destinations,
                               rows / execution->job.threads, streaming, &thread->lasting,
                               &thread->passing)
               ? partitioner
               : NULL;
}

sj_partition sj_partition_of(const sj_execution *execution, sj_side side, size_t destination) {
    return (sj_partition){execution->partitioners[side], execution->job.threads,
                          .destination = destination};
}

sj_index_shape sj_shape_of(const sj_execution *execution, unsigned shared_bits) {
    return (sj_index_shape){.simd = execution->keys.simd,
                            .width = execution->keys.width,
                            .dense_bits = execution->keys.dense_bits,
                            .shared_bits = shared_bits};
}

bool sj_build_part(sj_execution *execution, sj_thread *thread, sj_table *table, sj_side side,
                   sj_partition rows, unsigned shared_bits, size_t parts) {
    if (execution->request->options.algorithm == SJ_ALGORITHM_MERGE)
        return sj_merge_build(table, &execution->local, side, rows, &thread->comparisons,
                              &thread->passing);
    /* The hash spreads distinct keys evenly, so a part with many more rows has repeats. */
    const sj_guess guess = {2 * execution->keys.sources[side].rows / parts, thread->saw_repeats};
    if (!sj_table_build(table, &execution->local, side, sj_shape_of(execution, shared_bits), guess,
                        rows, &thread->passing))
        return false;
    thread->saw_repeats = table->segment_key_counts[0] < sj_partition_rows(rows);
    return true;
}

sj_partition_reader sj_read_for(const sj_table *table, sj_thread *thread, sj_partition rows) {
    return (sj_partition_reader){
        .partition = table->sorted ? sj_partition_sort(rows, &thread->passing) : rows};
}

sj_algorithm sj_algorithm_run(const sj_execution *execution, size_t partitions) {
    if (execution->request->options.algorithm == SJ_ALGORITHM_MERGE)
        return SJ_ALGORITHM_MERGE;
    return partitions > 1 ? SJ_ALGORITHM_RADIX : SJ_ALGORITHM_HASH;
}

void sj_emit_alone(sj_thread *thread, sj_side side, sj_partition rows) {
    sj_partition_reader reader = {.partition = rows};
    for (sj_batch batch; sj_partition_read(&reader, &batch);)
        sj_output_add_alone(&thread->output, side, batch.rows, batch.count);
}
