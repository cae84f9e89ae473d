/* The strategies. Each is one function that fills in a route, and one name in meson.build. */
#pragma once

#include "exchange/route.h"
#include "join/rule.h"
#include "keys/encode.h"
#include "runtime/ranks.h"

/* A key with many rows, counted exactly. */
typedef struct {
    uint64_t code;
    sj_key_summary summary;
} sj_counted_key;

/* What a strategy may know of a join. */
typedef struct {
    const sj_codec *codec;
    const sj_options *options;
    sj_arena *arena;
    uint64_t rows[2]; /* of all the workers */
    bool derived[2];  /* the side is the output of an earlier join */
    bool in_chain;    /* a later join can use the placement of this one's output */
    sj_rule rule;
    double row_bytes[2];  /* as they travel */
    double crowding;      /* over a network: the ranks that share each CPU */
    const size_t *shards; /* where each worker's left rows begin; NULL: at even distances */
    sj_ranks *ranks;      /* over a network, where the codec has one worker's rows only */
    /* A forecast has exact counts of the heaviest keys, instead of rows to sample. */
    bool forecasting;
    const sj_counted_key *counted;
    size_t counted_count;
} sj_planning;

/* Changes `route`, which comes as sj_route_hashed makes it. */
typedef void sj_planner(const sj_planning *planning, sj_route *route);

typedef struct {
    const char *name;
    sj_planner *plan; /* NULL for "shared", which has no exchange */
} sj_strategy;

/* The first sj_exchange_count strategies exchange rows. The shared one follows them, and is last.
 */
extern const sj_strategy sj_strategies[];
extern const size_t sj_exchange_count;

/* The strategy's route. Choosing its radix partitions is left to the caller. */
sj_route sj_strategy_route(const sj_strategy *strategy, const sj_planning *planning, sj_side build);

/* ---- Finding popular keys (popular.c) ---- */

typedef struct {
    sj_popular_key *keys;
    size_t count;
} sj_popular_list;

/* Where a key starts to matter, as a fraction of one worker's even share of its side. */
#define SJ_WORTH_SPREADING 0.25

/* Adds to `list` the keys that hold at least `share` of a side's rows. NULL is never among them.
 * Each is given all of the workers. */
void sj_find_popular(const sj_planning *planning, sj_side side, double share,
                     sj_popular_list *list);

/* The keys of both sides that reach SJ_WORTH_SPREADING. */
sj_popular_list sj_find_worth_spreading(const sj_planning *planning);

/* Makes room for `more` keys at list->keys + list->count; false if the join has failed. */
bool sj_popular_reserve(sj_popular_list *list, size_t more, sj_arena *arena);

/* ---- Learning from all the workers (sampling.c) ----
 *
 * Over a network, every rank must make the same calls. */

typedef struct {
    /* In the workers' order. Over a network, a row's number is just its position in the batch. */
    sj_sample all;
    size_t *starts;  /* where each worker's rows begin in the batch, and then its count */
    double *sampled; /* by worker: about how many rows were sampled, with or without a key */
} sj_side_sample;

/* Samples about `wanted` rows. False if the join has failed. */
bool sj_sample_side(const sj_planning *planning, sj_side side, size_t wanted,
                    sj_side_sample *sample);

/* Adds what the other ranks were told: the popular keys, and on which sides NULL is popular. */
void sj_merge_statistics(const sj_planning *planning, sj_popular_list *list, bool nulls[2]);
