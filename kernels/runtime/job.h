/* A job: the threads, memory budget and status of one running join. Its driver runs the serial
 * code, and calls sj_job_step for each parallel step. */
#pragma once

#include "runtime/pool.h"

typedef struct {
    sj_outcome outcome;
    sj_budget *budget;
    sj_pool *pool; /* NULL: the join runs on the calling thread alone */
    unsigned threads;
    bool (*on_tick)(void *state);
    void *state;             /* on_tick's argument */
    double began, next_tick; /* times from sj_now */
    double parallel_seconds; /* spent in sj_job_step */
    unsigned checks;         /* calls of sj_job_alive, counted only without a pool */
    _Alignas(SJ_LINE) atomic_size_t next_item; /* the next number that sj_job_take gives out */
} sj_job;

/* Runs `driver` to its end. Only a driver may call sj_job_step. */
void sj_job_drive(sj_job *job, sj_task *driver, void *argument);

/* Runs `task` once on every thread. Returns false if the join has failed, before or during it. */
bool sj_job_step(sj_job *job, sj_task *task, void *argument);

/* Gives the calling thread the next of the numbers 0 to count - 1, which the threads of a step
 * share. False when none is left or the join has failed. */
bool sj_job_take(sj_job *job, size_t count, size_t *item);

/* Calls on_tick if it is due, and cancels the join if on_tick returns false. */
void sj_job_tick_if_due(sj_job *job);

/* False once the join has failed; call it once a batch. Without a pool, this is also where the
 * caller's on_tick runs. */
SJ_INLINE bool sj_job_alive(sj_job *job) {
    if (!job->pool && ++job->checks % 64 == 0)
        sj_job_tick_if_due(job);
    return !sj_failed(&job->outcome);
}
