#include "api/cluster.h"

#include "api/result.h"
#include "base/clock.h"
#include "cluster/replicas.h"
#include "cluster/roll_call.h"

#define DEFAULT_LINK_RATE 10e9

typedef struct {
    sj_context *context;
    const sj_cluster_call *given;
    sj_options options; /* with the defaults of a network */
    sj_gathered *gathered;
    sj_rank_stats stats;

    sj_call call; /* runs the exchange, on the calling thread, and has the whole call's budget */
    sj_ranks ranks;
    sj_input keys[2];
    sj_totals totals;
    sj_exchange exchange;
    sj_network_transport transport;
} cluster_join;

static sj_outcome *outcome_of(cluster_join *self) {
    return &self->call.team.job.outcome;
}

/* Makes a step's status the job's. */
static bool accept(cluster_join *self, sj_status status, const sj_error *error) {
    return status == SJ_OK || sj_fail(outcome_of(self), status, "%s", error->message);
}

static sj_status check_options(const cluster_join *self, sj_error *error) {
    const sj_options *options = &self->options;
    const unsigned ranks = self->given->network->ranks;
    if (strcmp(options->strategy, sj_strategies[sj_exchange_count].name) == 0)
        return sj_refuse(error, SJ_INVALID,
                         "ranks share no memory, so they need a strategy other than shared");
    if (options->dop && options->dop != ranks)
        return sj_refuse(error, SJ_INVALID, "dop is %u, but must be the number of ranks, %u",
                         options->dop, ranks);
    if (self->given->plan.keep_order)
        return sj_refuse(error, SJ_INVALID,
                         "keep_order cannot be used across ranks, since rows move between them");
    if (options->payload_bytes)
        return sj_refuse(error, SJ_INVALID, "a join of tables takes no payload_bytes");
    return SJ_OK;
}

/* Checks this rank's arguments, and gives the exchange its request. */
static bool prepare(cluster_join *self) {
    const sj_cluster_call *given = self->given;
    sj_team *team = &self->call.team;
    sj_request *request = &self->call.request;
    sj_error error;
    if (!accept(self, check_options(self, &error), &error))
        return false;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        self->keys[side] =
            sj_input_pick(given->plan.payloads[side], NULL, given->keys, &team->arena);
    sj_options options = self->options;
    options.dop = given->network->ranks;
    options.on_pairs = NULL;
    sj_request checked;
    if (sj_failed(outcome_of(self)) ||
        !accept(self,
                sj_request_init(&checked, self->context, &self->keys[SJ_LEFT],
                                &self->keys[SJ_RIGHT], &options, SJ_COUNT_ONLY, &error),
                &error) ||
        !accept(self, sj_gather_check(&given->plan, checked.rows, &error), &error))
        return false;
    *request = checked;
    request->over_network = true;
    team->sink.simd = request->simd;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (!sj_wire_writer_init(&self->transport.sides[side].writer, given->plan.payloads[side],
                                 given->names[side], request->simd, &team->arena))
            return false;
    self->exchange =
        (sj_exchange){team, .transport = &self->transport.transport, .ranks = &self->ranks};
    return sj_call_plan(&self->call, &self->exchange.spec);
}

static bool hold_roll_call(cluster_join *self) {
    sj_team *team = &self->call.team;
    const sj_kind kind = self->options.kind;
    sj_shipment *sides = self->transport.sides;
    const sj_attendance own = {&self->options,
                               &self->given->plan,
                               self->given->keys,
                               {&sides[SJ_LEFT].writer, &sides[SJ_RIGHT].writer},
                               kind == SJ_JOIN_NOT_IN && sj_codec_any_null(team->codec, SJ_RIGHT)};
    if (!sj_roll_call(&self->ranks, &own, &self->totals, &team->arena))
        return false;
    self->exchange.spec.rule =
        sj_rule_for(kind, self->totals.rows[SJ_RIGHT], self->totals.right_has_null);
    /* Each of a machine's ranks would otherwise count on all of its memory and cores. */
    if (!self->options.memory_limit)
        team->budget.limit = sj_budget_balance(&team->budget).limit / self->totals.neighbours;
    if (!self->options.threads)
        self->options.threads = (unsigned)sj_clamp(self->totals.cpus / self->totals.neighbours, 1,
                                                   self->context->topology.machine.default_threads);
    return true;
}

/* Whether a side can be joined where it lies, without a copy. A dictionary column cannot, or the
 * result's type would depend on the route. */
