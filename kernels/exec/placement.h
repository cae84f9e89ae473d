/* How a join's output lies among the workers, and how one join of a chain tells the next. */
#pragma once

#include "exchange/schedule.h"
#include "keys/codec.h"

/* Each row is with a worker of the home that these keys hash to. */
typedef struct {
    sj_arena *arena;
    size_t key_count;
    struct {
        sj_form form;
        unsigned bits;
        bool null_is_value;
    } fields[SJ_MAX_KEYS];
    uint32_t homes;
    sj_schedule schedule; /* zeroed if the homes are the workers */
} sj_placement;

void sj_placement_remember(sj_placement *placement, const sj_codec *keys, uint32_t homes,
                           const sj_schedule *schedule, unsigned dop);

/* Whether `keys` would give the left rows the codes that placed them. factors[] are those that
 * their columns had then. */
bool sj_placement_holds(const sj_placement *placement, const sj_codec *keys,
                        const sj_int128 *factors);

typedef struct {
    const size_t *starts; /* each worker's first left row; NULL in the first join */
    sj_placement *placement;
    /* Which of this join's keys the placement's are; NULL if it lacks one of them. */
    const size_t *columns;
    sj_int128 factors[SJ_MAX_KEYS];

    /* From the join. */
    bool stayed;    /* the placement is as it was */
    bool placed[2]; /* the output is placed by this side's keys */
    sj_int128 used_factors[2][SJ_MAX_KEYS];
} sj_link;
