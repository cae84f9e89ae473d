#include "exec/exchanged.h"

#include "base/hash.h"

/* What one worker joins with one table. */
typedef struct {
    sj_partition rows[2];
    sj_lane lane;
    bool copied[2];
} local_join;

static void join_locally(const sj_exchange *self, sj_thread *thread, size_t worker,
                         const local_join *work) {
    sj_execution *execution = self->execution;
    sj_worker_stats *stats = &execution->workers[worker];
    size_t rows = 0;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const size_t count = sj_partition_rows(work->rows[side]);
        stats->rows_in[side] += count;
        stats->rows_received[side] += work->lane.stayed[side] ? 0 : count;
        rows += count;
        if (work->lane.nulls)
            sj_emit_alone(thread, side, work->rows[side]);
    }
    if (work->lane.nulls || !rows)
        return;

    const sj_side build = work->lane.build, probe = sj_other(build);
    const size_t parts =
        (size_t)self->route.partitions * (self->route.broadcast ? 1 : self->route.homes);
    sj_table table;
    if (!sj_build_part(execution, thread, &table, build, work->rows[build], work->lane.shared_bits,
                       parts))
        return;
    table.probe_ledger = work->copied[probe] ? self->ledgers[probe] : NULL;
    sj_account(execution, thread, worker, SJ_PHASE_BUILD);

    sj_partition_reader reader = sj_read_for(&table, thread, work->rows[probe]);
    for (sj_batch batch; sj_job_alive(&execution->job) && sj_partition_read(&reader, &batch);)
        thread->comparisons += sj_probe(&table, batch, NULL, &thread->output);
    sj_probe_finish(&table, 0, work->copied[build] ? self->ledgers[build] : NULL, &thread->output);
    sj_account(execution, thread, worker, SJ_PHASE_PROBE);
}

static local_join lane_of(const sj_exchange *self, size_t lane, size_t home) {
    local_join work = {.lane = sj_route_lane(&self->route, lane)};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        work.rows[side] = sj_partition_of(self->execution, side, lane * self->route.homes + home);
    work.copied[work.lane.build] = work.lane.copied;
    return work;
}

/* Left rows that stay were cut by the last join; the right side then goes to each of its pieces. */
static bool is_copied(const sj_exchange *self, const sj_piece *piece, sj_side side) {
    if (self->route.left_stays)
        return side == SJ_RIGHT && piece->ways[SJ_LEFT] * piece->ways[SJ_RIGHT] > 1;
    return piece->ways[sj_other(side)] > 1;
}

static local_join piece_of(sj_exchange *self, const sj_piece *piece, size_t worker) {
    local_join work = lane_of(self, 0, piece->home);
    if (piece->ways[SJ_LEFT] * piece->ways[SJ_RIGHT] == 1)
        return work;
    size_t rows[2];
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const bool stays = self->route.left_stays;
        const sj_partition *interleaved = stays ? NULL : self->interleaved[piece->home];
        if (!stays)
            work.rows[side] = sj_partition_part(interleaved ? interleaved[side] : work.rows[side],
                                                piece->way[side], piece->ways[side],
                                                !interleaved && piece->explosive ? SJ_FINE_STRIPES
                                                : interleaved                    ? 1
                                                              : SJ_COARSE_STRIPES);
        else if (side == SJ_LEFT)
            work.rows[side] = sj_partition_between(work.rows[side], sj_slice_of(self, side, worker),
                                                   sj_slice_of(self, side, worker + 1));
        rows[side] = sj_partition_rows(work.rows[side]);
        work.copied[side] = is_copied(self, piece, side);
        if (work.copied[side] && (piece->way[sj_other(side)] || (stays && piece->way[side])))
            atomic_fetch_add(&self->replicated, rows[side]);
    }
    work.lane.build = sj_side_to_build(self, (double)rows[SJ_LEFT], (double)rows[SJ_RIGHT]);
    return work;
}

static void join_task(void *argument, unsigned index) {
    sj_exchange *self = argument;
    sj_execution *execution = self->execution;
    const size_t *starts = self->schedule.starts;
    sj_thread *thread = sj_clock_in(execution, index);
    for (size_t worker = 0; thread && sj_job_take(&execution->job, self->route.dop, &worker);) {
        thread->output.worker = (unsigned)worker;
        const size_t count =
            starts ? starts[worker + 1] - starts[worker] : sj_route_lanes(&self->route);
        for (size_t i = 0; i < count; i++) {
            const local_join work =
                starts ? piece_of(self, &self->schedule.pieces[starts[worker] + i], worker)
                       : lane_of(self, i, worker);
            join_locally(self, thread, worker, &work);
        }
        sj_output_flush(&thread->output);
        sj_account(execution, thread, worker, SJ_PHASE_PROBE);
    }
}

static void settle_task(void *argument, unsigned index) {
    sj_exchange *self = argument;
    sj_execution *execution = self->execution;
    sj_thread *thread = sj_clock_in(execution, index);
    for (size_t worker = 0; thread && sj_job_take(&execution->job, self->route.dop, &worker);) {
        thread->output.worker = (unsigned)worker;
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
            if (self->ledgers[side])
                sj_ledger_settle(self->ledgers[side], &execution->local.rule, side,
                                 sj_slice_of(self, side, worker),
                                 sj_slice_of(self, side, worker + 1), &thread->output);
        sj_output_flush(&thread->output);
        sj_account(execution, thread, worker, SJ_PHASE_FINISH);
    }
}

