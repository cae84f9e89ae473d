/* Ranks that are threads of the test, on a network in memory. They need no MPI, so the joins across
 * ranks are also tested under the sanitizers and under emulation. */
#pragma once

#include "skewjoin/network.h"

enum { MOST_THREAD_RANKS = 5 };

/* Runs `task` on each rank. Aborts if a message is left unread. */
void run_on_thread_ranks(unsigned ranks, void (*task)(void *state, const sj_network *network),
                         void *state);
