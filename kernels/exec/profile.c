/* What is skewed about a join, and what each strategy would make of it. */
#include <math.h>

#include "exec/census.h"

/* A cause is named once it alone is this much of a worker's even share. */
#define TELLING_SHARE 0.5
enum {
    FEW_KEYS_PER_WORKER = 4,
    EXPLOSIVE_GROWTH = 10,    /* output rows for each input row */
    PRODUCT_COMPARISONS = 10, /* for each row of input and output */
};

static const char *const FINDINGS[] = {
    ("popular key: one key holds so many rows that plain hashing overloads its worker"),
    ("NULLs: the join keeps many rows whose key is NULL, which plain hashing sends to one worker"),
    ("too few distinct keys: there are not enough of them to give every worker a like share"),
    ("output explosion: keys that repeat on both sides multiply into far more rows than went in"),
    ("product join: matching on only part of the key takes far more comparisons than rows"),
};

const char *sj_finding_text(sj_finding finding) {
    return (size_t)finding < SJ_COUNT(FINDINGS) ? FINDINGS[finding] : NULL;
}

static unsigned findings_of(const sj_profile *profile, const sj_census *census, unsigned dop) {
    const double input = (double)profile->rows[SJ_LEFT] + (double)profile->rows[SJ_RIGHT];
    const double telling = dop > 1 ? TELLING_SHARE * census->work / dop : INFINITY;
    const uint64_t distinct =
        sj_max(profile->distinct_keys[SJ_LEFT], profile->distinct_keys[SJ_RIGHT]);
    bool found[SJ_COUNT(FINDINGS)] = {false};
    found[SJ_FINDING_NULLS] =
        2 * (census->null_rows[SJ_LEFT] + census->null_rows[SJ_RIGHT]) > telling;
    found[SJ_FINDING_FEW_KEYS] =
        dop > 1 && distinct && distinct < (uint64_t)FEW_KEYS_PER_WORKER * dop;
    found[SJ_FINDING_PRODUCT] = profile->comparisons > PRODUCT_COMPARISONS * census->work;
    found[SJ_FINDING_EXPLOSION] = census->work > (EXPLOSIVE_GROWTH + 1) * input;
    for (const sj_key_summary *key = profile->keys; key < profile->keys + profile->key_count;
         key++) {
        const double rows = (double)key->rows[SJ_LEFT] + (double)key->rows[SJ_RIGHT];
        if (rows + key->output_rows <= telling)
            break;
        if (key->output_rows > EXPLOSIVE_GROWTH * rows)
            found[SJ_FINDING_EXPLOSION] = true;
        else /* Among few keys, each is heavy without being popular. */
            found[SJ_FINDING_POPULAR_KEY] |=
                !found[SJ_FINDING_FEW_KEYS] || rows * (double)distinct > 2 * input;
    }
    unsigned findings = 0;
    for (size_t i = 0; i < SJ_COUNT(found); i++)
        findings |= (unsigned)found[i] << i;
    return findings;
}

/* What a join made; or what a merge on the placing keys would make: the pairs on those alone. */
static double comparisons_of(sj_execution *execution) {
    const sj_request *request = execution->request;
    double made = 0;
    for (size_t w = 0; w < request->options.dop; w++)
        made += (double)execution->workers[w].comparisons;
    if (request->mode != SJ_PROFILE_ONLY || !request->options.placed_by ||
        request->options.placed_by == execution->keys.count)
        return made;
    const sj_codec *placer = sj_plan_keys(execution, NULL, request->options.placed_by);
    sj_key_counts counts;
    return placer && sj_count_keys(execution, placer, &counts) ? (double)counts.pairs : 0;
}

static void add_forecasts(sj_profile *profile, const sj_census *census, sj_arena *lasting) {
    size_t strategies = 0;
    while (sj_strategy_at(strategies))
        strategies++;
    sj_forecast *forecasts = sj_arena_allocate(lasting, strategies * sizeof *forecasts);
    for (size_t i = 0; forecasts && i < strategies; i++)
        if (sj_strategy_at(i)->plan)
            forecasts[profile->forecast_count++] =
                sj_forecast_strategy(census, sj_strategy_at(i), lasting);
    profile->forecasts = forecasts;
}

static void add_hashed_rows(sj_profile *profile, const sj_census *census, sj_arena *lasting) {
    const sj_route route = {.dop = census->planning.options->dop};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        double *rows = sj_arena_allocate(lasting, route.dop * sizeof *rows);
        for (uint32_t w = 0; rows && w < route.dop; w++)
            rows[w] = census->by_worker[w].rows[side] +
                      (w == sj_route_null_home(&route, side, 0) ? census->null_rows[side] : 0);
        profile->hashed_rows[side] = rows;
    }
}

void sj_make_profile(sj_execution *execution, sj_key_workers *workers_for, const void *argument) {
    const sj_request *request = execution->request;
    sj_key_counts counts;
    if (!sj_count_keys(execution, &execution->keys, &counts))
        return;
    sj_profile *profile = sj_arena_zeroed(&execution->kept, sizeof *profile);
    sj_key_summary *keys = sj_arena_allocate(&execution->kept, counts.heavy_count * sizeof *keys);
    if (!profile || !keys)
        return;
    for (size_t i = 0; i < counts.heavy_count; i++) {
        keys[i] = counts.heavy[i].summary;
        keys[i].workers = workers_for ? workers_for(argument, counts.heavy[i].code) : 0;
    }
    sj_census census = {{&execution->keys,
                         &request->options,
                         &execution->arena,
                         {counts.rows[SJ_LEFT], counts.rows[SJ_RIGHT]},
                         .forecasting = true,
                         .heavy = counts.heavy,
                         .heavy_count = counts.heavy_count},
                        counts.by_worker,
                        counts.by_home,
                        .build = sj_build_side(request->options.build, counts.rows)};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const uint64_t kept = execution->local.rule.nulls[side] ? counts.null_rows[side] : 0;
        profile->rows[side] = counts.rows[side];
        profile->null_rows[side] = counts.null_rows[side];
        profile->distinct_keys[side] = counts.distinct[side];
        census.null_rows[side] = (double)kept;
        census.work += (double)counts.rows[side];
        counts.output += kept;
    }
    census.work += (double)counts.output;
    profile->output_rows = (uint64_t)counts.output;
    profile->output_rows_high = (uint64_t)(counts.output >> 64);
    profile->keys = keys;
    profile->key_count = counts.heavy_count;
    profile->build = census.build;
    profile->comparisons = comparisons_of(execution);
    profile->findings = findings_of(profile, &census, request->options.dop);
    add_forecasts(profile, &census, &execution->kept);
    add_hashed_rows(profile, &census, &execution->kept);
    execution->stats.profile = profile;
}
