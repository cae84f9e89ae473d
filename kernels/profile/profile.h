/* The profile of a join: what is skewed about it, and what each strategy would make of that. */
#pragma once

#include "exchange/exchange.h"

/* Profiles the join that the team has just run, unless its mode is SJ_PROFILE_ONLY. `exchange` is
 * that join's, or NULL. counts[side] is NULL, or how many rows each of the side's rows stands for.
 * The profile is in `kept`. NULL if the job has failed. */
const sj_profile *sj_make_profile(sj_team *team, const sj_spec *spec,
                                  const uint64_t *const counts[2], const sj_exchange *exchange,
                                  sj_arena *kept);
