/* A finished join's statistics and pairs. Exported Arrow arrays share it by reference. */
#pragma once

#include "api/call.h"

/* Takes over the call's output and its `kept` arena. NULL if its job has failed, before or now. */
sj_result *sj_result_create(sj_call *call);

/* Shares the joins' results, and takes over the arena that holds `rows`. */
sj_result *sj_result_for_chain(sj_result *const *joins, size_t count, sj_input rows,
                               sj_arena *kept);

/* Adds a reference, which sj_result_release gives up. */
sj_result *sj_result_share(sj_result *result);

/* Makes the memory that holds the result's rows the caller's to return. */
sj_slab *sj_result_take_slabs(sj_result *result);

/* From the input and output rows, and the workers' loads. */
double sj_overload_of(const sj_stats *stats);
