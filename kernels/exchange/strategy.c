#include "exchange/strategy.h"

#include "strategy_list.h"

#define DECLARE(name) sj_planner sj_plan_##name;
#define ROW(name) {#name, sj_plan_##name},

FOR_EACH_EXCHANGE(DECLARE)

const sj_strategy sj_strategies[] = {FOR_EACH_EXCHANGE(ROW){"shared", NULL}};
const size_t sj_exchange_count = SJ_COUNT(sj_strategies) - 1;

sj_route sj_strategy_route(const sj_strategy *strategy, const sj_planning *planning,
                           sj_side build) {
    sj_route route = sj_route_hashed(planning->options->dop, build);
    if (route.dop > 1)
        strategy->plan(planning, &route);
    return route;
}