static bool can_stay(const cluster_join *self, sj_side side) {
    const sj_route *route = &self->exchange.route;
    const sj_input *table = self->given->plan.payloads[side];
    bool stays = route->dop == 1 ||
                 (route->ordinary[side] == SJ_KEPT &&
                  (route->nulls[side] == SJ_NULLS_KEPT || !self->exchange.spec.rule.nulls[side]));
    for (size_t c = 0; c < table->keys; c++)
        stays &= !table->columns[c].dictionary;
    return stays;
}

static bool exchange_rows(cluster_join *self) {
    sj_exchange *exchange = &self->exchange;
    sj_team *team = &self->call.team;
    sj_network_transport *transport = &self->transport;
    const sj_totals *totals = &self->totals;
    sj_planning planning = {.derived = {self->given->left_is_derived},
                            .crowding = totals->crowding};
    memcpy(planning.rows, totals->rows, sizeof planning.rows);
    memcpy(planning.row_bytes, totals->row_bytes, sizeof planning.row_bytes);
    sj_plan_route(exchange, self->call.request.strategy,
                  sj_build_side(self->options.build, totals->rows), planning);
    if (sj_failed(outcome_of(self)))
        return false;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        sj_shipment *shipment = &transport->sides[side];
        exchange->unsent[side] = can_stay(self, side);
        shipment->is_logged = sj_needs_marks(&exchange->spec.rule, side) &&
                              sj_route_most_replicas(&exchange->route, side) > 1;
        if (!exchange->unsent[side])
            sj_arrivals_init(&shipment->arrivals, &shipment->writer, &team->arena);
    }
    if (!sj_network_transport_open(transport, &exchange->route, totals->row_bytes, &self->ranks,
                                   &team->arena))
        return false;

    sj_worker_stats *worker = &self->stats.worker;
    const double began = sj_now(), waited = self->ranks.waited;
    self->stats.join.serial_seconds = began - team->job.began;
    sj_exchange_send(exchange);
    const bool sent = sj_streams_close(&transport->streams);
    worker->seconds[SJ_PHASE_PARTITION] = sj_now() - began - (self->ranks.waited - waited);
    for (sj_side side = SJ_LEFT; sent && side <= SJ_RIGHT; side++)
        if (!exchange->unsent[side])
            sj_arrivals_seal(&transport->sides[side].arrivals);
    return !sj_failed(outcome_of(self));
}

static void describe(cluster_join *self, const sj_stats *local) {
    const sj_route *route = &self->exchange.route;
    sj_stats *join = &self->stats.join;
    sj_worker_stats *worker = &self->stats.worker;
    *join = (sj_stats){.output_rows = local->output_rows,
                       .replicated_rows = self->exchange.replicated_rows,
                       .comparisons = local->comparisons,
                       .popular_keys = route->popular_count,
                       .serial_seconds = join->serial_seconds,
                       .exchanged = true,
                       .algorithm = local->algorithm,
                       .isa = local->isa,
                       .build = route->build,
                       .partitions = local->partitions,
                       .threads = local->threads,
                       .dop = route->dop};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        join->input_rows[side] = self->totals.rows[side];
        join->row_bytes[side] = (size_t)self->totals.row_bytes[side];
        join->exchanges[side] = sj_route_method(route, side);
        worker->rows_scanned += self->exchange.unsent[side] ? local->input_rows[side] : 0;
        worker->rows_sent[side] = self->transport.sides[side].rows_sent;
        worker->rows_received[side] = self->transport.sides[side].rows_received;
        worker->rows_in[side] = local->input_rows[side];
    }
    worker->rows_scanned += self->call.team.workers[self->ranks.network->rank].rows_scanned;
    worker->bytes_sent = self->transport.streams.bytes_sent;
    worker->bytes_received = self->transport.streams.bytes_received;
    worker->rows_out = local->output_rows;
    worker->comparisons = local->comparisons;
    worker->load = sj_load_of(worker);
    worker->seconds[SJ_PHASE_PROBE] = local->seconds;
}

