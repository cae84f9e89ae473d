/* Where rows go. A strategy only fills in a route; one exchange carries out every route.
 *
 * Each worker has lanes, which are joined separately. Lane l of worker w is destination
 * l * dop + w:
 *
 *   0 to partitions - 1   hashed or broadcast rows, already split for the local radix join
 *   partitions            rows with a NULL key, which match nothing
 *   the next two          popular keys, by the side whose rows were copied */
#pragma once

#include "index/index.h"
#include "keys/encode.h"
#include "partition/partitioner.h"

/* The rows of one side are spread by row number over `ways` neighbouring workers, and their
 * partners are copied to each of those. */
typedef struct {
    uint64_t code;
    double rows; /* estimated, on the spread side */
    sj_side spread;
    uint32_t ways;
} sj_popular_key;

typedef enum {
    SJ_NULLS_HASHED,  /* like any one value */
    SJ_NULLS_REMAPPED /* by row number, onto SJ_NULL_STAND_INS values that are then hashed */
} sj_null_policy;

enum { SJ_NULL_STAND_INS = 10000 };

typedef struct {
    uint32_t dop, partitions;
    sj_side build;
    bool broadcast; /* the build side goes to every worker, and the probe side is spread */
    sj_null_policy nulls;
    const sj_popular_key *popular;
    size_t popular_count;
    sj_index popular_index; /* code to position in `popular` */
} sj_route;

/* Adopts these keys. Of a key that is listed twice, the entry with more rows counts. */
void sj_route_set_popular(sj_route *route, const sj_keys *keys, const sj_popular_key *listed,
                          size_t count, sj_arena *arena);

typedef struct {
    bool nulls;
    bool copied; /* other workers may hold the same build rows */
    sj_side build;
    unsigned shared_bits; /* leading bits that the lane's codes have in common */
} sj_lane;

size_t sj_route_lanes(const sj_route *route);
sj_lane sj_route_lane(const sj_route *route, size_t lane);

/* Sends a batch, with its NULL rows if they are listed. Returns the rows sent, copies included. */
size_t sj_route_send(const sj_route *route, sj_side side, const sj_encoded *encoded,
                     sj_partitioner *to);