static void open_ledgers(sj_exchange *self) {
    sj_execution *execution = self->execution;
    const size_t pieces = self->schedule.cut_homes ? self->schedule.starts[self->route.dop] : 0;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        if (!sj_needs_marks(&execution->local, side))
            continue;
        bool copied = self->route.broadcast && side == self->route.build;
        for (size_t i = 0; i < self->route.popular_count; i++)
            copied |= self->route.popular[i].spread != side;
        for (size_t i = 0; !copied && i < pieces; i++)
            copied = is_copied(self, &self->schedule.pieces[i], side);
        if (copied)
            self->ledgers[side] =
                sj_arena_zeroed(&execution->arena, execution->keys.sources[side].rows);
    }
}

static unsigned partition_bits(const sj_exchange *self) {
    const sj_execution *execution = self->execution;
    const sj_algorithm algorithm = execution->request->options.algorithm;
    if (algorithm == SJ_ALGORITHM_HASH || self->route.scheduled)
        return 0;
    /* The rows are copied in any case, so splitting them further is nearly free. */
    const size_t bytes =
        sj_index_bytes(sj_shape_of(execution, 0), execution->keys.sources[self->route.build].rows);
    const unsigned bits = sj_tune_partition_bits(execution->context->caches, bytes,
                                                 self->route.broadcast ? 1 : self->route.dop);
    return (unsigned)sj_max(bits, algorithm == SJ_ALGORITHM_RADIX);
}

/* Takes the route from where the inputs already are, if that will do. */
static bool follow_placement(sj_exchange *self) {
    sj_execution *execution = self->execution;
    const sj_request *request = execution->request;
    const sj_link *link = request->link;
    const unsigned dop = request->options.dop;
    sj_route route = {.dop = dop,
                      .homes = dop,
                      .build = request->build,
                      .at_home = {true, true},
                      .nulls = {SJ_NULLS_KEPT, SJ_NULLS_KEPT}};
    if (request->options.placed_by) {
        self->placer = sj_plan_keys(execution, NULL, request->options.placed_by);
        self->partial_codes = request->options.algorithm == SJ_ALGORITHM_MERGE &&
                              request->options.placed_by < execution->keys.count;
        execution->local.verify |= self->partial_codes;
    } else if (link && link->columns) {
        const sj_codec *placer = sj_plan_keys(execution, link->columns, link->placement->key_count);
        if (!placer || !sj_placement_holds(link->placement, placer, link->factors))
            return false;
        self->placer = placer == &execution->keys ? NULL : placer;
        self->schedule = link->placement->schedule;
        route.homes = link->placement->homes;
        route.scheduled = self->schedule.starts != NULL;
        route.at_home[SJ_RIGHT] = false;
        route.left_stays = true;
    } else {
        return false;
    }
    self->route = route;
    return true;
}

static void record(const sj_exchange *self) {
    sj_execution *execution = self->execution;
    const sj_route *route = &self->route;
    sj_stats *stats = &execution->stats;
    stats->exchanged = true;
    stats->partitions = route->partitions * (uint32_t)sj_divide_up(route->homes, route->dop);
    stats->algorithm = sj_algorithm_run(execution, stats->partitions);
    stats->popular_keys = route->popular_count + self->schedule.cut_homes;
    stats->replicated_rows = atomic_load(&self->replicated);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        stats->exchanges[side] = sj_route_method(route, side);

    sj_link *link = execution->request->link;
    if (!link)
        return;
    link->stayed = route->left_stays;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        link->placed[side] = !route->broadcast && !route->popular_count && !self->ledgers[side];
    if (!route->left_stays)
        sj_placement_remember(link->placement, &execution->keys, route->homes,
                              route->scheduled ? &self->schedule : NULL, route->dop);
    for (size_t key = 0; key < execution->keys.count; key++)
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
            link->used_factors[side][key] = execution->keys.fields[key].types[side].factor;
}

/* The workers that shared a key. */
static unsigned workers_for(const void *argument, uint64_t code) {
    const sj_exchange *self = argument;
    const sj_popular_key *popular = sj_route_popular(&self->route, code);
    const uint32_t home =
        sj_worker_of(sj_high_bits(code, self->execution->keys.width), self->route.homes);
    unsigned pieces = 0;
    for (size_t i = 0; self->route.scheduled && i < self->schedule.starts[self->route.dop]; i++)
        pieces += self->schedule.pieces[i].home == home;
    return self->route.broadcast ? self->route.dop
           : popular             ? popular->ways
                                 : (unsigned)sj_max(pieces, 1);
}

void sj_run_exchanged(sj_execution *execution) {
    const sj_request *request = execution->request;
    sj_exchange self = {.execution = execution};
    if (!follow_placement(&self)) {
        const sj_planning planning = {&execution->keys,
                                      &request->options,
                                      &execution->arena,
                                      {request->rows[SJ_LEFT], request->rows[SJ_RIGHT]},
                                      .derived = {request->link && request->link->starts}};
        self.route = sj_strategy_route(request->strategy, &planning, request->build);
    }
    self.route.partitions = 1U << partition_bits(&self);
    sj_exchange_check_copies(&self);
    sj_end_planning(execution);

    if (!sj_exchange_scan(&self) ||
        (self.route.scheduled && !self.route.left_stays && !sj_exchange_weigh(&self)))
        return;
    open_ledgers(&self);
    sj_job_step(&execution->job, join_task, &self);
    if (self.ledgers[SJ_LEFT] || self.ledgers[SJ_RIGHT])
        sj_job_step(&execution->job, settle_task, &self);
    record(&self);
    sj_conclude(execution, workers_for, &self);
}
