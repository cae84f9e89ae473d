#include "exec/shared.h"

enum {
    LARGEST_MORSEL = 64 * SJ_BATCH,
    MORSELS_PER_THREAD = 16,
};

/* The next rows that have a key. */
static sj_batch scan(const sj_shared *shared, sj_thread *thread, sj_side side, size_t *row,
                     size_t end) {
    sj_execution *execution = shared->execution;
    const sj_encoded encoded = sj_encode(thread->encoder, &execution->keys, side, row, end,
                                         execution->local.rule.nulls[side]);
    if (encoded.null_rows)
        sj_output_add_alone(&thread->output, side, encoded.null_rows, encoded.nulls);
    return encoded.batch;
}

static void note_scanned(const sj_shared *shared, const sj_thread *thread, sj_side side,
                         size_t rows) {
    sj_worker_stats *stats = &shared->execution->workers[thread->index];
    stats->rows_scanned += rows;
    stats->rows_in[side] += rows;
}

SJ_INLINE void keep_only(size_t width, sj_encoder *encoder, const uint32_t *at, size_t n) {
    for (size_t i = 0; i < n; i++) {
        sj_store(&encoder->codes, i, width, sj_load(&encoder->codes, at[i], width));
        encoder->rows[i] = encoder->rows[at[i]];
    }
}

/* Works in the encoder's own arrays, which the batch points to. */
static sj_batch apply_filter(const sj_shared *shared, sj_thread *thread, sj_batch batch) {
    const sj_primitives *simd = shared->filter.simd;
    sj_encoder *encoder = thread->encoder;
    sj_mask passed;
    const size_t n = batch.count;
    batch.count = sj_filter_test(&shared->filter, batch, &passed);
    batch.ahead.step = 0; /* the test has looked ahead already */
    if (shared->execution->local.rule.unmatched[shared->probe]) {
        sj_mask stopped = passed;
        sj_mask_invert(&stopped);
        sj_output_add_alone(&thread->output, shared->probe, encoder->null_rows,
                            simd->compress(4, batch.rows, &stopped, n, encoder->null_rows));
    }
    /* Few pass, or there would be no filter, so only they are visited. */
    uint32_t at[SJ_BATCH + SJ_SLACK];
    simd->select(&passed, 0, n, at);
    if (shared->filter.width == 8)
        keep_only(8, encoder, at, batch.count);
    else
        keep_only(4, encoder, at, batch.count);
    return batch;
}

void sj_shared_scan_probe(const sj_shared *shared, sj_thread *thread, sj_batch_consumer *consume,
                          void *argument) {
    sj_job *job = &shared->execution->job;
    const size_t rows = shared->execution->keys.sources[shared->probe].rows;
    const size_t morsel = sj_clamp(sj_round_up(rows / job->threads / MORSELS_PER_THREAD, SJ_BATCH),
                                   SJ_BATCH, LARGEST_MORSEL);
    for (size_t ticket = 0; sj_job_take(job, sj_divide_up(rows, morsel), &ticket);) {
        const size_t end = sj_min(rows, (ticket + 1) * morsel);
        note_scanned(shared, thread, shared->probe, end - ticket * morsel);
        for (size_t row = ticket * morsel; row < end && sj_job_alive(job);) {
            const sj_batch batch = scan(shared, thread, shared->probe, &row, end);
            consume(argument, thread,
                    shared->filtered ? apply_filter(shared, thread, batch) : batch);
        }
    }
}

/* Fixed slices keep the rows in input order, and so make the tables the same on every run. */
static void partition_build_task(void *argument, unsigned index) {
    const sj_shared *self = argument;
    sj_execution *execution = self->execution;
    sj_thread *thread = sj_clock_in(execution, index);
    sj_partitioner *to = thread ? sj_open_partitioner(execution, thread, &execution->keys,
                                                      self->build, self->partitions)
                                : NULL;
    if (!to)
        return;
    const size_t rows = execution->keys.sources[self->build].rows;
    const size_t end = sj_part_start(rows, index + 1, execution->job.threads);
    size_t row = sj_part_start(rows, index, execution->job.threads);
    note_scanned(self, thread, self->build, end - row);
    while (row < end && sj_job_alive(&execution->job))
        sj_partitioner_split(to, scan(self, thread, self->build, &row, end));
    sj_partitioner_finish(to);
    sj_account(execution, thread, index, SJ_PHASE_PARTITION);
}

void sj_run_shared(sj_execution *execution) {
    const sj_request *request = execution->request;
    const sj_algorithm asked = request->options.algorithm;
    const sj_caches caches = execution->context->caches;
    const sj_index_shape shape = sj_shape_of(execution, 0);
    const size_t rows = request->rows[request->build];

    sj_shared self = {execution, request->build, sj_other(request->build), .filtered = false};
    self.partition_bits =
        (unsigned)sj_max(sj_tune_partition_bits(caches, sj_index_bytes(shape, rows), 1),
                         asked == SJ_ALGORITHM_RADIX);
    self.partitions = (size_t)1 << self.partition_bits;
    sj_end_planning(execution);
    if (!sj_job_step(&execution->job, partition_build_task, &self) || !sj_shared_guess_keys(&self))
        return;

    const bool preferred = sj_shared_choose_one_table(&self);
    const bool one_table = asked == SJ_ALGORITHM_AUTO ? preferred : asked == SJ_ALGORITHM_HASH;
    execution->stats.partitions = one_table ? 1 : (unsigned)self.partitions;
    execution->stats.algorithm = sj_algorithm_run(execution, execution->stats.partitions);
    if (one_table)
        sj_shared_hash_join(&self);
    else
        sj_shared_radix_join(&self);
    sj_conclude(execution, NULL, NULL);
}
