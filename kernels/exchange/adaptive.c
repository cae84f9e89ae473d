/* adaptive: hashes to many more virtual partitions than there are workers. A schedule, made from
 * their real sizes, then says which worker joins what. NULL rows never travel. */
#include "exchange/schedule.h"
#include "exchange/strategy.h"

void sj_plan_adaptive(const sj_planning *planning, sj_route *route) {
    route->scheduled = true;
    route->virtual_partitions = sj_schedule_partitions(route->dop, planning->rows);
    route->nulls[SJ_LEFT] = route->nulls[SJ_RIGHT] = SJ_NULLS_KEPT;
}
