/* Finding popular keys: from a sample of the rows or, in a forecast, from their exact counts. */
#pragma once

#include "exchange/strategy.h"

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
