/* split: the UNION ALL rewrite. One branch hashes the ordinary rows. A second scan passes NULL rows
 * through, and joins the rows of popular keys where they lie, to broadcast partners. */
#include "exchange/strategy.h"

void sj_plan_split(const sj_planning *planning, sj_route *route) {
    route->two_scans = true;
    route->popular_rows = SJ_KEPT;
    route->nulls[SJ_LEFT] = route->nulls[SJ_RIGHT] = SJ_NULLS_KEPT;
    const sj_popular_list popular = sj_find_worth_spreading(planning);
    sj_route_set_popular(route, planning->codec, popular.keys, popular.count, planning->arena);
}
