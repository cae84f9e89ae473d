/* Finding popular keys. */
#pragma once

#include "exchange/strategy.h"

typedef struct {
    sj_popular_key *keys;
    size_t count;
} sj_popular_list;

/* Where a key starts to matter, as a fraction of one worker's even share of its side. */
#define SJ_WORTH_SPREADING 0.25

/* Adds to `list` the keys that hold at least `share` of a side's rows, judging by a sample. NULL is
 * never one. Their `ways` is the DOP. */
void sj_find_popular(const sj_planning *planning, sj_side side, double share,
                     sj_popular_list *list);

/* Those of both sides that are worth spreading. */
sj_popular_list sj_find_worth_spreading(const sj_planning *planning);

/* Room for `more` keys at list->keys + list->count; false if the join has failed. */
bool sj_popular_reserve(sj_popular_list *list, size_t more, sj_arena *arena);
