#include "exchange/router.h"

/* The value as which NULL is hashed. It is never stored as a key, so it cannot meet a real one. */
#define NULL_TAG UINT32_C(0x4E554C4C)

/* The one worker of a target that gets a row, or the first if the row is replicated.
 *
 * Multiples of the golden ratio spread rows as evenly as a counter would, whichever worker scans
 * them, and a key that recurs every n rows does not stick to one worker. */
SJ_INLINE uint32_t worker_for_row(const sj_route *route, sj_target target, uint32_t scanner,
                                  uint32_t row) {
    if (target.movement == SJ_SPREAD)
        return sj_target_worker(route, target, sj_scale(row, SJ_GOLDEN, target.count));
    return target.movement == SJ_KEPT ? scanner : target.first;
}

SJ_INLINE uint32_t null_value(sj_null_policy policy, uint32_t row) {
    return NULL_TAG + (policy == SJ_NULLS_REMAPPED ? row % SJ_NULL_STAND_INS : 0);
}

sj_target sj_route_null(const sj_route *route, sj_side side, uint32_t row) {
    const sj_null_policy policy = route->nulls[side];
    if (policy == SJ_NULLS_DEALT || policy == SJ_NULLS_KEPT)
        return (sj_target){policy == SJ_NULLS_DEALT ? SJ_SPREAD : SJ_KEPT, 0, route->dop};
    return (sj_target){SJ_HASHED, sj_worker_of(sj_mix32(null_value(policy, row)), route->dop), 1};
}

void sj_route_nulls(const sj_route *route, sj_origin origin, const uint32_t *rows, size_t n,
                    uint32_t *destinations) {
    const sj_primitives *simd = origin.codec->simd;
    const sj_null_policy policy = route->nulls[origin.side];
    /* sj_route_null and worker_for_row, a step at a time on vectors. */
    if (policy != SJ_NULLS_DEALT) {
        const uint32_t first_value = null_value(policy, rows[0]);
        /* Unless the stand-ins wrap round within the batch, they count up as its rows do. */
        if (null_value(policy, rows[n - 1]) - first_value == rows[n - 1] - rows[0])
            simd->rebase(4, rows, n, rows[0] - first_value, UINT32_MAX, 0, destinations);
        else
            for (size_t i = 0; i < n; i++)
                destinations[i] = null_value(policy, rows[i]);
        simd->hash(4, destinations, n, destinations);
    }
    simd->scale(4, policy == SJ_NULLS_DEALT ? rows : destinations, n, SJ_GOLDEN, route->dop, 1,
                destinations);
    const uint32_t first = sj_destination(route, route->radix_partitions, 0);
    for (size_t i = 0; i < n; i++)
        destinations[i] += first;
}

uint32_t sj_route_local_partitions(const sj_route *route) {
    return route->scheduled ? 1 : route->radix_partitions + 1 + (route->popular_count ? 2 : 0);
}

sj_local_partition sj_route_local_partition(const sj_route *route, uint32_t index) {
    if (index < route->radix_partitions)
        return (sj_local_partition){.movement = {route->ordinary[0], route->ordinary[1]},
                                    .build = route->build,
                                    .shared_bits = sj_bit_width(route->radix_partitions - 1)};
    if (index == route->radix_partitions)
        return (sj_local_partition){.nulls = true, .movement = {SJ_HASHED, SJ_HASHED}};
    sj_local_partition popular = {.build = (sj_side)(index - route->radix_partitions - 1)};
    popular.movement[popular.build] = SJ_REPLICATED;
    popular.movement[sj_other(popular.build)] = route->popular_rows;
    return popular;
}

/* Gives every row the destination that it has if its key is not popular. */
static void route_ordinary(const sj_route *route, sj_origin origin, const uint32_t *hashes,
                           sj_routed *routed) {
    const sj_primitives *simd = origin.codec->simd;
    const sj_batch batch = routed->batch;
    const size_t width = origin.codec->width;
    const sj_target target = sj_route_key(route, origin.side, 0, NULL);
    const bool by_hash = target.movement == SJ_HASHED || target.movement == SJ_PLACED;
    const uint32_t virtual_partitions = route->virtual_partitions;
    uint32_t *const destinations = routed->destinations;
    routed->replicas = target.movement == SJ_REPLICATED ? target.count : 1;
    routed->extra_rows = batch.count * (routed->replicas - 1);
    routed->kept_rows = sj_travels(target.movement) ? 0 : batch.count;
    if (by_hash && !hashes) {
        simd->route(width, batch.codes, batch.count, route->radix_partitions, virtual_partitions,
                    destinations);
        return;
    }
    uint32_t chosen[SJ_BATCH + SJ_SLACK];
    const bool varies = by_hash || target.movement == SJ_SPREAD;
    const uint32_t same_for_all = worker_for_row(route, target, origin.worker, 0);
    if (varies) /* sj_worker_of and worker_for_row are the same arithmetic, here on vectors */
        simd->scale(4, by_hash ? hashes : batch.rows, batch.count, SJ_GOLDEN, virtual_partitions, 1,
                    chosen);
    simd->scale(width, batch.codes, batch.count, 1, route->radix_partitions, 1, destinations);
    for (size_t i = 0; i < batch.count; i++)
        destinations[i] =
            destinations[i] * virtual_partitions + (varies ? chosen[i] : same_for_all);
}

