/* prpd: Teradata's partial redistribution, partial duplication. The rows of keys that statistics
 * call popular stay where they were scanned, and their partners are duplicated. */
#include "exchange/popular.h"

/* The statistics stand in for their side, and so are encoded exactly as it is. */
static void read_statistics(const sj_planning *planning, sj_side side, sj_route *route,
                            sj_popular_list *list) {
    sj_codec keys = *planning->keys;
    sj_encoder *encoder = sj_arena_allocate(planning->arena, sizeof *encoder);
    if (!encoder ||
        !sj_codec_substitute(&keys, side, planning->options->popular[side], planning->arena) ||
        !sj_popular_reserve(list, keys.sources[side].rows, planning->arena))
        return;
    for (size_t row = 0; row < keys.sources[side].rows;) {
        const sj_encoded listed =
            sj_encode(encoder, &keys, side, &row, keys.sources[side].rows, false);
        if (listed.nulls)
            route->nulls[side] = SJ_NULLS_KEPT;
        /* Of a key that both sides list, the larger side's rows stay. */
        for (size_t i = 0; i < listed.batch.count; i++)
            list->keys[list->count++] =
                (sj_popular_key){sj_code_at(listed.batch.codes, i, keys.width),
                                 (double)planning->rows[side] + 1, side, route->dop};
    }
}

void sj_plan_prpd(const sj_planning *planning, sj_route *route) {
    route->keep = true;
    sj_popular_list popular = {0};
    if (planning->forecasting) { /* which assumes that statistics have been collected */
        popular = sj_find_worth_spreading(planning);
        route->nulls[SJ_LEFT] = route->nulls[SJ_RIGHT] = SJ_NULLS_KEPT;
    }
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (planning->options->popular[side] && !planning->forecasting)
            read_statistics(planning, side, route, &popular);
    sj_route_set_popular(route, planning->keys, popular.keys, popular.count, planning->arena);
}
