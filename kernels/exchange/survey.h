/* A survey: estimates, from a sample of both sides, of what the routes that adaptive weighs would
 * have to move and to join. It also chooses the popular keys. All amounts are rows. */
#pragma once

#include "exchange/strategy.h"

/* An amount over all the workers, and the most of it that lies with any one. */
typedef struct {
    double total, peak;
} sj_amount;

/* A row's work is the row itself and the output rows that it makes. */
typedef struct {
    sj_amount nulls; /* that the join emits */
    sj_amount keyed, keyed_work;
    sj_amount popular, popular_work; /* of the keys that are popular on this side */
    double partners;                 /* of the keys that are popular on the other */
    double most_of_a_key;            /* on this side, of a key that is popular there */
    sj_amount strays;                /* the other rows that hash to another worker than theirs */
} sj_side_survey;

typedef struct {
    sj_side_survey sides[2];
    sj_popular_list popular;
    double even_load;     /* of each worker, without any replicas */
    double ordinary_load; /* of the worker that gets the most, if the other keys are hashed */
    bool has_tail;        /* of ever rarer keys, more of which a larger sample would find */
    bool build_repeats;   /* the output may hide keys that are heavy in neither input */
} sj_survey;

/* Samples about `wanted` rows of each side, or fewer of a small one. False if the join has failed.
 */
bool sj_survey_make(sj_survey *survey, const sj_planning *planning, const sj_route *hashed,
                    size_t wanted);
