/* The census: counting every key's rows on both sides, without making any pairs.
 *
 * Keys are told apart by their codes alone. Two hashed keys share a code with a chance of 2^-64. */
#pragma once

#include "exchange/strategy.h"
#include "profile/profile.h"

typedef struct {
    uint64_t rows[2], null_rows[2], distinct[2];
    sj_uint128 output; /* the join's rows, apart from those with a NULL key */
    sj_uint128 pairs;  /* the rows of an inner join */
    /* The rows of all keys but NULL, hashed to `dop` workers and to sj_schedule_partitions. */
    sj_weight *by_worker, *by_virtual_partition;
    /* All that any strategy may call popular, and a few more; the heaviest first. */
    sj_counted_key *keys;
    size_t key_count;
} sj_census;

SJ_INLINE sj_weight sj_weight_of(const sj_key_summary *key) {
    return (sj_weight){{(double)key->rows[SJ_LEFT], (double)key->rows[SJ_RIGHT]}, key->output_rows};
}

/* Counts the keys of spec->codec, with `counts` as for sj_make_profile. The arrays are in the
 * team's arena. False if the job has failed. */
bool sj_take_census(sj_team *team, const sj_spec *spec, const uint64_t *const counts[2],
                    sj_census *census);
