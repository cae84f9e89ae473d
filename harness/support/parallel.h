/* Untimed work on all cores: generating data and checking results. */
#pragma once

#include "base/base.h"

typedef void range_task(void *argument, size_t begin, size_t end);

/* Covers 0 to count - 1 with ranges that start at multiples of `grain`, and waits for them. */
void parallel_for(size_t count, size_t grain, range_task *task, void *argument);
