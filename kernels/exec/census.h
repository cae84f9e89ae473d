/* Counting every key's rows on both sides, without making any pairs.
 *
 * Keys are told apart by their codes alone. Two hashed keys share one with a chance of 2^-64. */
#pragma once

#include "exchange/forecast.h"
#include "exec/execution.h"

typedef struct {
    uint64_t rows[2], null_rows[2], distinct[2];
    sj_uint128 output, pairs;
    sj_weight *by_worker, *by_home;
    sj_heavy_key *heavy; /* the heaviest first */
    size_t heavy_count;
} sj_key_counts;

/* Its arrays are in the execution's arena. */
bool sj_count_keys(sj_execution *execution, const sj_codec *keys, sj_key_counts *counts);
