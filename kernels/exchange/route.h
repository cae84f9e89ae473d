/* A route: where the rows of a join go. A strategy only fills one in, and router.h applies it.
 *
 * A key's hash chooses a virtual partition. Usually there is one for each worker. If there are
 * more, a schedule deals them out to the workers once their sizes are known. */
#pragma once

#include "index/index.h"
#include "keys/codec.h"

/* How a side's rows move. */
typedef enum {
    SJ_HASHED,     /* to the virtual partition of their key */
    SJ_SPREAD,     /* evenly over several workers, by row number */
    SJ_KEPT,       /* nowhere: they stay with the worker that scans them */
    SJ_REPLICATED, /* to each of several workers */
    SJ_PLACED      /* nowhere: they are stored where SJ_HASHED would send them */
} sj_movement;

/* A popular key's rows on one side are spread or kept. Their partners, on the other side, are
 * replicated to each of the key's workers. */
typedef struct {
    uint64_t code;
    double rows;      /* estimated, on the popular side */
    sj_side side;     /* on which it is popular */
    uint32_t workers; /* neighbouring ones, from the one that the key hashes to */
} sj_popular_key;

/* How the rows with a NULL key move, if the join emits them. */
typedef enum {
    SJ_NULLS_HASHED,   /* like any one value */
    SJ_NULLS_REMAPPED, /* by row number onto SJ_NULL_STAND_INS values, which are then hashed */
    SJ_NULLS_DEALT,    /* evenly over all workers */
    SJ_NULLS_KEPT      /* nowhere: the worker that scans them emits them */
} sj_null_policy;

enum { SJ_NULL_STAND_INS = 10000 };

/* Up to so many, rows are compared with each popular key, and not looked up among them. */
enum { SJ_FEW_POPULAR_KEYS = 8 };

typedef struct {
    uint32_t dop, virtual_partitions;
    uint32_t radix_partitions; /* into which each virtual partition's ordinary rows are split */
    sj_side build;

    sj_movement ordinary[2];  /* by side, for the keys that are not popular */
    sj_movement popular_rows; /* SJ_SPREAD or SJ_KEPT */
    sj_null_policy nulls[2];
    const sj_popular_key *popular;
    size_t popular_count;
    sj_index popular_index; /* from a code to its position in `popular` */

    bool scheduled; /* see schedule.h */
    bool tentative; /* if its loads prove uneven, the rows are sent again, for a schedule */
    bool two_scans; /* one for the ordinary rows, and one for NULLs and popular keys */
} sj_route;

/* A route that hashes every row to one of `dop` workers. */
sj_route sj_route_hashed(uint32_t dop, sj_side build);

/* A route to virtual partitions for a schedule, on which NULL rows stay. */
sj_route sj_route_scheduled(uint32_t dop, sj_side build, const uint64_t rows[2]);

/* Makes these keys popular. Of a key that is listed twice, the entry with more rows counts. */
void sj_route_set_popular(sj_route *route, const sj_codec *codec, const sj_popular_key *listed,
                          size_t count, sj_arena *arena);

/* NULL if the key is not popular. */
const sj_popular_key *sj_route_popular(const sj_route *route, uint64_t code);

/* The most workers that any one row of the side is sent to. */
uint32_t sj_route_most_replicas(const sj_route *route, sj_side side);

SJ_INLINE bool sj_route_broadcasts(const sj_route *route) {
    return route->ordinary[route->build] == SJ_REPLICATED;
}

SJ_INLINE bool sj_travels(sj_movement movement) {
    return movement != SJ_KEPT && movement != SJ_PLACED;
}

/* How a side moves, in a few words; NULL if it does not. */
const char *sj_route_method(const sj_route *route, sj_side side);
