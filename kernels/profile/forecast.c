#include "profile/forecast.h"

#include <math.h>

typedef struct {
    const sj_counted_join *join;
    sj_route route;
    double *loads;
    double everywhere; /* more load, on every worker */
    double replicas;   /* beyond each row's first */
} forecaster;

/* Adds rows that the router sends to this target. */
static void add_rows(forecaster *self, sj_target target, double rows) {
    const bool replicated = target.movement == SJ_REPLICATED;
    const double each = replicated ? rows : rows / target.count;
    if (replicated)
        self->replicas += rows * (target.count - 1);
    if (target.count == self->route.dop)
        self->everywhere += each;
    else
        for (uint32_t i = 0; i < target.count; i++)
            self->loads[sj_target_worker(&self->route, target, i)] += each;
}

/* Moves `everywhere` into the loads. */
static void settle(forecaster *self) {
    for (uint32_t w = 0; w < self->route.dop; w++)
        self->loads[w] += self->everywhere;
    self->everywhere = 0;
}

/* A NULL row that the join emits counts twice in the load: once in, and once out. */
static void add_nulls(forecaster *self, sj_side side) {
    const uint32_t values = self->route.nulls[side] == SJ_NULLS_REMAPPED ? SJ_NULL_STAND_INS : 1;
    for (uint32_t row = 0; row < values; row++)
        add_rows(self, sj_route_null(&self->route, side, row),
                 2 * self->join->null_rows[side] / values);
}

/* Adds some keys that hash to `worker`. Their output is made wherever the side that is not
 * replicated goes. */
static void add_keys(forecaster *self, uint32_t worker, const sj_popular_key *popular,
                     sj_weight weight) {
    const sj_target left = sj_route_key(&self->route, SJ_LEFT, worker, popular);
    const sj_target right = sj_route_key(&self->route, SJ_RIGHT, worker, popular);
    add_rows(self, left, weight.rows[SJ_LEFT]);
    add_rows(self, right, weight.rows[SJ_RIGHT]);
    add_rows(self, left.movement == SJ_REPLICATED ? right : left, weight.output);
}

static void add_routed(forecaster *self, sj_spread *spreads) {
    const sj_census *census = self->join->census;
    for (uint32_t w = 0; w < self->route.dop; w++)
        add_keys(self, w, NULL, census->by_worker[w]);
    for (size_t i = 0; i < census->key_count; i++) {
        const sj_popular_key *key = sj_route_popular(&self->route, census->keys[i].code);
        if (!key)
            continue;
        /* The key was added above as an ordinary one, so it is taken away there first. */
        const sj_weight weight = sj_weight_of(&census->keys[i].summary);
        const uint32_t worker =
            sj_virtual_partition_of(&self->route, key->code, self->join->planning.codec->width);
        add_keys(self, worker, NULL,
                 (sj_weight){{-weight.rows[0], -weight.rows[1]}, -weight.output});
        add_keys(self, worker, key, weight);
        spreads[i] = (sj_spread){key->side, key->workers};
    }
}

/* Returns the virtual partitions that the schedule cuts. */
static size_t add_scheduled(forecaster *self) {
    const sj_weight *weights = self->join->census->by_virtual_partition;
    sj_arena *arena = self->join->planning.arena;
    sj_schedule schedule;
    if (!sj_schedule_make(&schedule, weights, self->route.virtual_partitions, self->loads,
                          self->route.dop, arena, arena))
        return 0;
    for (size_t i = 0; i < schedule.starts[self->route.dop]; i++) {
        const sj_piece *piece = &schedule.pieces[i];
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
            if (piece->part[sj_other(side)] > 0)
                self->replicas += weights[piece->partition].rows[side] / piece->parts[side];
    }
    return schedule.cut_partitions;
}

sj_forecast sj_forecast_strategy(const sj_counted_join *join, const sj_strategy *strategy,
                                 sj_arena *kept) {
    forecaster self = {join, .route = sj_strategy_route(strategy, &join->planning, join->build)};
    self.loads = sj_arena_zeroed(kept, self.route.dop * sizeof *self.loads);
    sj_spread *spreads = sj_arena_zeroed(kept, join->census->key_count * sizeof *spreads);
    sj_forecast forecast = {.strategy = strategy->name,
                            .popular_keys = self.route.popular_count,
                            .broadcast = sj_route_broadcasts(&self.route),
                            .loads = self.loads,
                            .spreads = spreads};
    if (!self.loads || !spreads)
        return forecast;
    add_nulls(&self, SJ_LEFT);
    add_nulls(&self, SJ_RIGHT);
    settle(&self); /* since a schedule starts from the loads so far */
    if (self.route.scheduled)
        forecast.popular_keys = add_scheduled(&self);
    else
        add_routed(&self, spreads);
    settle(&self);

    double heaviest = 0;
    for (uint32_t w = 0; w < self.route.dop; w++)
        heaviest = fmax(heaviest, self.loads[w]);
    forecast.overload = join->total_load > 0 ? heaviest * self.route.dop / join->total_load : 1;
    forecast.replicated_rows = round(self.replicas);
    return forecast;
}
