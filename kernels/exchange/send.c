/* Scanning each worker's shards, and sending their rows through the transport. */
#include "exchange/exchange.h"

/* One worker's scan of one side. */
typedef struct {
    sj_exchange *exchange;
    sj_thread *thread;
    sj_origin origin;
    sj_worker_stats *stats;
    size_t extra_rows;
} sender;

static void send_to(const sender *self, sj_batch batch, const uint32_t *destinations,
                    bool travels) {
    sj_transport *transport = self->exchange->transport;
    transport->send(transport, self->thread, self->origin.side, batch, destinations, travels);
}

static void send_nulls(const sender *self, const uint32_t *rows, size_t n) {
    const sj_side side = self->origin.side;
    if (self->exchange->route.nulls[side] == SJ_NULLS_KEPT) {
        sj_transport *transport = self->exchange->transport;
        transport->keep(transport, self->thread, side, rows, n);
        self->stats->rows_in[side] += n;
        return;
    }
    uint32_t destinations[SJ_BATCH + SJ_SLACK];
    sj_route_nulls(&self->exchange->route, self->origin, rows, n, destinations);
    send_to(self, sj_batch_of(&sj_no_codes, rows, n), destinations, true);
    self->stats->rows_sent[side] += n;
}

/* Sends a batch in which the rows of popular keys stay, with their payloads, and the rest travel.
 */
static void send_apart(const sender *self, const sj_routed *routed) {
    const sj_route *route = &self->exchange->route;
    const sj_codec *codec = self->origin.codec;
    const sj_batch all = routed->batch;
    uint32_t rows[SJ_BATCH + SJ_SLACK], destinations[SJ_BATCH + SJ_SLACK];
    sj_codes codes;
    sj_mask mask = {0};
    const uint32_t kept =
        sj_destination(route, sj_popular_partition(route, self->origin.side), self->origin.worker);
    codec->simd->equals(routed->destinations, all.count, kept, &mask);
    for (int travels = 0; travels <= 1; travels++, sj_mask_invert(&mask)) {
        codec->simd->compress(codec->width, all.codes, &mask, all.count, &codes);
        codec->simd->compress(4, routed->destinations, &mask, all.count, destinations);
        const size_t n = codec->simd->compress(4, all.rows, &mask, all.count, rows);
        send_to(self, sj_batch_of(&codes, rows, n), destinations, travels);
    }
}

static void send_routed(sender *self, sj_routed *routed) {
    const sj_route *route = &self->exchange->route;
    for (size_t i = 0; i < routed->partner_count; i++) {
        const sj_replicated_row *partner = &routed->partners[i];
        for (uint32_t replica = 1; replica < partner->target.count; replica++) {
            const uint32_t destination = sj_destination(
                route, partner->local_partition, sj_target_worker(route, partner->target, replica));
            send_to(self, sj_batch_of(&partner->code, &partner->row, 1), &destination, true);
        }
    }
    const sj_batch batch = routed->batch;
    if (routed->kept_rows && routed->kept_rows < batch.count &&
        self->thread->output.payloads[self->origin.side])
        send_apart(self, routed);
    else
        send_to(self, batch, routed->destinations, !routed->kept_rows);
    for (uint32_t replica = 1; replica < routed->replicas; replica++) {
        for (size_t i = 0; i < batch.count; i++)
            routed->destinations[i]++;
        send_to(self, batch, routed->destinations, true);
    }
    self->stats->rows_sent[self->origin.side] +=
        batch.count - routed->kept_rows + routed->extra_rows;
    self->extra_rows += routed->extra_rows;
}

/* Hashes the placing keys of the batch that begins at `first`. hashes[] is indexed from there. */
static void hash_placing_keys(const sender *self, size_t first, size_t end, uint32_t *hashes) {
    const sj_codec *codec = self->exchange->placing_keys;
    size_t row = first;
    const sj_batch batch =
        sj_encode(self->thread->encoder, codec, self->origin.side, &row, end, false);
    for (size_t i = 0; i < batch.count; i++)
        hashes[batch.rows[i] - first] =
            sj_high_bits(sj_code_at(batch.codes, i, codec->width), codec->width);
}

static void send_batch(sender *self, size_t *row, size_t end) {
    const sj_exchange *exchange = self->exchange;
    const sj_codec *codec = exchange->spec.codec;
    sj_encoder *encoder = self->thread->encoder;
    const size_t first = *row;
    uint32_t hashes[SJ_BATCH];
    if (exchange->placing_keys)
        hash_placing_keys(self, first, end, hashes);
    const bool wants_nulls = exchange->spec.rule.nulls[self->origin.side] &&
                             self->origin.filter != SJ_ORDINARY_ROWS && !exchange->nulls_emitted;
    const sj_batch batch = sj_encode(encoder, codec, self->origin.side, row, end, wants_nulls);
    if (sj_failed(codec->outcome))
        return;
    if (wants_nulls && encoder->null_count)
        send_nulls(self, encoder->null_rows, encoder->null_count);
    if (exchange->placing_keys)
        for (size_t i = 0; i < batch.count; i++) {
            hashes[i] = hashes[batch.rows[i] - first];
            if (exchange->partial_codes)
                sj_set_code(&encoder->codes, i, codec->width,
                            (uint64_t)hashes[i] << (8 * codec->width - 32));
        }
    sj_routed routed;
    sj_route_batch(&exchange->route, self->origin, batch, exchange->placing_keys ? hashes : NULL,
                   &routed);
    send_routed(self, &routed);
}

static void scan_shard(sender *self, sj_row_filter filter) {
    const sj_origin *origin = &self->origin;
    const size_t end = sj_shard_start(self->exchange, origin->side, origin->worker + 1);
    size_t row = sj_shard_start(self->exchange, origin->side, origin->worker);
    self->origin.filter = filter;
    self->stats->rows_scanned += end - row;
    while (row < end && sj_job_alive(&self->exchange->team->job))
        send_batch(self, &row, end);
}

static void send_shard(sj_exchange *exchange, sj_thread *thread, sj_side side, uint32_t worker) {
    const sj_origin origin = {exchange->spec.codec, side, worker, SJ_ALL_ROWS};
    sender self = {exchange, thread, origin, .stats = &exchange->team->workers[worker]};
    thread->output.worker = worker;
    scan_shard(&self, exchange->route.two_scans ? SJ_ORDINARY_ROWS : SJ_ALL_ROWS);
    if (exchange->route.two_scans)
        scan_shard(&self, SJ_SPECIAL_ROWS);
    if (self.extra_rows)
        atomic_fetch_add(&exchange->replicated_rows, self.extra_rows);
    sj_output_flush(&thread->output);
    sj_team_book(exchange->team, thread, worker, SJ_PHASE_PARTITION);
}

static void send_task(void *argument, unsigned index) {
    sj_exchange *exchange = argument;
    sj_team *team = exchange->team;
    sj_transport *transport = exchange->transport;
    const sj_route *route = &exchange->route;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        if (exchange->unsent[side])
            continue;
        /* Opening serves all of the thread's workers, so it comes before any one's clock starts. */
        if (!transport->open(transport, &team->threads[index], side))
            return;
        sj_thread *thread = sj_team_enter(team, index);
        if (!thread)
            return;
        for (size_t worker = sj_part_start(route->dop, index, team->job.threads);
             worker < sj_part_start(route->dop, index + 1, team->job.threads); worker++)
            send_shard(exchange, thread, side, (uint32_t)worker);
        transport->close(transport, thread, side);
    }
}

bool sj_exchange_send(sj_exchange *exchange) {
    return sj_job_step(&exchange->team->job, send_task, exchange);
}
