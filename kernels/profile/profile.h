/* The profile of a join: what is skewed about it, and what each strategy would make of that. */
#pragma once

#include "exchange/exchange.h"

typedef struct {
    const sj_options *options;
    const uint64_t *const *counts; /* by side: NULL, or how many rows each row stands for */
    bool joined;                   /* the team has just run the join */
    const sj_exchange *exchange;   /* of that join, if it had one */
} sj_profile_request;

/* The profile is in `kept`. NULL if the job has failed. */
const sj_profile *sj_make_profile(sj_team *team, const sj_spec *spec,
                                  const sj_profile_request *request, sj_arena *kept);
