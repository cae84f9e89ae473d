/* What a trial's runs add up to. */
#pragma once

#include "measure/trial.h"

typedef struct {
    const join_history *worst; /* by overload */
    uint64_t replicated_rows, comparisons;
    size_t exchanges;
    double work_seconds;     /* of all workers together */
    double modelled_seconds; /* with a core for each worker; NaN where there is no model */
} figures;

figures figures_of(const trial *measured);

/* A worker's time in the phases `first` to `last`: the median over the repetitions. */
double worker_seconds(const trial *self, const join_history *join, size_t worker, sj_phase first,
                      sj_phase last);

/* An exchange is one side's rows moving between workers. */
size_t count_exchanges(const sj_stats *joins, size_t count);