/* The request for this rank's own join, of the tables in *plan. */
static bool prepare_local_join(cluster_join *self, sj_gather_plan *plan, sj_request *request) {
    sj_team *team = &self->call.team;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const sj_arrivals *arrivals = &self->transport.sides[side].arrivals;
        if (self->exchange.unsent[side])
            continue;
        plan->sent[side] = plan->payloads[side];
        plan->payloads[side] = &arrivals->table;
        plan->owners[side] = arrivals->owners;
        self->keys[side] = sj_input_pick(&arrivals->table, NULL, self->given->keys, &team->arena);
    }
    sj_options options = self->options;
    /* Only an exchange knows placed_by, which makes a merge join match on those keys alone. */
    options.strategy = options.placed_by ? sj_strategies->name : NULL;
    options.dop = 0;
    options.popular[SJ_LEFT] = options.popular[SJ_RIGHT] = NULL;
    sj_error error;
    if (sj_failed(outcome_of(self)) ||
        !accept(self,
                sj_request_init(request, self->context, &self->keys[SJ_LEFT], &self->keys[SJ_RIGHT],
                                &options, SJ_COLLECT, &error),
                &error))
        return false;
    request->budget = &team->budget;
    request->rule = &self->exchange.spec.rule;
    return true;
}

static void join_locally(cluster_join *self) {
    const sj_shipment *sides = self->transport.sides;
    sj_gather_plan plan = self->given->plan;
    sj_request request;
    sj_pending_gather pending = {self->options.threads};
    sj_error error;
    const bool as_pairs = sides[SJ_LEFT].is_logged || sides[SJ_RIGHT].is_logged;
    if (!prepare_local_join(self, &plan, &request) ||
        !accept(self, sj_join_for_gather(&request, &plan, as_pairs, &pending, &error), &error))
        return;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (sides[side].is_logged && !sj_failed(outcome_of(self))) {
            sj_settle_replicas(&sides[side], side, request.rule->matched[side], pending.result,
                               &self->ranks, &self->call.team.arena);
            pending.joined.rule.unmatched[side] = false; /* not every row is in the output now */
        }
    describe(self, &pending.result->stats);
    const double began = sj_now();
    if (sj_failed(outcome_of(self)))
        sj_result_release(pending.result);
    else if (accept(self,
                    sj_gather_pending(self->context, &request, &plan, &pending, self->gathered,
                                      &error),
                    &error) &&
             self->given->finish)
        accept(self, self->given->finish(self->given->state, &plan, &error), &error);
    self->stats.worker.seconds[SJ_PHASE_PROBE] += sj_now() - began;
}

static void drive(void *argument, unsigned thread) {
    (void)thread;
    cluster_join *self = argument;
    if (!sj_failed(outcome_of(self)) && prepare(self) && hold_roll_call(self) &&
        exchange_rows(self))
        join_locally(self);
    sj_ranks_conclude(&self->ranks);
}

sj_status sj_cluster_join(sj_context *context, const sj_cluster_call *call,
                          const sj_options *options, sj_gathered *gathered, sj_rank_stats *stats,
                          sj_error *error) {
    const sj_network *network = call->network;
    if (!network)
        return sj_refuse(error, SJ_INVALID, "the network is NULL");
    if (network->rank >= network->ranks || network->ranks > SJ_MAX_DOP)
        return sj_refuse(error, SJ_INVALID, "this is rank %u of %u, and a join takes 1 to %d ranks",
                         network->rank, network->ranks, SJ_MAX_DOP);
    sj_error cause = call->error;
    void *unused = NULL;
    sj_status status =
        call->status ? call->status : sj_context_enter(context, options, (void *)&unused, &cause);
    if (status != SJ_OK)
        return sj_ranks_decline(network, status, &cause, error);

    cluster_join self = {context, call, *options, gathered};
    self.options.strategy = options->strategy ? options->strategy : "adaptive";
    self.options.link_rate = options->link_rate != 0 ? options->link_rate : DEFAULT_LINK_RATE;
    sj_request request = {
        .options = self.options, .mode = SJ_COUNT_ONLY, .memory = context->memory};
    request.options.dop = network->ranks;
    request.options.threads = 1;
    sj_call_open(&self.call, &request);
    sj_job *job = &self.call.team.job;
    self.ranks = (sj_ranks){network, job};
    sj_job_drive(job, drive, &self);
    if (stats) {
        *stats = self.stats;
        stats->join.seconds = sj_now() - job->began;
        stats->join.peak_bytes = self.call.team.budget.peak;
    }
    status = sj_call_status(&self.call, error);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        sj_arrivals_release(&self.transport.sides[side].arrivals);
    sj_call_close(&self.call);
    return sj_context_leave(context, status);
}
