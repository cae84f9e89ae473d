/* One cell being measured: its runs, their verification, and the figures drawn from them. */
#pragma once

#include "record.h"
#include "workload.h"

typedef struct {
    const cell *shape;
    const workload *data;
    sj_context *context;
    char name[LONGEST_NAME];

    sj_result *pending; /* the last run's, until it is checked */
    sj_error error;     /* why the cell is not verified; empty if it is */
    digest found;
    sj_stats stats; /* of the last run; its `workers` are those below */
    size_t peak_bytes;

    /* One run of each repetition is kept for the model. */
    unsigned iterations, runs, kept, room;
    sj_worker_stats *workers; /* [kept run * dop + worker] */
    double *serial_seconds;
} trial;

/* Warms up, and returns what to time. */
gbench_case trial_start(trial *self, const cell *shape, const workload *data, sj_context *context,
                        unsigned repetitions);

SJ_INLINE bool trial_verified(const trial *self) {
    return !self->error.message[0];
}

/* The time that it would take with a core for each worker; NaN where there is no model. */
double trial_modelled_seconds(const trial *self);

void trial_describe(const trial *self, const timing *timed);
void trial_release(trial *self);
