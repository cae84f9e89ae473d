/* A cell's joins across ranks. Each table's columns are its keys, its rows' labels and its payload.
 * The result has the labels and the payload of each, as a chain's has in one process. */
#pragma once

#include "workloads/workload.h"

/* Runs the joins. NULL if they fail, which they then do on every rank. */
sj_result *across_ranks_join(sj_context *context, const workload *data, const cell *shape,
                             const sj_options *options, sj_error *error);

/* Fills in the statistics of all the ranks, and readies this rank's rows for checking. */
void across_ranks_complete(sj_result *result);

void across_ranks_release(sj_result *result);
