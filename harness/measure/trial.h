/* A trial is one cell being measured: it runs the join, verifies each result, and keeps the
 * statistics. */
#pragma once

#include "measure/timing.h"
#include "workloads/workload.h"

/* The statistics of one of a cell's joins, from the last run of each repetition. */
typedef struct {
    sj_stats stats;           /* of the last run */
    sj_worker_stats *workers; /* [repetition * dop + worker] */
    double *serial_seconds;   /* [repetition] */
} join_history;

typedef struct {
    const cell *shape;
    const workload *data;
    sj_context *context;
    char name[LONGEST_NAME];

    sj_result *pending; /* the last run's result, until it is checked */
    sj_error error;     /* why the cell is not verified; empty if it is */
    digest found;
    size_t peak_bytes;

    unsigned iterations; /* runs in each repetition; 0 while warming up */
    unsigned runs;       /* timed so far */
    unsigned kept;       /* repetitions whose statistics are in `joins` */
    unsigned repetitions;
    size_t join_count;
    join_history joins[MOST_JOINS];
} trial;

/* Runs the cell once to warm up, and returns the case for Google Benchmark to time. */
gbench_case trial_start(trial *self, const cell *shape, const workload *data, sj_context *context,
                        unsigned repetitions);

SJ_INLINE bool trial_verified(const trial *self) {
    return !self->error.message[0];
}

/* Runs the cell once more, untimed and with profiling. Returns the statistics of its joins, which
 * last until trial_release; or NULL if the run failed or was interrupted. */
const sj_stats *trial_profile(trial *self);

void trial_release(trial *self);
