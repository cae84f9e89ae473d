/* One running join as the stages see it: its threads, its memory, and whether to go on. */
#pragma once

#include "base/memory.h"
#include "runtime/pool.h"

typedef struct {
    sj_outcome outcome;
    sj_budget *budget;
    sj_pool *pool; /* NULL: the join runs on the calling thread alone */
    unsigned threads;
    bool (*on_tick)(void *state);
    void *state;
    double began, next_tick;
    double parallel_seconds;
    unsigned checks;
    _Alignas(SJ_LINE) atomic_size_t next_ticket;
} sj_job;

/* Runs `driver` to its end. Only a driver may call sj_job_step. */
void sj_job_drive(sj_job *job, sj_task *driver, void *argument);

/* Runs `task` once on every thread. Returns false if the join has failed, before or during it. */
bool sj_job_step(sj_job *job, sj_task *task, void *argument);

/* Deals out 0 to count - 1 among the threads of the current step. */
bool sj_job_take(sj_job *job, size_t count, size_t *ticket);

void sj_job_tick_if_due(sj_job *job);

/* To be asked once a batch. Without a pool, this is also where the caller's on_tick runs. */
SJ_INLINE bool sj_job_alive(sj_job *job) {
    if (!job->pool && ++job->checks % 64 == 0)
        sj_job_tick_if_due(job);
    return !sj_failed(&job->outcome);
}
