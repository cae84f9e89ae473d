/* remapped: what a SQL author does by hand. NULLs are spread over stand-in values, and a popular
 * key of either side is salted into sub-keys, with its partners copied once for each. */
#include "exchange/strategy.h"

/* As a fraction of one worker's even share of the side. */
#define SUB_KEY_SIZE 0.125

void sj_plan_remapped(const sj_planning *planning, sj_route *route) {
    route->nulls[SJ_LEFT] = route->nulls[SJ_RIGHT] = SJ_NULLS_REMAPPED;
    const sj_popular_list popular = sj_find_worth_spreading(planning);
    for (size_t i = 0; i < popular.count; i++) {
        sj_popular_key *key = &popular.keys[i];
        const double sub_key = (double)planning->rows[key->side] / route->dop * SUB_KEY_SIZE;
        key->workers = (uint32_t)sj_min((size_t)(key->rows / sub_key) + 1, route->dop);
    }
    sj_route_set_popular(route, planning->codec, popular.keys, popular.count, planning->arena);
}
