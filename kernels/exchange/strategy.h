/* The strategies. Each is one function that fills in a route, and one name in meson.build. */
#pragma once

#include "exchange/route.h"

/* A key with many rows, counted exactly. */
typedef struct {
    uint64_t code;
    sj_key_summary summary;
} sj_heavy_key;

typedef struct {
    const sj_codec *keys;
    const sj_options *options;
    sj_arena *arena;
    uint64_t rows[2];
    bool derived[2]; /* the side is the output of an earlier join */
    /* For a forecast, which has these instead of rows to sample. */
    bool forecasting;
    const sj_heavy_key *heavy;
    size_t heavy_count;
} sj_planning;

/* `route` comes with its dop and build side, and otherwise hashes everything to `dop` homes. */
typedef void sj_planner(const sj_planning *planning, sj_route *route);

typedef struct {
    const char *name;
    sj_planner *plan; /* NULL: no exchange */
} sj_strategy;

/* NULL past the last. */
const sj_strategy *sj_strategy_at(size_t index);

/* Everything but the partitions. */
sj_route sj_strategy_route(const sj_strategy *strategy, const sj_planning *planning, sj_side build);
