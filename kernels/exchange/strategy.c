#include "exchange/strategy.h"

#include "strategy_list.h"

#define DECLARE(name) sj_planner sj_plan_##name;
#define ROW(name) {#name, sj_plan_##name},

FOR_EACH_EXCHANGE(DECLARE)

static const sj_strategy EXCHANGES[] = {FOR_EACH_EXCHANGE(ROW)};
const sj_strategy sj_shared_strategy = {"shared", NULL};

const sj_strategy *sj_strategy_at(size_t index) {
    if (index == SJ_COUNT(EXCHANGES))
        return &sj_shared_strategy;
    return index < SJ_COUNT(EXCHANGES) ? &EXCHANGES[index] : NULL;
}

sj_route sj_strategy_route(const sj_strategy *strategy, const sj_planning *planning,
                           sj_side build) {
    const unsigned dop = planning->options->dop;
    sj_route route = sj_route_hashed(dop, build);
    if (dop > 1)
        strategy->plan(planning, &route);
    return route;
}
