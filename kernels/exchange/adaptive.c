/* adaptive: hashes to many more homes than there are workers, and leaves it to a schedule, made
 * from their real sizes, who joins what. NULL rows never travel. */
#include "exchange/schedule.h"
#include "exchange/strategy.h"

void sj_plan_adaptive(const sj_planning *planning, sj_route *route) {
    route->scheduled = true;
    route->homes = sj_schedule_homes(route->dop, planning->rows);
    route->nulls[SJ_LEFT] = route->nulls[SJ_RIGHT] = SJ_NULLS_KEPT;
}
