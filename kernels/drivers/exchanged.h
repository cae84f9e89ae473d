/* The exchanged join: workers that share nothing, run as tasks by the threads.
 *
 *   1. A strategy plans the route, unless the inputs are placed already (exchanged_plan.c).
 *   2. Each worker sends the rows of its shards (exchange/send.c).
 *   3. If the route is scheduled, the virtual partitions are weighed (exchange/weigh.c).
 *   4. Each worker joins what it has received. Nobody helps a busy one (exchanged.c).
 *   5. If replicated rows are to be emitted alone, each worker does so for its own shard. */
#pragma once

#include "drivers/placement.h"
#include "exchange/exchange.h"
#include "exchange/strategy.h"

typedef struct {
    const sj_strategy *strategy;
    const sj_options *options;
    sj_side build;
    const sj_left_placement *left; /* NULL outside a chain */
} sj_exchanged_request;

/* Runs the join, and fills in the statistics about its exchange. On success, *exchange describes
 * where the rows went. */
void sj_run_exchanged(sj_team *team, const sj_spec *spec, const sj_exchanged_request *request,
                      sj_exchange *exchange, sj_stats *stats);

/* Step 1: fills in the route, and any placing keys and inherited schedule. */
void sj_plan_exchange(sj_exchange *exchange, const sj_exchanged_request *request);

/* Whether a chain's left rows stay with the workers that scan them. */
SJ_INLINE bool sj_left_stays(const sj_route *route) {
    return !sj_travels(route->ordinary[SJ_LEFT]) && route->ordinary[SJ_RIGHT] == SJ_HASHED;
}

/* Where a finished join of a chain has left its output. What that points to is in `arena`. */
sj_output_placement sj_output_placement_of(const sj_exchange *exchange,
                                           const sj_left_placement *left, sj_arena *arena);
