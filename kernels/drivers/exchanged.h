/* The exchanged join: workers that share nothing, run as tasks by the threads.
 *
 *   1. A strategy plans the route, unless the inputs are placed already (exchanged_plan.c).
 *   2. Each worker sends the rows of its shards (exchange/send.c). If a tentative route proves
 *      uneven (exchange/audit.c), they are sent again.
 *   3. If the route is scheduled, the virtual partitions are weighed (exchange/weigh.c).
 *   4. Each worker joins what it has received. Nobody helps a busy one (exchanged.c).
 *   5. If replicated rows are to be emitted alone, each worker does so for its own shard. */
#pragma once

#include "drivers/placement.h"
#include "exchange/exchange.h"
#include "exchange/strategy.h"

/* Runs the join, and fills in the statistics about its exchange. *exchange comes with its team,
 * spec and schedule_arena, and on success describes where the rows went. `left` is NULL outside a
 * chain. */
void sj_run_exchanged(sj_exchange *exchange, const sj_strategy *strategy, sj_side build,
                      const sj_left_placement *left, sj_stats *stats);

/* Step 1: fills in the route, and any placing keys and inherited schedule. */
void sj_plan_exchange(sj_exchange *exchange, const sj_strategy *strategy, sj_side build,
                      const sj_left_placement *left);

/* The same for a join over a network, which has no earlier placement or radix partitions.
 * `planning` says what the caller knows of both sides as a whole: their rows, the bytes of each,
 * and whether they are part of a chain. */
void sj_plan_route(sj_exchange *exchange, const sj_strategy *strategy, sj_side build,
                   sj_planning planning);

/* Whether a chain's left rows stay with the workers that scan them. */
SJ_INLINE bool sj_left_stays(const sj_route *route) {
    return !sj_travels(route->ordinary[SJ_LEFT]) && route->ordinary[SJ_RIGHT] == SJ_HASHED;
}

/* Where a finished join of a chain has left its output. */
sj_output_placement sj_placement_after(const sj_exchange *exchange, const sj_left_placement *left);
