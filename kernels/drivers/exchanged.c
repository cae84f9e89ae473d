#include "drivers/exchanged.h"
#include "exchange/thread_transport.h"
#include "payload/store.h"

/* What one worker joins with one table. */
typedef struct {
    sj_partition rows[2];
    sj_local_partition holds;
    sj_spec spec;
    bool is_extra_replica[2]; /* by side: a schedule has given these rows to another worker too */
} local_work;

/* Builds, probes and finishes. Rows that would be emitted alone are reported to the transport
 * instead, if they are replicas. */
static void run_operator(sj_exchange *exchange, sj_thread *thread, const local_work *work) {
    const sj_route *route = &exchange->route;
    sj_transport *transport = exchange->transport;
    const sj_side build = work->holds.build;
    const size_t parts = (size_t)route->radix_partitions *
                         (sj_route_broadcasts(route) ? 1 : route->virtual_partitions);
    const sj_local_input input = {build, work->rows[build], work->holds.shared_bits, parts};
    sj_local local;
    if (!sj_local_build(&local, &work->spec, input, thread))
        return;
    sj_team_book(exchange->team, thread, thread->output.worker, SJ_PHASE_BUILD);

    bool reports[2];
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        reports[side] = work->holds.movement[side] == SJ_REPLICATED && exchange->merges_marks[side];
        local.session.rule.matched[side] |= reports[side];
    }
    uint32_t origins[SJ_MOST_EMITTED];
    sj_local_start(&local, work->rows[sj_other(build)], thread);
    for (sj_emitted out; sj_local_next(&local, thread, &out);) {
        const sj_side side = out.rows[SJ_LEFT] ? SJ_LEFT : SJ_RIGHT;
        if (reports[side] && out.rows[side] && !out.rows[sj_other(side)])
            sj_transport_report(
                transport, side,
                sj_payload_origins(work->spec.stored[side], out.rows[side], out.count, origins),
                out.count, out.matched);
        else
            sj_output_add(&thread->output, out.rows, out.count);
    }
    sj_team_book(exchange->team, thread, thread->output.worker, SJ_PHASE_PROBE);
}

/* A piece's rows were sent once, before the schedule was made. A worker that has a replica of them
 * copies them again, with their payloads, into `arena`. Returns the copy, whose slots are in
 * *store. */
static sj_partition copy_replica(sj_partition rows, const sj_payload *from, sj_payload_store *store,
                                 sj_arena *arena) {
    static const uint32_t DESTINATIONS[SJ_BATCH];
    const size_t count = sj_partition_rows(rows);
    const sj_partition none = {.partitioners = rows.partitioners};
    sj_payload_writer writer;
    sj_payload_store_init(store, from, count, false);
    sj_partitioner *copy = sj_arena_allocate(arena, sizeof *copy);
    if (!copy || !sj_payload_writer_init(&writer, store, 1, arena, arena) ||
        !sj_partitioner_init(copy, from->simd, rows.partitioners->width, 1, count, false, arena,
                             arena))
        return none;
    uint32_t slots[SJ_BATCH];
    sj_partition_reader reader = {.partition = rows};
    for (sj_batch batch; sj_partition_read(&reader, &batch) &&
                         sj_payload_write(&writer, batch.rows, batch.count, DESTINATIONS, slots);)
        sj_partitioner_add(copy, sj_batch_of(batch.codes, slots, batch.count), NULL);
    sj_partitioner_finish(copy);
    return sj_payload_store_seal(store, arena) ? (sj_partition){copy, .count = 1} : none;
}

