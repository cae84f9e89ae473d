/* The router: pure functions from a route and some rows to their destinations. The exchange sends
 * rows where they say, and the advisor's forecast adds up loads there.
 *
 * A virtual partition's rows fall into local partitions, which are joined apart from each other.
 * With r radix partitions, they are:
 *
 *   0 to r - 1     the ordinary rows, already split for the worker's radix join
 *   r              the rows with a NULL key, which match nothing
 *   r + 1, r + 2   popular keys whose left rows, and whose right rows, are the replicated ones
 *
 * A destination is one local partition of one virtual partition. */
#pragma once

#include "base/hash.h"
#include "exchange/route.h"

/* ---- One key ---- */

/* Where a key's rows of one side go: to `count` neighbouring workers from `first`, wrapping round.
 * Replicated rows go to all of these, and any other row to one. */
typedef struct {
    sj_movement movement;
    uint32_t first, count;
} sj_target;

/* For a key that hashes to this virtual partition. `popular` is its entry in the route, or NULL. */
SJ_INLINE sj_target sj_route_key(const sj_route *route, sj_side side, uint32_t virtual_partition,
                                 const sj_popular_key *popular) {
    if (popular)
        return (sj_target){popular->side == side ? route->popular_rows : SJ_REPLICATED,
                           virtual_partition, popular->workers};
    const sj_movement movement = route->ordinary[side];
    return movement == SJ_HASHED || movement == SJ_PLACED
               ? (sj_target){movement, virtual_partition, 1}
               : (sj_target){movement, 0, route->dop};
}

/* The target's index-th worker. */
SJ_INLINE uint32_t sj_target_worker(const sj_route *route, sj_target target, uint32_t index) {
    const uint32_t worker = target.first + index;
    return worker < route->dop ? worker : worker - route->dop;
}

SJ_INLINE uint32_t sj_virtual_partition_of(const sj_route *route, uint64_t code, size_t width) {
    return sj_worker_of(sj_high_bits(code, width), route->virtual_partitions);
}

/* The same as sj_route_key, for a row whose key is NULL. */
sj_target sj_route_null(const sj_route *route, sj_side side, uint32_t row);

/* ---- Destinations ---- */

SJ_INLINE uint32_t sj_destination(const sj_route *route, uint32_t local_partition,
                                  uint32_t virtual_partition) {
    return local_partition * route->virtual_partitions + virtual_partition;
}

/* The local partition of the keys that are popular on this side. */
SJ_INLINE uint32_t sj_popular_partition(const sj_route *route, sj_side side) {
    return route->radix_partitions + 1 + sj_other(side);
}

/* What a local partition holds. */
typedef struct {
    bool nulls;
    sj_movement movement[2]; /* by side */
    sj_side build;
    unsigned shared_bits; /* leading bits that its codes have in common */
} sj_local_partition;

uint32_t sj_route_local_partitions(const sj_route *route);
sj_local_partition sj_route_local_partition(const sj_route *route, uint32_t index);

SJ_INLINE size_t sj_route_destinations(const sj_route *route) {
    return (size_t)sj_route_local_partitions(route) * route->virtual_partitions;
}

/* ---- Batches ---- */

/* Which rows a scan sends. The special ones are NULLs and popular keys. */
typedef enum { SJ_ALL_ROWS, SJ_ORDINARY_ROWS, SJ_SPECIAL_ROWS } sj_row_filter;

/* Where a batch comes from. */
typedef struct {
    const sj_codec *codec;
    sj_side side;
    uint32_t worker; /* that scans it */
    sj_row_filter filter;
} sj_origin;

/* A partner of a popular key. It goes to the destination that every row has, and to this local
 * partition at each of the target's other workers. */
typedef struct {
    uint64_t code;
    uint32_t row, local_partition;
    sj_target target;
} sj_replicated_row;

typedef struct {
    sj_batch batch; /* the rows that passed the filter */
    uint32_t destinations[SJ_BATCH + SJ_SLACK];
    uint32_t replicas; /* each row goes to this many consecutive destinations, from its own */
    sj_replicated_row partners[SJ_BATCH];
    size_t partner_count;

    size_t extra_rows; /* replicas beyond each row's first */
    size_t kept_rows;  /* of `batch`, those that do not travel */

    sj_codes codes; /* these two hold `batch`, if a filter has shortened it */
    uint32_t rows[SJ_BATCH + SJ_SLACK];
} sj_routed;

/* Routes a batch of rows that have keys. If `hashes` is not NULL, it chooses each row's virtual
 * partition in place of the high bits of its code. */
void sj_route_batch(const sj_route *route, sj_origin origin, sj_batch batch, const uint32_t *hashes,
                    sj_routed *routed);

/* The destination of each of n > 0 ascending rows with a NULL key, unless the route keeps them.
 * `destinations` needs SJ_SLACK elements to spare. */
void sj_route_nulls(const sj_route *route, sj_origin origin, const uint32_t *rows, size_t n,
                    uint32_t *destinations);
