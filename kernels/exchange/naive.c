/* naive: both sides go by the hash of the key, and NULL hashes like any value. */
#include "exchange/strategy.h"

void sj_plan_naive(const sj_planning *planning, sj_route *route) {
    (void)planning;
    route->nulls[SJ_LEFT] = route->nulls[SJ_RIGHT] = SJ_NULLS_HASHED;
}