/* Redirects the rows that `popular` selects. found[] are their keys' positions in the route. */
static void route_popular(const sj_route *route, sj_origin origin, const uint32_t *found,
                          const sj_mask *popular, sj_routed *routed) {
    const sj_route copy = *route; /* which the stores cannot alias */
    const size_t width = origin.codec->width;
    const uint32_t *rows = routed->batch.rows;
    uint32_t positions[SJ_BATCH + SJ_SLACK];
    const size_t count = origin.codec->simd->select(popular, 0, routed->batch.count, positions);
    for (size_t j = 0; j < count; j++) {
        const uint32_t i = positions[j];
        const sj_popular_key *key = &copy.popular[found[i]];
        const uint32_t local_partition = sj_popular_partition(&copy, key->side);
        const sj_target target =
            sj_route_key(&copy, origin.side, sj_virtual_partition_of(&copy, key->code, width), key);
        routed->destinations[i] = sj_destination(
            &copy, local_partition, worker_for_row(&copy, target, origin.worker, rows[i]));
        if (SJ_UNLIKELY(target.movement == SJ_REPLICATED)) {
            routed->partners[routed->partner_count++] =
                (sj_replicated_row){key->code, rows[i], local_partition, target};
            routed->extra_rows += target.count - 1;
        }
    }
    if (route->popular_rows == SJ_KEPT)
        routed->kept_rows += count - routed->partner_count;
}

/* Comparing every row with each of a few popular keys is far cheaper than looking the rows up.
 * False, with nothing done, if there are more keys, or if some rows are partners, which must be
 * listed. */
static bool divert_popular(const sj_route *route, sj_origin origin, sj_routed *routed) {
    const size_t count = route->popular_count, width = origin.codec->width;
    if (count > SJ_FEW_POPULAR_KEYS)
        return false;
    for (size_t k = 0; k < count; k++)
        if (route->popular[k].side != origin.side)
            return false;
    for (const sj_popular_key *key = route->popular; key < route->popular + count; key++) {
        const sj_target target =
            sj_route_key(route, origin.side, sj_virtual_partition_of(route, key->code, width), key);
        const bool kept = target.movement == SJ_KEPT;
        const sj_diversion to = {
            key->code, sj_destination(route, sj_popular_partition(route, key->side), 0),
            kept ? origin.worker : target.first, kept ? 1 : target.count, route->dop};
        const size_t rows =
            origin.codec->simd->divert(width, routed->batch, &to, routed->destinations);
        routed->kept_rows += kept ? rows : 0;
    }
    return true;
}

static void keep_rows(const sj_codec *codec, const sj_mask *wanted, sj_routed *routed) {
    const sj_batch all = routed->batch;
    codec->simd->compress(codec->width, all.codes, wanted, all.count, &routed->codes);
    codec->simd->compress(4, routed->destinations, wanted, all.count, routed->destinations);
    const size_t count = codec->simd->compress(4, all.rows, wanted, all.count, routed->rows);
    routed->batch = sj_batch_of(&routed->codes, routed->rows, count);
}

void sj_route_batch(const sj_route *route, sj_origin origin, sj_batch batch, const uint32_t *hashes,
                    sj_routed *routed) {
    routed->batch = batch;
    routed->partner_count = 0;
    route_ordinary(route, origin, hashes, routed);
    if (origin.filter == SJ_ALL_ROWS &&
        (!route->popular_count || divert_popular(route, origin, routed)))
        return;

    uint32_t found[SJ_BATCH + SJ_SLACK];
    sj_mask ordinary, popular;
    sj_mask_fill(&ordinary, true);
    if (route->popular_count) {
        sj_index_find(&route->popular_index, batch, found);
        origin.codec->simd->equals(found, batch.count, SJ_MISS, &ordinary);
    }
    popular = ordinary;
    sj_mask_invert(&popular);
    if (route->popular_count && origin.filter != SJ_ORDINARY_ROWS)
        route_popular(route, origin, found, &popular, routed);
    if (origin.filter != SJ_ALL_ROWS)
        keep_rows(origin.codec, origin.filter == SJ_ORDINARY_ROWS ? &ordinary : &popular, routed);
}
