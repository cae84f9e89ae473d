/* hybrid: Oracle 12c's HYBRID HASH distribution. A very small build side is broadcast. Otherwise
 * the probe rows of popular keys are dealt to all workers, their partners are broadcast, and the
 * rest is hashed. NULL is never popular, and an earlier join's output is not examined. */
#include <math.h>

#include "exchange/strategy.h"

/* Oracle's rule: a key is popular if it fills ten of a histogram's 254 buckets, and in any case if
 * it has 30% of the rows. */
#define DEFAULT_SHARE (10.0 / 254)
#define HIGHEST_SHARE 0.30

void sj_plan_hybrid(const sj_planning *planning, sj_route *route) {
    const sj_side probe = sj_other(route->build);
    if (planning->rows[route->build] < 2 * (uint64_t)route->dop) {
        route->ordinary[route->build] = SJ_REPLICATED;
        route->ordinary[probe] = SJ_SPREAD;
        route->nulls[probe] = SJ_NULLS_DEALT;
    } else if (!planning->derived[probe]) {
        const double asked = planning->options->popular_share;
        const double share = asked == 0 ? DEFAULT_SHARE : fmin(asked, HIGHEST_SHARE);
        sj_popular_list popular = {0};
        sj_find_popular(planning, probe, share, &popular);
        sj_route_set_popular(route, planning->codec, popular.keys, popular.count, planning->arena);
    }
}
