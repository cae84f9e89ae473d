/* A finished join's statistics and pairs. Exported Arrow arrays share it by reference. */
#pragma once

#include "exec/execution.h"

/* Takes over the threads' output. NULL if the join fails at that. */
sj_result *sj_result_create(sj_execution *execution);

/* Shares the joins' results, and takes over the arena that holds `rows`. */
sj_result *sj_result_for_chain(sj_result *const *joins, size_t count, sj_input rows,
                               sj_arena *kept);

sj_result *sj_result_share(sj_result *result);
