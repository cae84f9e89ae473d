/* What the machine and the process's cgroups allow. sj_available_memory is defined here too. */
#pragma once

#include "base/base.h"

size_t sj_total_memory(void);

/* The CPU time allowed, in whole CPUs; SIZE_MAX without a quota. */
size_t sj_cpu_quota(void);
