/* Keeping the ranks on the same case. Google Benchmark runs on the leader alone, and in a random
 * order, so the leader names each case to the others before it runs it. */
#pragma once

#include "measure/gbench.h"

/* Cases for the leader to time in place of these. They last until `dismiss_followers`. */
gbench_case *lead_cases(const gbench_case *cases, size_t count);
void dismiss_followers(gbench_case *led);

/* For the other ranks: runs and checks each case that the leader names, until it dismisses them. */
void follow_cases(const gbench_case *cases);
