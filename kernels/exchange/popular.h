/* Finding popular keys from a sample. */
#pragma once

#include "exchange/route.h"

typedef struct {
    sj_popular_key *keys; /* `ways` is left to the strategy */
    size_t count;
} sj_popular_list;

/* Adds to `list` the keys that hold at least `share` of a side's rows. NULL is never one. */
void sj_find_popular(const sj_keys *keys, sj_side side, double share, sj_popular_list *list,
                     sj_arena *arena);
