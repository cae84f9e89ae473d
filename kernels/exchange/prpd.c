/* prpd: Teradata's partial redistribution, partial duplication. The rows of keys that statistics
 * call popular stay where they were scanned, and their partners are duplicated. */
#include "exchange/strategy.h"

/* Lists the keys that the caller's statistics call popular on one side. */
static void read_statistics(const sj_planning *planning, sj_side side, sj_popular_list *list,
                            bool *has_null) {
    sj_codec codec;
    sj_encoder *encoder = sj_arena_allocate(planning->arena, sizeof *encoder);
    if (!encoder ||
        !sj_codec_substitute(&codec, planning->codec, side, planning->options->popular[side],
                             (const char *[]){sj_side_name(side), "popular"}, planning->arena) ||
        !sj_popular_reserve(list, codec.sources[side].rows, planning->arena))
        return;
    /* If both sides list a key, the larger side's rows should stay. So the side's size stands in
     * for the key's rows, which statistics do not give. */
    const double rows = (double)planning->rows[side] + 1;
    for (size_t row = 0, end = codec.sources[side].rows; row < end;) {
        const sj_batch listed = sj_encode(encoder, &codec, side, &row, end, false);
        *has_null |= encoder->null_count > 0;
        for (size_t i = 0; i < listed.count; i++)
            if (!codec.misfits || !codec.misfits[listed.rows[i]])
                list->keys[list->count++] = (sj_popular_key){
                    sj_code_at(listed.codes, i, codec.width), rows, side, planning->options->dop};
    }
}

void sj_plan_prpd(const sj_planning *planning, sj_route *route) {
    route->popular_rows = SJ_KEPT;
    sj_popular_list popular = {0};
    /* A forecast assumes that statistics have been collected. */
    bool nulls[2] = {planning->forecasting, planning->forecasting};
    if (planning->forecasting)
        popular = sj_find_worth_spreading(planning);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (planning->options->popular[side] && !planning->forecasting)
            read_statistics(planning, side, &popular, &nulls[side]);
    sj_merge_statistics(planning, &popular, nulls);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (nulls[side])
            route->nulls[side] = SJ_NULLS_KEPT;
    sj_route_set_popular(route, planning->codec, popular.keys, popular.count, planning->arena);
}
