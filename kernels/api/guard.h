/* The guard: refusing an output that cannot fit in memory, long before it has filled the memory.
 *
 * The sink notices that its output has grown large, and asks for a count. The thread that made the
 * call then counts the whole join, on its next tick, while the pool's threads go on collecting. */
#pragma once

#include <stdbool.h>

/* A job's on_tick, whose state is its sj_call. It counts if the sink has asked, and passes the tick
 * on to the caller's own on_tick. */
bool sj_guard_tick(void *state);
