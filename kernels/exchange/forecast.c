#include "exchange/forecast.h"

#include <math.h>

#include "base/hash.h"

typedef struct {
    const sj_census *census;
    sj_route route;
    double *loads;
    double copies;
} forecaster;

static void add_to_all(const forecaster *self, double load) {
    for (uint32_t w = 0; w < self->route.dop; w++)
        self->loads[w] += load;
}

/* Each is taken in and emitted. */
static void add_nulls(const forecaster *self, sj_side side) {
    const double load = 2 * self->census->null_rows[side];
    const sj_null_policy policy = self->route.nulls[side];
    const uint32_t values = policy == SJ_NULLS_REMAPPED ? SJ_NULL_STAND_INS : 1;
    if (policy == SJ_NULLS_DEALT || policy == SJ_NULLS_KEPT)
        add_to_all(self, load / self->route.dop);
    else
        for (uint32_t row = 0; row < values; row++)
            self->loads[sj_route_null_home(&self->route, side, row)] += load / values;
}

static void add_broadcast(forecaster *self) {
    const sj_side build = self->route.build;
    double everywhere = 0, shared_out = 0;
    for (const sj_weight *w = self->census->by_worker;
         w < self->census->by_worker + self->route.dop; w++) {
        everywhere += w->rows[build];
        shared_out += w->rows[sj_other(build)] + w->output;
    }
    add_to_all(self, everywhere + shared_out / self->route.dop);
    self->copies = everywhere * (self->route.dop - 1);
}

static void add_hashed(forecaster *self, sj_spread *spreads) {
    const sj_planning *planning = &self->census->planning;
    for (uint32_t w = 0; w < self->route.dop; w++) {
        const sj_weight *weight = &self->census->by_worker[w];
        self->loads[w] += weight->rows[SJ_LEFT] + weight->rows[SJ_RIGHT] + weight->output;
    }
    for (size_t i = 0; i < planning->heavy_count; i++) {
        const sj_popular_key *key = sj_route_popular(&self->route, planning->heavy[i].code);
        if (!key)
            continue;
        const sj_key_summary *counted = &planning->heavy[i].summary;
        const double spread = (double)counted->rows[key->spread] + counted->output_rows;
        const double copied = (double)counted->rows[sj_other(key->spread)];
        const uint32_t top = sj_high_bits(key->code, planning->keys->width);
        self->loads[sj_route_way(&self->route, top, 0)] -= spread + copied;
        for (uint32_t way = 0; way < key->ways; way++)
            self->loads[sj_route_way(&self->route, top, way)] += spread / key->ways + copied;
        self->copies += copied * (key->ways - 1);
        spreads[i] = (sj_spread){key->spread, key->ways};
    }
}

static size_t add_scheduled(forecaster *self) {
    sj_schedule schedule;
    if (!sj_schedule_make(&schedule, self->census->by_home, self->route.homes, self->loads,
                          self->route.dop, self->census->planning.arena))
        return 0;
    for (size_t i = 0; i < schedule.starts[self->route.dop]; i++) {
        const sj_piece *piece = &schedule.pieces[i];
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
            if (piece->way[sj_other(side)] > 0)
                self->copies += self->census->by_home[piece->home].rows[side] / piece->ways[side];
    }
    return schedule.cut_homes;
}

sj_forecast sj_forecast_strategy(const sj_census *census, const sj_strategy *strategy,
                                 sj_arena *lasting) {
    forecaster self = {census, sj_strategy_route(strategy, &census->planning, census->build), NULL,
                       0};
    self.loads = sj_arena_zeroed(lasting, self.route.dop * sizeof *self.loads);
    sj_spread *spreads = sj_arena_zeroed(lasting, census->planning.heavy_count * sizeof *spreads);
    sj_forecast forecast = {.strategy = strategy->name,
                            .popular_keys = self.route.popular_count,
                            .broadcast = self.route.broadcast,
                            .loads = self.loads,
                            .spreads = spreads};
    if (!self.loads || !spreads)
        return forecast;
    add_nulls(&self, SJ_LEFT);
    add_nulls(&self, SJ_RIGHT);
    if (self.route.broadcast)
        add_broadcast(&self);
    else if (self.route.scheduled)
        forecast.popular_keys = add_scheduled(&self);
    else
        add_hashed(&self, spreads);

    double heaviest = 0;
    for (uint32_t w = 0; w < self.route.dop; w++)
        heaviest = fmax(heaviest, self.loads[w]);
    forecast.overload = census->work > 0 ? heaviest * self.route.dop / census->work : 1;
    forecast.replicated_rows = round(self.copies);
    return forecast;
}
