/* What a trial's runs add up to. */
#pragma once

#include "trial.h"

typedef struct {
    const join_history *worst; /* by overload */
    uint64_t replicated_rows, comparisons;
    size_t exchanges;
    double work_seconds;     /* of all workers together */
    double modelled_seconds; /* with a core for each worker; NaN where there is no model */
} figures;

figures figures_of(const trial *measured);

/* Adds the axes and the figures to the cell's entries. */
void figures_record(const trial *measured, const timing *timed);
