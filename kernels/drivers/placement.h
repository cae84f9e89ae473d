/* Placement: how the output of an exchanged join lies among the workers. A chain passes it from one
 * join to the next, which can then leave its left rows where they are. */
#pragma once

#include "exchange/schedule.h"
#include "keys/codec.h"

/* Each row is with a worker of the virtual partition that some of its keys hash to. */
typedef struct {
    size_t key_count; /* 0: nothing is known */
    struct {
        sj_form form;
        unsigned bits;
        bool null_is_value;
    } fields[SJ_MAX_KEYS]; /* how those keys were encoded */
    uint32_t virtual_partitions;
    sj_schedule schedule; /* none, if the virtual partitions are the workers */
} sj_placement;

/* What a chain tells a join about its left side. */
typedef struct {
    const size_t *shards; /* where each worker's rows begin; NULL in the first join */
    sj_placement placement;
    bool has_keys;                  /* the placement's keys are all among the join's */
    size_t keys[SJ_MAX_KEYS];       /* which of the join's keys each of them is */
    sj_int128 factors[SJ_MAX_KEYS]; /* and the sj_type.factor by which it was hashed */
} sj_left_placement;

/* What a join tells its chain about its output. */
typedef struct {
    bool stayed; /* the left rows did not move, so their placement still holds */
    sj_placement placement;
    bool placed[2];                    /* by side: the placement holds for that side's keys */
    sj_int128 factors[2][SJ_MAX_KEYS]; /* by side and key: its sj_type.factor */
} sj_output_placement;

/* The placement that hashing by `codec` gives. Copies the schedule, if there is one, into `arena`.
 */
sj_placement sj_placement_of(const sj_codec *codec, uint32_t virtual_partitions,
                             const sj_schedule *schedule, unsigned dop, sj_arena *arena);

/* Whether `codec`, planned for left->keys, gives the left rows the codes that placed them. */
bool sj_placement_holds(const sj_left_placement *left, const sj_codec *codec);
