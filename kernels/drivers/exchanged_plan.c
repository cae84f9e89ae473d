/* Choosing the route of an exchanged join, and describing where it leaves the output. */
#include "drivers/exchanged.h"

static const sj_codec *codec_for(sj_exchange *exchange, const size_t *columns, size_t count) {
    sj_team *team = exchange->team;
    return sj_codec_for_columns(exchange->spec.codec, columns, count, &team->job, &team->arena);
}

/* The caller says that both sides are stored by the hash of their first `keys` keys. */
static void follow_storage(sj_exchange *exchange, size_t keys) {
    exchange->route.ordinary[SJ_LEFT] = exchange->route.ordinary[SJ_RIGHT] = SJ_PLACED;
    exchange->placing_keys = codec_for(exchange, NULL, keys);
    exchange->partial_codes =
        exchange->spec.algorithm == SJ_ALGORITHM_MERGE && keys < exchange->spec.codec->count;
    exchange->spec.verify |= exchange->partial_codes;
}

/* Sends only the right side, to where a chain's last join left the left side. False if the left
 * side is not placed in a way that this join can use. */
static bool follow_left_side(sj_exchange *exchange, const sj_left_placement *left) {
    if (!left || !left->has_keys)
        return false;
    const sj_codec *placing_keys = codec_for(exchange, left->keys, left->placement.key_count);
    if (!placing_keys)
        return false;
    for (size_t key = 0; key < placing_keys->count; key++) {
        const sj_encoding now = sj_encoding_of(&placing_keys->fields[key], SJ_LEFT);
        const sj_encoding then = left->encodings[key];
        if (now.factor != then.factor || now.form != then.form || now.bits != then.bits ||
            now.null_is_value != then.null_is_value)
            return false;
    }
    sj_route *route = &exchange->route;
    exchange->placing_keys = placing_keys == exchange->spec.codec ? NULL : placing_keys;
    exchange->schedule = left->placement.schedule;
    route->virtual_partitions = left->placement.virtual_partitions;
    route->scheduled = exchange->schedule.starts != NULL;
    /* A scheduled worker has several virtual partitions, so its rows must be sorted into them. */
    route->ordinary[SJ_LEFT] = route->scheduled ? SJ_PLACED : SJ_KEPT;
    return true;
}

/* The rows are copied in any case, so splitting them for a radix join is nearly free. */
static unsigned radix_bits(const sj_exchange *exchange) {
    const sj_route *route = &exchange->route;
    const sj_codec *codec = exchange->spec.codec;
    if (exchange->spec.algorithm == SJ_ALGORITHM_HASH || route->scheduled)
        return 0;
    const size_t bytes = sj_index_bytes(sj_shape_of(codec, 0), codec->sources[route->build].rows);
    const unsigned bits = sj_tune_partition_bits(exchange->team->caches, bytes,
                                                 sj_route_broadcasts(route) ? 1 : route->dop);
    return (unsigned)sj_max(bits, exchange->spec.algorithm == SJ_ALGORITHM_RADIX);
}

static void begin_route(sj_exchange *exchange, sj_side build) {
    sj_route *route = &exchange->route;
    *route = sj_route_hashed(exchange->team->sink.options->dop, build);
    route->nulls[SJ_LEFT] = route->nulls[SJ_RIGHT] = SJ_NULLS_KEPT;
}

void sj_plan_route(sj_exchange *exchange, const sj_strategy *strategy, sj_side build,
                   sj_planning planning) {
    planning.codec = exchange->spec.codec;
    planning.options = exchange->team->sink.options;
    planning.arena = &exchange->team->arena;
    planning.rule = exchange->spec.rule;
    planning.shards = exchange->left_shards;
    planning.ranks = exchange->ranks;
    begin_route(exchange, build);
    if (planning.options->placed_by)
        follow_storage(exchange, planning.options->placed_by);
    else
        exchange->route = sj_strategy_route(strategy, &planning, build);
}

void sj_plan_exchange(sj_exchange *exchange, const sj_strategy *strategy, sj_side build,
                      const sj_left_placement *left) {
    exchange->left_shards = left ? left->shards : NULL;
    sj_planning planning = {.derived = {exchange->left_shards != NULL}, .in_chain = left != NULL};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        planning.rows[side] = exchange->spec.codec->sources[side].rows;
        planning.row_bytes[side] = (double)sj_team_row_bytes(exchange->team, side);
    }
    begin_route(exchange, build);
    if (!follow_left_side(exchange, left))
        sj_plan_route(exchange, strategy, build, planning);
    exchange->route.radix_partitions = 1U << radix_bits(exchange);
}

sj_output_placement sj_placement_after(const sj_exchange *exchange, const sj_left_placement *left) {
    const sj_route *route = &exchange->route;
    const sj_codec *codec = exchange->spec.codec;
    const sj_placement fresh = {codec->count, route->virtual_partitions, exchange->schedule};
    sj_output_placement output = {.stayed = sj_left_stays(route)};
    output.placement = output.stayed ? left->placement : fresh;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        /* Rows whose marks were merged are emitted by the worker that scanned them. */
        output.placed[side] =
            !sj_route_broadcasts(route) && !route->popular_count && !exchange->merges_marks[side];
        for (size_t key = 0; key < codec->count; key++)
            output.encodings[side][key] = sj_encoding_of(&codec->fields[key], side);
    }
    return output;
}
