#include "exchange/strategy.h"

sj_planner sj_plan_naive, sj_plan_hybrid, sj_plan_remapped, sj_plan_split, sj_plan_broadcast,
    sj_plan_prpd, sj_plan_adaptive;

static const sj_strategy STRATEGIES[] = {
    {"naive", sj_plan_naive},         {"hybrid", sj_plan_hybrid},
    {"remapped", sj_plan_remapped},   {"split", sj_plan_split},
    {"broadcast", sj_plan_broadcast}, {"prpd", sj_plan_prpd},
    {"adaptive", sj_plan_adaptive},   {"shared", NULL},
};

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
