#include "exchange/route.h"

#include "base/hash.h"

/* NULL is routed as a value of its own and never stored as a key, so it cannot meet a real one. */
#define NULL_TAG UINT32_C(0x4E554C4C)

void sj_route_set_popular(sj_route *route, const sj_codec *keys, const sj_popular_key *listed,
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

const sj_popular_key *sj_route_popular(const sj_route *route, uint64_t code) {
    uint32_t found = SJ_MISS;
    if (route->popular_count)
        sj_index_find(&route->popular_index, sj_batch_of(&code, NULL, 1), &found);
    return found == SJ_MISS ? NULL : &route->popular[found];
}

uint32_t sj_route_way(const sj_route *route, uint32_t top, uint32_t way) {
    const uint32_t worker = sj_worker_of(top, route->dop) + way;
    return worker < route->dop ? worker : worker - route->dop;
}

/* Multiples of the golden ratio deal rows out as evenly as a counter does, whichever worker scans
 * them, and a key that recurs every n rows does not stick to one worker. */
static uint32_t deal(uint32_t row, uint32_t ways) {
    return sj_scale(row, SJ_GOLDEN, ways);
}

uint32_t sj_route_null_home(const sj_route *route, sj_side side, uint32_t row) {
    if (route->nulls[side] == SJ_NULLS_DEALT)
        return deal(row, route->dop);
    const uint32_t stand_in = route->nulls[side] == SJ_NULLS_REMAPPED ? row % SJ_NULL_STAND_INS : 0;
    return sj_worker_of(sj_mix32(NULL_TAG + stand_in), route->dop);
}

size_t sj_route_lanes(const sj_route *route) {
    return route->scheduled ? 1 : route->partitions + 1 + (route->popular_count ? 2 : 0);
}

sj_lane sj_route_lane(const sj_route *route, size_t index) {
    sj_lane lane = {.stayed = {route->at_home[SJ_LEFT], route->at_home[SJ_RIGHT]}};
    if (index < route->partitions) {
        lane.copied = route->broadcast;
        lane.build = route->build;
        lane.shared_bits = sj_bit_width(route->partitions - 1);
    } else if (index == route->partitions) {
        lane.nulls = true;
    } else {
        lane.copied = true;
        lane.build = (sj_side)(index - route->partitions - 1);
    }
    lane.stayed[sj_other(lane.build)] |= lane.copied && route->keep;
    return lane;
}

const char *sj_route_method(const sj_route *route, sj_side side) {
    if (route->at_home[side] || (route->broadcast && route->keep && side != route->build))
        return NULL;
    if (route->broadcast)
        return side == route->build ? "broadcast" : "round-robin";
    if (route->scheduled)
        return "hash to virtual partitions";
    bool spread = false, copied = false;
    for (size_t i = 0; i < route->popular_count; i++)
        *(route->popular[i].spread == side ? &spread : &copied) = true;
    if (spread && copied)
        return "hash; popular keys spread or copied";
    if (spread)
        return route->keep ? "hash; popular keys kept" : "hash; popular keys spread";
    return copied ? "hash; partners of popular keys copied" : "hash";
}

void sj_send_nulls(sj_sender *sender, const uint32_t *rows, size_t n) {
    static const sj_codes NO_CODES;
    const sj_route route = *sender->route; /* a copy, so that the loop can be unswitched */
    const sj_side side = sender->side;
    uint32_t destinations[SJ_BATCH];
    for (size_t i = 0; i < n; i++)
        destinations[i] =
            route.partitions * route.homes + sj_route_null_home(&route, side, rows[i]);
    sj_partitioner_add(sender->to, sj_batch_of(&NO_CODES, rows, n), destinations);
    sender->sent += n;
}

/* Sends each row to its partition at `copies` consecutive homes, from `first` or from homes[i]. */
static void send_to(sj_sender *sender, sj_batch batch, const uint32_t *homes, uint32_t first,
                    uint32_t copies) {
    const sj_route *route = sender->route;
    sj_partitioner *to = sender->to;
    uint32_t destinations[SJ_BATCH + SJ_SLACK];
    to->simd->scale(to->width, batch.codes, batch.count, 1, route->partitions, 1, destinations);
    for (size_t i = 0; i < batch.count; i++)
        destinations[i] = destinations[i] * route->homes + (homes ? homes[i] : first);
    for (uint32_t copy = 0; copy < copies; copy++) {
        sj_partitioner_add(to, batch, destinations);
        for (size_t i = 0; i < batch.count; i++)
            destinations[i]++;
    }
}

/* Gives the rows of popular keys their destinations, and sends all but the first copy of their
 * partners. Returns the number that stay. */
static size_t divert(sj_sender *sender, sj_batch batch, const uint32_t *found,
                     const sj_mask *popular, uint32_t *destinations) {
    const sj_route route = *sender->route;
    const size_t width = sender->to->width;
    uint32_t hits[SJ_BATCH + SJ_SLACK];
    const size_t count = sender->to->simd->select(popular, 0, batch.count, hits);
    size_t stay = 0;
    for (size_t j = 0; j < count; j++) {
        const uint32_t i = hits[j];
        const sj_popular_key *key = &route.popular[found[i]];
        const uint32_t lane = (route.partitions + 1 + sj_other(key->spread)) * route.homes;
        const uint32_t top = sj_high_bits(key->code, width);
        if (key->spread == sender->side) {
            stay += route.keep;
            destinations[i] =
                lane + (route.keep ? sender->worker
                                   : sj_route_way(&route, top, deal(batch.rows[i], key->ways)));
            continue;
        }
        destinations[i] = lane + sj_route_way(&route, top, 0);
        for (uint32_t way = 1; way < key->ways; way++) {
            const uint32_t destination = lane + sj_route_way(&route, top, way);
            sj_partitioner_add(sender->to, sj_batch_of(&key->code, &batch.rows[i], 1),
                               &destination);
        }
        sender->copies += key->ways - 1;
        sender->sent += key->ways - 1;
    }
    return stay;
}

/* Returns the number that travel, copies aside. */
static size_t send_by_hash(sj_sender *sender, sj_batch batch) {
    const sj_route *route = sender->route;
    const sj_primitives *simd = sender->to->simd;
    const size_t width = sender->to->width;
    uint32_t destinations[SJ_BATCH + SJ_SLACK], found[SJ_BATCH + SJ_SLACK];
    uint32_t rows[SJ_BATCH + SJ_SLACK];
    sj_codes codes;
    sj_mask ordinary, popular;
    size_t stay = 0;
    simd->route(width, batch.codes, batch.count, route->partitions, route->homes, destinations);
    sj_mask_fill(&ordinary, true);
    if (route->popular_count) {
        sj_index_find(&route->popular_index, batch, found);
        simd->equals(found, batch.count, SJ_MISS, &ordinary);
    }
    popular = ordinary;
    sj_mask_invert(&popular);
    if (route->popular_count && sender->filter != SJ_ORDINARY_ROWS)
        stay = divert(sender, batch, found, &popular, destinations);
    if (sender->filter != SJ_ALL_ROWS) {
        const sj_mask *wanted = sender->filter == SJ_ORDINARY_ROWS ? &ordinary : &popular;
        simd->compress(width, batch.codes, wanted, batch.count, &codes);
        simd->compress(4, batch.rows, wanted, batch.count, rows);
        batch = sj_batch_of(&codes, rows,
                            simd->compress(4, destinations, wanted, batch.count, destinations));
    }
    sj_partitioner_add(sender->to, batch, destinations);
    return batch.count - stay;
}

void sj_send(sj_sender *sender, sj_batch batch, const uint32_t *tops) {
    const sj_route *route = sender->route;
    const bool spread = route->broadcast && sender->side != route->build;
    size_t travelled = batch.count;
    if (spread ? route->keep : route->left_stays && sender->side == SJ_LEFT && !route->scheduled) {
        send_to(sender, batch, NULL, sender->worker, 1);
        travelled = 0;
    } else if (spread || tops) {
        uint32_t homes[SJ_BATCH + SJ_SLACK];
        sender->to->simd->scale(4, spread ? batch.rows : tops, batch.count, SJ_GOLDEN, route->homes,
                                1, homes);
        send_to(sender, batch, homes, 0, 1);
    } else if (route->broadcast) {
        send_to(sender, batch, NULL, 0, route->dop);
        sender->copies += batch.count * (route->dop - 1);
        travelled *= route->dop;
    } else {
        travelled = send_by_hash(sender, batch);
    }
    sender->sent += route->at_home[sender->side] ? 0 : travelled;
}
