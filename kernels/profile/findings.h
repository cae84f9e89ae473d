/* Findings: naming the causes of a join's skew. */
#pragma once

#include "profile/forecast.h"

/* For sj_profile.findings, from the rest of the profile. */
unsigned sj_find_causes(const sj_profile *profile, const sj_counted_join *join, unsigned dop);
