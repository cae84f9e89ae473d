/* The exchanged join: shared-nothing workers, run as tasks by the threads.
 *
 *   1. Each worker scans its slice of both sides and copies every row to its owner.
 *   2. Each worker joins what it received, lane by lane. Nobody helps a busy one.
 *   3. If copied rows are to be emitted alone, each worker does so for its slice of the ledger.
 *
 * In step 1 a thread runs neighbouring workers in order, so rows reach their owner in input order
 * on any number of threads, and even the counted comparisons do not depend on it. */
#include "exec/execution.h"

typedef struct {
    sj_execution *execution;
    sj_route route;
    sj_ledger *ledgers[2];
    atomic_size_t replicated;
} exchange;

static void scan_slice(exchange *self, sj_thread *thread, sj_side side, size_t worker,
                       sj_partitioner *to) {
    sj_execution *execution = self->execution;
    const size_t rows = execution->keys.sources[side].rows, dop = self->route.dop;
    const size_t begin = sj_slice_start(rows, worker, dop);
    const size_t end = sj_slice_start(rows, worker + 1, dop);
    const bool keep_nulls = execution->local.rule.nulls[side];
    size_t sent = 0, kept = 0;
    for (size_t row = begin; row < end && sj_job_alive(&execution->job);) {
        const sj_encoded encoded =
            sj_encode(thread->encoder, &execution->keys, side, &row, end, keep_nulls);
        sent += sj_route_send(&self->route, side, &encoded, to);
        kept += encoded.batch.count + (keep_nulls ? encoded.nulls : 0);
    }
    if (sent > kept)
        atomic_fetch_add(&self->replicated, sent - kept);
    execution->workers[worker].rows_scanned += end - begin;
    execution->workers[worker].bytes_sent += sent * (to->width + sizeof(uint32_t));
    sj_account(execution, thread, worker, SJ_PHASE_PARTITION);
}

static void scan_task(void *argument, unsigned index) {
    exchange *self = argument;
    sj_execution *execution = self->execution;
    const size_t dop = self->route.dop, threads = execution->job.threads;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        sj_partitioner *to = sj_open_partitioner(execution, &execution->threads[index], side,
                                                 sj_route_lanes(&self->route) * dop);
        sj_thread *thread = sj_clock_in(execution, index);
        if (!to || !thread)
            return;
        for (size_t worker = sj_slice_start(dop, index, threads);
             worker < sj_slice_start(dop, index + 1, threads); worker++)
            scan_slice(self, thread, side, worker, to);
        sj_partitioner_finish(to);
    }
}

static void join_lane(exchange *self, sj_thread *thread, size_t worker, size_t lane_index) {
    sj_execution *execution = self->execution;
    const sj_lane lane = sj_route_lane(&self->route, lane_index);
    const size_t destination = lane_index * self->route.dop + worker;
    sj_worker_stats *stats = &execution->workers[worker];
    size_t received = 0;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const sj_partition rows = sj_partition_of(execution, side, destination);
        const size_t count = sj_partition_rows(rows);
        stats->rows_in[side] += count;
        received += count;
        if (lane.nulls)
            sj_emit_alone(thread, side, rows);
    }
    stats->bytes_received += received * (execution->keys.width + sizeof(uint32_t));
    if (lane.nulls || !received)
        return;

    sj_table table;
    const size_t parts =
        (size_t)self->route.partitions * (self->route.broadcast ? 1 : self->route.dop);
    if (!sj_build_part(execution, thread, &table, lane.build, destination, lane.shared_bits, parts))
        return;
    sj_account(execution, thread, worker, SJ_PHASE_BUILD);

    sj_partition_reader reader = {
        .partition = sj_partition_of(execution, sj_other(lane.build), destination)};
    for (sj_batch batch; sj_job_alive(&execution->job) && sj_partition_read(&reader, &batch);)
        thread->comparisons += sj_probe(&table, batch, &thread->output);
    sj_probe_finish(&table, 0, lane.copied ? self->ledgers[lane.build] : NULL, &thread->output);
    sj_account(execution, thread, worker, SJ_PHASE_PROBE);
}

