/* The harness's own parallel loop, independent of the library's thread pool. It generates data,
 * checks results and measures the machine. */
#pragma once

#include "base/base.h"

typedef void range_task(void *argument, size_t begin, size_t end);

/* Covers 0 to count - 1 with ranges that start at multiples of `grain`, runs them on all allowed
 * CPUs, and waits until all are done. */
void parallel_for(size_t count, size_t grain, range_task *task, void *argument);
