/* The figures that a trial yields: counted totals, and the modelled time. */
#pragma once

#include "measure/trial.h"

/* Consecutive phases that a worker runs without waiting for the other workers. */
typedef struct {
    sj_phase first, last;
} model_task;

/* The time model: a join takes its serial time, plus the slowest worker's time in each of these
 * tasks. The first, the exchange, takes at least as long as the busiest link does. Returns NULL
 * past the last task. Result files list the tasks, for the report to read. */
const model_task *model_task_at(size_t index);

typedef struct {
    const join_history *worst; /* the join with the highest overload */
    uint64_t replicated_rows, exchanged_bytes, comparisons;
    size_t exchanges;
    double work_seconds;     /* of all workers together */
    double modelled_seconds; /* with a core for each worker; NaN where there is no model */
    uint64_t
        link_bytes; /* through the busiest link in its busier direction, summed over the joins */
    double link_seconds; /* for those bytes at the rate of --link; NaN without one */
} figures;

figures figures_of(const trial *measured);

/* A worker's time in the phases `first` to `last`: the median over the repetitions. */
double worker_seconds(const trial *self, const join_history *join, size_t worker, sj_phase first,
                      sj_phase last);

/* Each side of a join whose rows move between workers counts as one exchange. */
size_t count_exchanges(const sj_stats *joins, size_t count);
