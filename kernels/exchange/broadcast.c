/* broadcast: every worker gets the whole build side, and probes it with the rows that it scans. */
#include "exchange/strategy.h"

void sj_plan_broadcast(const sj_planning *planning, sj_route *route) {
    (void)planning;
    route->ordinary[route->build] = SJ_REPLICATED;
    route->ordinary[sj_other(route->build)] = SJ_KEPT;
    route->nulls[SJ_LEFT] = route->nulls[SJ_RIGHT] = SJ_NULLS_KEPT;
}
