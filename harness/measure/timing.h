/* Timing cases with Google Benchmark, and reading the samples back from its report. */
#pragma once

#include <jansson.h>

#include "measure/gbench.h"

typedef struct {
    json_t *entries; /* Google Benchmark's: one for each repetition, then the aggregates */
    double median, least, most; /* seconds */
} timing;

/* How many iterations of `seconds` each make a repetition long enough to time. */
unsigned iterations_for(double seconds);

/* Times the cases, and fills in a timing for each. Returns Google Benchmark's description of the
 * machine; the caller owns it and each timing's entries. If the run is interrupted, returns NULL
 * and fills in nothing. */
json_t *time_cases(const gbench_case *cases, size_t count, unsigned repetitions, bool lockstep,
                   timing *timings);

/* Leaves the values sorted. */
double median_of(double *values, size_t count);
