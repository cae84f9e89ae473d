#include "profile/profile.h"

#include "profile/forecast.h"

/* The comparisons that the join made. If none was run, those that a merge on the placing keys would
 * make, which are the pairs on those keys alone. */
static double count_comparisons(sj_team *team, sj_spec spec, const uint64_t *const counts[2]) {
    const size_t placed_by = team->sink.options->placed_by;
    double made = 0;
    for (size_t w = 0; w < team->sink.options->dop; w++)
        made += (double)team->workers[w].comparisons;
    if (team->sink.mode != SJ_PROFILE_ONLY || !placed_by || placed_by == spec.codec->count)
        return made;
    spec.codec = sj_codec_for_columns(spec.codec, NULL, placed_by, &team->job, &team->arena);
    sj_census census;
    return spec.codec && sj_take_census(team, &spec, counts, &census) ? (double)census.pairs : 0;
}

/* How many workers joined the rows of the key with this code. */
static unsigned workers_of_key(const sj_exchange *exchange, uint64_t code) {
    const sj_route *route = &exchange->route;
    const uint32_t partition = sj_virtual_partition_of(route, code, exchange->spec.codec->width);
    if (!route->scheduled)
        return sj_route_key(route, route->build, partition, sj_route_popular(route, code)).count;
    unsigned pieces = 0;
    for (size_t i = 0; i < exchange->schedule.starts[route->dop]; i++)
        pieces += exchange->schedule.pieces[i].partition == partition;
    return pieces;
}

static void add_keys(sj_profile *profile, const sj_census *census, const sj_exchange *exchange,
                     sj_arena *kept) {
    sj_key_summary *keys = sj_arena_allocate(kept, census->key_count * sizeof *keys);
    if (!keys)
        return;
    for (size_t i = 0; i < census->key_count; i++) {
        keys[i] = census->keys[i].summary;
        keys[i].workers = exchange ? workers_of_key(exchange, census->keys[i].code) : 0;
    }
    profile->keys = keys;
    profile->key_count = census->key_count;
}

static void add_hashed_rows(sj_profile *profile, const sj_counted_join *join, sj_arena *kept) {
    const sj_route route = sj_route_hashed(join->planning.options->dop, join->build);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        double *rows = sj_arena_allocate(kept, route.dop * sizeof *rows);
        if (!rows)
            return;
        for (uint32_t w = 0; w < route.dop; w++)
            rows[w] = join->census->by_worker[w].rows[side];
        rows[sj_route_null(&route, side, 0).first] += join->null_rows[side];
        profile->hashed_rows[side] = rows;
    }
}

const sj_profile *sj_make_profile(sj_team *team, const sj_spec *spec,
                                  const uint64_t *const counts[2], const sj_exchange *exchange,
                                  sj_arena *kept) {
    const sj_options *options = team->sink.options;
    sj_census census;
    sj_profile *profile = sj_arena_zeroed(kept, sizeof *profile);
    sj_forecast *forecasts = sj_arena_allocate(kept, sj_exchange_count * sizeof *forecasts);
    if (!profile || !forecasts || !sj_take_census(team, spec, counts, &census))
        return NULL;
    sj_counted_join join = {&census, .build = sj_build_side(options->build, census.rows)};
    join.planning = (sj_planning){spec->codec, options, &team->arena, .forecasting = true};
    join.planning.counted = census.keys;
    join.planning.counted_count = census.key_count;
    sj_uint128 output = census.output;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const uint64_t emitted_nulls = spec->rule.nulls[side] ? census.null_rows[side] : 0;
        profile->rows[side] = join.planning.rows[side] = census.rows[side];
        profile->null_rows[side] = census.null_rows[side];
        profile->distinct_keys[side] = census.distinct[side];
        join.null_rows[side] = (double)emitted_nulls;
        join.total_load += (double)census.rows[side];
        output += emitted_nulls;
    }
    join.total_load += (double)output;
    profile->output_rows = (uint64_t)output;
    profile->output_rows_high = (uint64_t)(output >> 64);
    profile->build = join.build;
    profile->comparisons = count_comparisons(team, *spec, counts);
    add_keys(profile, &census, exchange, kept);
    profile->findings = sj_find_causes(profile, &join, options->dop);
    for (size_t i = 0; i < sj_exchange_count; i++)
        forecasts[i] = sj_forecast_strategy(&join, &sj_strategies[i], kept);
    profile->forecasts = forecasts;
    profile->forecast_count = sj_exchange_count;
    add_hashed_rows(profile, &join, kept);
    return profile;
}
