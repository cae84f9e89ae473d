/* Where rows go. A strategy only fills in a route; one exchange carries out every route.
 *
 * A key hashes to a home. Usually the homes are the workers; if there are more, a schedule deals
 * them out once their sizes are known. Each home has lanes, which are joined separately. Lane l of
 * home h is destination l * homes + h:
 *
 *   0 to partitions - 1   hashed or broadcast rows, already split for the local radix join
 *   partitions            rows with a NULL key, which match nothing
 *   the next two          popular keys, by the side whose rows were copied */
#pragma once

#include "index/index.h"
#include "keys/encode.h"
#include "partition/partitioner.h"

/* The rows of one side are spread over `ways` neighbouring workers, and their partners are copied
 * to each of those. */
typedef struct {
    uint64_t code;
    double rows; /* estimated, on the spread side */
    sj_side spread;
    uint32_t ways;
} sj_popular_key;

typedef enum {
    SJ_NULLS_HASHED,   /* like any one value */
    SJ_NULLS_REMAPPED, /* by row number, onto SJ_NULL_STAND_INS values that are then hashed */
    SJ_NULLS_DEALT,    /* to all workers in turn */
    SJ_NULLS_KEPT      /* emitted by the worker that scans them */
} sj_null_policy;

enum { SJ_NULL_STAND_INS = 10000 };

typedef struct {
    uint32_t dop, homes, partitions;
    sj_side build;
    bool scheduled; /* see schedule.h */
    bool broadcast; /* the build side goes to every worker, and the probe side is spread */
    bool keep;      /* rows to be spread stay with their scanner, instead of going by row number */
    bool two_scans; /* one for ordinary rows, one for NULLs and popular keys */
    sj_null_policy nulls[2];
    const sj_popular_key *popular;
    size_t popular_count;
    sj_index popular_index; /* code to position in `popular` */

    /* Not a strategy's choice: what is known about the inputs. */
    bool at_home[2]; /* the side needs no exchange */
    bool left_stays; /* and that is with the worker that scans it */
} sj_route;

/* Adopts these keys. Of a key that is listed twice, the entry with more rows counts. */
void sj_route_set_popular(sj_route *route, const sj_codec *keys, const sj_popular_key *listed,
                          size_t count, sj_arena *arena);

/* NULL if the key is not popular. */
const sj_popular_key *sj_route_popular(const sj_route *route, uint64_t code);

/* The worker of one of a popular key's ways, and that of a NULL row under a hashing policy. */
uint32_t sj_route_way(const sj_route *route, uint32_t top, uint32_t way);
uint32_t sj_route_null_home(const sj_route *route, sj_side side, uint32_t row);

typedef struct {
    bool nulls;
    bool copied;    /* other workers may hold the same build rows */
    bool stayed[2]; /* this side's rows did not travel */
    sj_side build;
    unsigned shared_bits; /* leading bits that the lane's codes have in common */
} sj_lane;

size_t sj_route_lanes(const sj_route *route);
sj_lane sj_route_lane(const sj_route *route, size_t lane);

/* How a side moves, in a few words; NULL if it does not. */
const char *sj_route_method(const sj_route *route, sj_side side);

typedef enum { SJ_ALL_ROWS, SJ_ORDINARY_ROWS, SJ_SPECIAL_ROWS } sj_scan_filter;

/* One worker's scan of one side. */
typedef struct {
    const sj_route *route;
    sj_side side;
    uint32_t worker;
    sj_scan_filter filter;
    sj_partitioner *to;
    size_t sent, copies; /* rows that travelled; copies beyond a row's first */
} sj_sender;

/* `tops` choose the homes; if NULL, the codes do. */
void sj_send(sj_sender *sender, sj_batch batch, const uint32_t *tops);
void sj_send_nulls(sj_sender *sender, const uint32_t *rows, size_t n);
