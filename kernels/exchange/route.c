#include "exchange/route.h"

#include "base/hash.h"

/* NULL is routed as a value of its own and never stored as a key, so it cannot meet a real one. */
#define NULL_TAG UINT32_C(0x4E554C4C)

void sj_route_set_popular(sj_route *route, const sj_keys *keys, const sj_popular_key *listed,
                          size_t count, sj_arena *arena) {
    sj_popular_key *popular = sj_arena_zeroed(arena, count * sizeof *popular);
    void *codes = sj_arena_allocate(arena, count * keys->width);
    if (!count || !popular || !codes)
        return;
    for (size_t i = 0; i < count; i++)
        sj_set_code(codes, i, keys->width, listed[i].code);
    const uint32_t *at =
        sj_index_number(&route->popular_index, keys->simd, keys->width,
                        sj_batch_of(codes, NULL, count), &route->popular_count, arena);
    for (size_t i = 0; at && i < count; i++)
        if (listed[i].rows > popular[at[i]].rows)
            popular[at[i]] = listed[i];
    route->popular = popular;
}

size_t sj_route_lanes(const sj_route *route) {
    return route->partitions + 1 + (route->popular_count ? 2 : 0);
}

sj_lane sj_route_lane(const sj_route *route, size_t lane) {
    if (lane < route->partitions)
        return (sj_lane){.copied = route->broadcast,
                         .build = route->build,
                         .shared_bits = sj_bit_width(route->partitions - 1)};
    if (lane == route->partitions)
        return (sj_lane){.nulls = true};
    return (sj_lane){.copied = true, .build = (sj_side)(lane - route->partitions - 1)};
}

/* Multiples of the golden ratio deal rows out as evenly as a counter does, whichever worker scans
 * them, and a key that recurs every n rows does not stick to one worker. */
static uint32_t spread(uint32_t row, uint32_t ways) {
    return sj_scale(row, SJ_GOLDEN, ways);
}

static size_t send_nulls(const sj_route *route, sj_side side, const uint32_t *rows, size_t n,
                         sj_partitioner *to) {
    static const sj_codes NO_CODES;
    const uint32_t dop = route->dop, lane = route->partitions * dop;
    const uint32_t home = sj_worker_of(sj_mix32(NULL_TAG), dop);
    uint32_t workers[SJ_BATCH + SJ_SLACK];
    if (route->broadcast && side != route->build) {
        to->simd->scale(4, rows, n, SJ_GOLDEN, dop, 1, workers);
    } else if (route->nulls == SJ_NULLS_REMAPPED) {
        for (size_t i = 0; i < n; i++)
            workers[i] = NULL_TAG + rows[i] % SJ_NULL_STAND_INS;
        to->simd->hash(4, workers, n, workers);
        to->simd->scale(4, workers, n, SJ_GOLDEN, dop, 1, workers);
    } else {
        for (size_t i = 0; i < n; i++)
            workers[i] = home;
    }
    for (size_t i = 0; i < n; i++)
        workers[i] += lane;
    sj_partitioner_add(to, sj_batch_of(&NO_CODES, rows, n), workers);
    return n;
}

static size_t send_broadcast(const sj_route *route, sj_side side, sj_batch batch,
                             sj_partitioner *to) {
    uint32_t lanes[SJ_BATCH + SJ_SLACK], destinations[SJ_BATCH];
    to->simd->scale(to->width, batch.codes, batch.count, 1, route->partitions, 1, lanes);
    const uint32_t copies = side == route->build ? route->dop : 1;
    for (uint32_t copy = 0; copy < copies; copy++) {
        for (size_t i = 0; i < batch.count; i++)
            destinations[i] = lanes[i] * route->dop +
                              (side == route->build ? copy : spread(batch.rows[i], route->dop));
        sj_partitioner_add(to, batch, destinations);
    }
    return batch.count * copies;
}

static uint32_t popular_destination(const sj_route *route, const sj_popular_key *key, size_t width,
                                    uint32_t way) {
    const uint32_t worker = sj_worker_of(sj_top(key->code, width), route->dop) + way;
    return (route->partitions + 1 + sj_other(key->spread)) * route->dop +
           (worker < route->dop ? worker : worker - route->dop);
}

/* Redirects the rows of popular keys, and sends all but the first copy of their partners. */
static size_t divert_popular(const sj_route *route, sj_side side, sj_batch batch,
                             uint32_t *destinations, sj_partitioner *to) {
    uint32_t found[SJ_BATCH + SJ_SLACK], hits[SJ_BATCH + SJ_SLACK];
    sj_mask mask;
    sj_index_find(&route->popular_index, batch, found);
    to->simd->equals(found, batch.count, SJ_MISS, &mask);
    sj_mask_invert(&mask);
    const size_t count = to->simd->select(&mask, 0, batch.count, hits);

    size_t copies = 0;
    for (size_t j = 0; j < count; j++) {
        const uint32_t i = hits[j];
        const sj_popular_key *key = &route->popular[found[i]];
        const uint32_t own_way = key->spread == side ? spread(batch.rows[i], key->ways) : 0;
        destinations[i] = popular_destination(route, key, to->width, own_way);
        for (uint32_t way = 1; key->spread != side && way < key->ways; way++, copies++) {
            const uint32_t destination = popular_destination(route, key, to->width, way);
            sj_partitioner_add(to, sj_batch_of(&key->code, &batch.rows[i], 1), &destination);
        }
    }
    return copies;
}

size_t sj_route_send(const sj_route *route, sj_side side, const sj_encoded *encoded,
                     sj_partitioner *to) {
    const sj_batch batch = encoded->batch;
    size_t sent = 0;
    if (encoded->null_rows && encoded->nulls)
        sent += send_nulls(route, side, encoded->null_rows, encoded->nulls, to);
    if (route->broadcast)
        return sent + send_broadcast(route, side, batch, to);

    uint32_t destinations[SJ_BATCH + SJ_SLACK];
    to->simd->route(to->width, batch.codes, batch.count, route->partitions, route->dop,
                    destinations);
    if (route->popular_count)
        sent += divert_popular(route, side, batch, destinations, to);
    sj_partitioner_add(to, batch, destinations);
    return sent + batch.count;
}
