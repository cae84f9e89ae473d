/* The strategies. Each is one function that fills in a route, and one row in strategy.c. */
#pragma once

#include "exchange/route.h"

typedef struct {
    const sj_keys *keys;
    const sj_options *options;
    sj_arena *arena;
} sj_planning;

/* `route` comes with its dop and build side, and otherwise hashes everything. */
typedef void sj_planner(const sj_planning *planning, sj_route *route);

typedef struct {
    const char *name;
    sj_planner *plan; /* NULL: no exchange */
} sj_strategy;

/* NULL past the last. */
const sj_strategy *sj_strategy_at(size_t index);

sj_planner sj_plan_naive, sj_plan_hybrid, sj_plan_remapped;
