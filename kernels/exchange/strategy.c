#include "exchange/strategy.h"

#include "strategy_list.h"

#define DECLARE(name) sj_planner sj_plan_##name;
#define ROW(name) {#name, sj_plan_##name},

FOR_EACH_EXCHANGE(DECLARE)

static const sj_strategy STRATEGIES[] = {FOR_EACH_EXCHANGE(ROW){"shared", NULL}};

const sj_strategy *sj_strategy_at(size_t index) {
    return index < SJ_COUNT(STRATEGIES) ? &STRATEGIES[index] : NULL;
}

sj_route sj_strategy_route(const sj_strategy *strategy, const sj_planning *planning,
                           sj_side build) {
    const unsigned dop = planning->options->dop;
    sj_route route = {.dop = dop, .homes = dop, .partitions = 1, .build = build};
    if (dop > 1)
        strategy->plan(planning, &route);
    return route;
}