static void do_work(sj_exchange *exchange, sj_thread *thread, local_work work) {
    sj_team *team = exchange->team;
    sj_output *output = &thread->output;
    sj_worker_stats *stats = &team->workers[output->worker];
    sj_payload_store copies[2];
    sj_arena copied;
    sj_arena_init(&copied, &team->budget, thread->arena.node, 0);
    size_t rows = 0;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const size_t count = sj_partition_rows(work.rows[side]);
        stats->rows_in[side] += count;
        stats->rows_received[side] += sj_travels(work.holds.movement[side]) ? count : 0;
        stats->rows_sent[side] += work.is_extra_replica[side] ? count : 0;
        rows += count;
        if (work.is_extra_replica[side] && work.spec.stored[side]) {
            work.rows[side] =
                copy_replica(work.rows[side], work.spec.stored[side], &copies[side], &copied);
            work.spec.stored[side] = &copies[side].payload;
        }
        if (work.spec.stored[side])
            output->payloads[side] = work.spec.stored[side];
        sj_partition_reader reader = {.partition = work.rows[side]};
        if (work.holds.nulls)
            for (sj_batch batch; sj_partition_read(&reader, &batch);)
                sj_output_add_alone(output, side, batch.rows, batch.count);
    }
    if (rows && !work.holds.nulls)
        run_operator(exchange, thread, &work);
    memcpy((void *)output->payloads, (const void *)team->sink.payloads, sizeof output->payloads);
    sj_arena_release(&copied);
}

static local_work whole_partition(const sj_exchange *exchange, uint32_t local_partition,
                                  uint32_t virtual_partition) {
    const sj_route *route = &exchange->route;
    local_work work = {.holds = sj_route_local_partition(route, local_partition)};
    work.spec = sj_spec_after(exchange, work.holds.movement);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        work.rows[side] = sj_transport_receive(
            exchange->transport, side, sj_destination(route, local_partition, virtual_partition));
    return work;
}

/* ---- Pieces of a schedule ---- */

static bool is_cut(const sj_piece *piece) {
    return piece->parts[SJ_LEFT] * piece->parts[SJ_RIGHT] > 1;
}

/* A side is replicated if the other one is cut. But left rows that stay were dealt among all the
 * pieces by the chain's last join, so then every piece needs the whole right side. */
static bool is_replicated(const sj_exchange *exchange, const sj_piece *piece, sj_side side) {
    if (sj_left_stays(&exchange->route))
        return side == SJ_RIGHT && is_cut(piece);
    return piece->parts[sj_other(side)] > 1;
}

static sj_partition rows_of_piece(const sj_exchange *exchange, const sj_piece *piece, size_t worker,
                                  sj_side side, sj_partition whole) {
    const size_t *shards = exchange->left_shards;
    if (sj_left_stays(&exchange->route))
        return side == SJ_RIGHT ? whole
                                : sj_partition_between(whole, shards[worker], shards[worker + 1]);
    const sj_partition *interleaved = exchange->interleaved[piece->partition];
    if (interleaved)
        return sj_partition_part(interleaved[side], piece->part[side], piece->parts[side], 1);
    return sj_partition_part(whole, piece->part[side], piece->parts[side],
                             piece->explosive ? SJ_FINE_STRIPES : SJ_COARSE_STRIPES);
}

static local_work piece_of_partition(sj_exchange *exchange, const sj_piece *piece, size_t worker) {
    local_work work = whole_partition(exchange, 0, piece->partition);
    if (!is_cut(piece))
        return work;
    double rows[2];
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        work.rows[side] = rows_of_piece(exchange, piece, worker, side, work.rows[side]);
        const size_t count = sj_partition_rows(work.rows[side]);
        rows[side] = (double)count;
        if (!is_replicated(exchange, piece, side))
            continue;
        work.holds.movement[side] = SJ_REPLICATED;
        /* The first replica of each row is not an extra one. */
        work.is_extra_replica[side] =
            piece->part[sj_other(side)] || (piece->part[side] && sj_left_stays(&exchange->route));
        if (work.is_extra_replica[side])
            atomic_fetch_add(&exchange->replicated_rows, count);
    }
    work.holds.build = sj_side_to_build(exchange, rows);
    return work;
}

/* ---- The steps ---- */

static void join_received(void *argument, sj_thread *thread, size_t worker) {
    sj_exchange *exchange = argument;
    const sj_schedule *schedule = &exchange->schedule;
    if (schedule->starts)
        for (size_t i = schedule->starts[worker]; i < schedule->starts[worker + 1]; i++)
            do_work(exchange, thread, piece_of_partition(exchange, &schedule->pieces[i], worker));
    else
        for (uint32_t i = 0; i < sj_route_local_partitions(&exchange->route); i++)
            do_work(exchange, thread, whole_partition(exchange, i, (uint32_t)worker));
}

