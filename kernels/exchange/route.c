#include "exchange/route.h"

#include "exchange/schedule.h"

sj_route sj_route_hashed(uint32_t dop, sj_side build) {
    sj_route route = {dop, .virtual_partitions = dop, .radix_partitions = 1, .build = build};
    route.ordinary[SJ_LEFT] = route.ordinary[SJ_RIGHT] = SJ_HASHED;
    route.nulls[SJ_LEFT] = route.nulls[SJ_RIGHT] = SJ_NULLS_HASHED;
    route.popular_rows = SJ_SPREAD;
    return route;
}

sj_route sj_route_scheduled(uint32_t dop, sj_side build, const uint64_t rows[2]) {
    sj_route route = sj_route_hashed(dop, build);
    route.scheduled = true;
    route.virtual_partitions = sj_schedule_partitions(dop, rows);
    route.nulls[SJ_LEFT] = route.nulls[SJ_RIGHT] = SJ_NULLS_KEPT;
    return route;
}

void sj_route_set_popular(sj_route *route, const sj_codec *codec, const sj_popular_key *listed,
                          size_t count, sj_arena *arena) {
    sj_popular_key *popular = sj_arena_zeroed(arena, count * sizeof *popular);
    void *codes = sj_arena_allocate(arena, count * codec->width);
    if (!count || !popular || !codes)
        return;
    for (size_t i = 0; i < count; i++)
        sj_set_code(codes, i, codec->width, listed[i].code);
    const uint32_t *positions = sj_index_number(&route->popular_index, codec->simd, codec->width,
                                                codes, count, &route->popular_count, arena);
    if (!positions)
        return;
    for (size_t i = 0; i < count; i++)
        if (listed[i].rows > popular[positions[i]].rows)
            popular[positions[i]] = listed[i];
    route->popular = popular;
}

const sj_popular_key *sj_route_popular(const sj_route *route, uint64_t code) {
    uint32_t found = SJ_MISS;
    if (route->popular_count)
        sj_index_find(&route->popular_index, sj_batch_of(&code, NULL, 1), &found);
    return found == SJ_MISS ? NULL : &route->popular[found];
}

uint32_t sj_route_most_replicas(const sj_route *route, sj_side side) {
    size_t most = route->ordinary[side] == SJ_REPLICATED ? route->dop : 1;
    for (size_t i = 0; i < route->popular_count; i++)
        if (route->popular[i].side != side)
            most = sj_max(most, route->popular[i].workers);
    return (uint32_t)most;
}

const char *sj_route_method(const sj_route *route, sj_side side) {
    static const char *const METHODS[SJ_PLACED + 1] = {
        [SJ_SPREAD] = "round-robin", [SJ_REPLICATED] = "broadcast"};
    if (route->ordinary[side] != SJ_HASHED)
        return METHODS[route->ordinary[side]];
    if (route->scheduled)
        return "hash to virtual partitions";
    bool is_popular[2] = {false, false};
    for (size_t i = 0; i < route->popular_count; i++)
        is_popular[route->popular[i].side] = true;
    if (is_popular[side] && is_popular[sj_other(side)])
        return "hash; popular keys spread or copied";
    if (is_popular[side])
        return route->popular_rows == SJ_KEPT ? "hash; popular keys kept"
                                              : "hash; popular keys spread";
    return is_popular[sj_other(side)] ? "hash; partners of popular keys copied" : "hash";
}