static void join_task(void *argument, unsigned index) {
    exchange *self = argument;
    sj_execution *execution = self->execution;
    sj_thread *thread = sj_clock_in(execution, index);
    for (size_t worker = 0; thread && sj_job_take(&execution->job, self->route.dop, &worker);) {
        for (size_t lane = 0; lane < sj_route_lanes(&self->route); lane++)
            join_lane(self, thread, worker, lane);
        sj_output_flush(&thread->output);
        sj_account(execution, thread, worker, SJ_PHASE_PROBE);
    }
}

static void settle_task(void *argument, unsigned index) {
    exchange *self = argument;
    sj_execution *execution = self->execution;
    const size_t dop = self->route.dop;
    sj_thread *thread = sj_clock_in(execution, index);
    for (size_t worker = 0; thread && sj_job_take(&execution->job, dop, &worker);) {
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
            const size_t rows = self->ledgers[side] ? execution->keys.sources[side].rows : 0;
            sj_ledger_settle(self->ledgers[side], &execution->local.rule, side,
                             sj_slice_start(rows, worker, dop),
                             sj_slice_start(rows, worker + 1, dop), &thread->output);
        }
        sj_output_flush(&thread->output);
        sj_account(execution, thread, worker, SJ_PHASE_FINISH);
    }
}

static void open_ledgers(exchange *self) {
    sj_execution *execution = self->execution;
    const sj_rule *rule = &execution->local.rule;
    bool copied[2] = {false, false};
    copied[self->route.build] = self->route.broadcast;
    for (size_t i = 0; i < self->route.popular_count; i++)
        copied[sj_other(self->route.popular[i].spread)] = true;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (copied[side] && (rule->matched[side] || rule->unmatched[side]))
            self->ledgers[side] =
                sj_arena_zeroed(&execution->arena, execution->keys.sources[side].rows);
}

static unsigned partition_bits(const exchange *self) {
    const sj_execution *execution = self->execution;
    const sj_algorithm algorithm = execution->request->options.algorithm;
    const size_t copies = self->route.broadcast ? self->route.dop : 1;
    const size_t bytes = sj_index_bytes(sj_shape_of(execution, 0),
                                        execution->keys.sources[self->route.build].rows * copies);
    const unsigned bits =
        sj_tune_partition_bits(execution->context->caches, bytes, self->route.dop);
    /* The rows are copied in any case, so splitting them further is nearly free. */
    return algorithm == SJ_ALGORITHM_HASH ? 0
                                          : (unsigned)sj_max(bits, algorithm == SJ_ALGORITHM_RADIX);
}

void sj_run_exchanged(sj_execution *execution) {
    const sj_request *request = execution->request;
    exchange self = {.execution = execution,
                     .route = {.dop = request->options.dop, .build = request->build}};
    if (self.route.dop > 1)
        request->strategy->plan(
            &(sj_planning){&execution->keys, &request->options, &execution->arena}, &self.route);
    self.route.partitions = 1U << partition_bits(&self);
    open_ledgers(&self);
    sj_end_planning(execution);

    sj_job_step(&execution->job, scan_task, &self);
    sj_job_step(&execution->job, join_task, &self);
    if (self.ledgers[SJ_LEFT] || self.ledgers[SJ_RIGHT])
        sj_job_step(&execution->job, settle_task, &self);

    sj_stats *stats = &execution->stats;
    stats->exchanged = true;
    stats->partitions = self.route.partitions;
    stats->algorithm = stats->partitions > 1 ? SJ_ALGORITHM_RADIX : SJ_ALGORITHM_HASH;
    stats->popular_keys = self.route.popular_count;
    stats->replicated_rows = atomic_load(&self.replicated);
}