/* Emits the replicated rows of a worker's shards that the rule wants alone. */
static void emit_merged(void *argument, sj_thread *thread, size_t worker) {
    const sj_exchange *exchange = argument;
    const sj_transport *transport = exchange->transport;
    uint32_t rows[SJ_BATCH + SJ_SLACK];
    sj_mask mask;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        if (!exchange->merges_marks[side])
            continue;
        const bool matched = exchange->spec.rule.matched[side];
        const size_t end = sj_shard_start(exchange, side, worker + 1);
        for (size_t row = sj_shard_start(exchange, side, worker); row < end; row += SJ_BATCH) {
            const size_t n = sj_min(end - row, SJ_BATCH);
            sj_transport_merged_marks(transport, side, matched, row, n, &mask);
            const size_t count = exchange->spec.codec->simd->select(&mask, (uint32_t)row, n, rows);
            sj_output_add_alone(&thread->output, side, rows, count);
        }
    }
}

static bool has_replicas(const sj_exchange *exchange, sj_side side) {
    const sj_schedule *schedule = &exchange->schedule;
    const size_t pieces = schedule->cut_partitions ? schedule->starts[exchange->route.dop] : 0;
    for (size_t i = 0; i < pieces; i++)
        if (is_replicated(exchange, &schedule->pieces[i], side))
            return true;
    return sj_route_most_replicas(&exchange->route, side) > 1;
}

static bool send_rows(sj_exchange *exchange) {
    exchange->transport =
        sj_thread_transport(exchange->team, sj_route_destinations(&exchange->route));
    if (!sj_exchange_send(exchange))
        return false;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        exchange->delivered[side] = sj_transport_deliver(exchange->transport, side);
    return !sj_failed(&exchange->team->job.outcome);
}

/* Gives up a tentative route that has proved uneven. What it sent stays counted, and in memory. */
static bool send_again(sj_exchange *exchange) {
    const sj_source *sources = exchange->spec.codec->sources;
    sj_route *route = &exchange->route;
    exchange->is_second_attempt = true;
    exchange->nulls_emitted = route->nulls[SJ_LEFT] == SJ_NULLS_KEPT;
    *route = sj_route_scheduled(route->dop, route->build,
                                (uint64_t[]){sources[SJ_LEFT].rows, sources[SJ_RIGHT].rows});
    return send_rows(exchange);
}

void sj_run_exchanged(sj_exchange *exchange, const sj_strategy *strategy, sj_side build,
                      const sj_left_placement *left, sj_stats *stats) {
    sj_team *team = exchange->team;
    const sj_route *route = &exchange->route;
    sj_plan_exchange(exchange, strategy, build, left);
    sj_exchange_check_replicas(exchange, SJ_LEFT);
    sj_exchange_check_replicas(exchange, SJ_RIGHT);
    sj_team_end_planning(team);
    if (!send_rows(exchange) ||
        (route->tentative && !sj_exchange_is_even(exchange) && !send_again(exchange)) ||
        (route->scheduled && !exchange->schedule.starts && !sj_exchange_weigh(exchange)))
        return;

    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        stats->exchanges[side] = sj_route_method(route, side);
        exchange->merges_marks[side] =
            sj_needs_marks(&exchange->spec.rule, side) && has_replicas(exchange, side);
        if (exchange->merges_marks[side])
            sj_transport_open_marks(exchange->transport, side);
    }
    sj_team_run(team, SJ_PHASE_PROBE, SJ_EACH_WORKER, route->dop, join_received, exchange);
    if (exchange->merges_marks[SJ_LEFT] || exchange->merges_marks[SJ_RIGHT])
        sj_team_run(team, SJ_PHASE_FINISH, SJ_EACH_WORKER, route->dop, emit_merged, exchange);

    stats->exchanged = true;
    stats->partitions =
        route->radix_partitions * (uint32_t)sj_divide_up(route->virtual_partitions, route->dop);
    stats->popular_keys = route->popular_count + exchange->schedule.cut_partitions;
    stats->replicated_rows = exchange->replicated_rows;
}
