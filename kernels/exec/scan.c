/* The exchange's first step: each worker scans its slices and sends their rows. */
#include "base/hash.h"
#include "exec/exchanged.h"

size_t sj_slice_of(const sj_exchange *exchange, sj_side side, size_t worker) {
    const sj_link *link = exchange->execution->request->link;
    if (side == SJ_LEFT && link && link->starts)
        return link->starts[worker];
    return sj_part_start(exchange->execution->keys.sources[side].rows, worker, exchange->route.dop);
}

/* Encodes the placing keys of the next rows; tops[] is indexed from the first of them. */
static void find_tops(const sj_exchange *self, sj_thread *thread, sj_side side, size_t row,
                      size_t end, uint32_t *tops) {
    const size_t first = row, width = self->placer->width;
    const sj_batch batch = sj_encode(thread->encoder, self->placer, side, &row, end, false).batch;
    for (size_t i = 0; i < batch.count; i++)
        tops[batch.rows[i] - first] = sj_high_bits(sj_code_at(batch.codes, i, width), width);
}

static void scan_batch(const sj_exchange *self, sj_thread *thread, sj_sender *sender, size_t *row,
                       size_t end) {
    sj_execution *execution = self->execution;
    const sj_side side = sender->side;
    const size_t first = *row, width = execution->keys.width;
    uint32_t tops[SJ_BATCH];
    if (self->placer)
        find_tops(self, thread, side, first, end, tops);
    const sj_encoded encoded =
        sj_encode(thread->encoder, &execution->keys, side, row, end,
                  execution->local.rule.nulls[side] && sender->filter != SJ_ORDINARY_ROWS);
    if (sj_failed(&execution->job.outcome))
        return;
    if (encoded.null_rows && self->route.nulls[side] == SJ_NULLS_KEPT) {
        sj_output_add_alone(&thread->output, side, encoded.null_rows, encoded.nulls);
        execution->workers[sender->worker].rows_in[side] += encoded.nulls;
    } else if (encoded.null_rows) {
        sj_send_nulls(sender, encoded.null_rows, encoded.nulls);
    }
    for (size_t i = 0; self->placer && i < encoded.batch.count; i++) {
        tops[i] = tops[encoded.batch.rows[i] - first];
        if (self->partial_codes)
            sj_set_code(&thread->encoder->codes, i, width, (uint64_t)tops[i] << (8 * width - 32));
    }
    sj_send(sender, encoded.batch, self->placer ? tops : NULL);
}

static void scan_slice(sj_exchange *self, sj_thread *thread, sj_sender sender) {
    sj_execution *execution = self->execution;
    const size_t begin = sj_slice_of(self, sender.side, sender.worker);
    const size_t end = sj_slice_of(self, sender.side, sender.worker + 1);
    sj_worker_stats *stats = &execution->workers[sender.worker];
    thread->output.worker = sender.worker;
    for (int scan = 0; scan <= self->route.two_scans; scan++) {
        sender.filter = !self->route.two_scans ? SJ_ALL_ROWS
                        : scan                 ? SJ_SPECIAL_ROWS
                                               : SJ_ORDINARY_ROWS;
        for (size_t row = begin; row < end && sj_job_alive(&execution->job);)
            scan_batch(self, thread, &sender, &row, end);
        stats->rows_scanned += end - begin;
    }
    if (sender.copies)
        atomic_fetch_add(&self->replicated, sender.copies);
    stats->rows_sent[sender.side] = sender.sent;
    sj_output_flush(&thread->output);
    sj_account(execution, thread, sender.worker, SJ_PHASE_PARTITION);
}

static void scan_task(void *argument, unsigned index) {
    sj_exchange *self = argument;
    sj_execution *execution = self->execution;
    const size_t dop = self->route.dop, threads = execution->job.threads;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        sj_partitioner *to =
            sj_open_partitioner(execution, &execution->threads[index], &execution->keys, side,
                                sj_route_lanes(&self->route) * self->route.homes);
        sj_thread *thread = sj_clock_in(execution, index);
        if (!to || !thread)
            return;
        for (size_t worker = sj_part_start(dop, index, threads);
             worker < sj_part_start(dop, index + 1, threads); worker++)
            scan_slice(self, thread, (sj_sender){&self->route, side, (uint32_t)worker, .to = to});
        sj_partitioner_finish(to);
    }
}

bool sj_exchange_scan(sj_exchange *exchange) {
    return sj_job_step(&exchange->execution->job, scan_task, exchange);
}
