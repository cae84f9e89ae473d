/* remapped: what a SQL author does by hand. NULLs are spread over stand-in values, and a popular
 * key of either side is salted into sub-keys, with its partners copied once for each. */
#include "exchange/popular.h"
#include "exchange/strategy.h"

/* Both are fractions of one worker's even share of the side. */
#define POPULAR_FROM 0.25
#define SUB_KEY_SIZE 0.125

void sj_plan_remapped(const sj_planning *planning, sj_route *route) {
    route->nulls = SJ_NULLS_REMAPPED;
    sj_popular_list popular = {0};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        sj_find_popular(planning->keys, side, POPULAR_FROM / route->dop, &popular, planning->arena);
    for (sj_popular_key *key = popular.keys; key < popular.keys + popular.count; key++) {
        const double even_share = (double)planning->keys->sources[key->spread].rows / route->dop;
        key->ways =
            (uint32_t)sj_min((size_t)(key->rows / (even_share * SUB_KEY_SIZE)) + 1, route->dop);
    }
    sj_route_set_popular(route, planning->keys, popular.keys, popular.count, planning->arena);
}
