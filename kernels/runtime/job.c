#include "runtime/job.h"

#include "base/clock.h"

void sj_job_tick_if_due(sj_job *job) {
    if (!job->on_tick || sj_failed(&job->outcome) || sj_now() < job->next_tick)
        return;
    job->next_tick = sj_now() + SJ_TICK_SECONDS / 2;
    if (!job->on_tick(job->state))
        sj_fail(&job->outcome, SJ_CANCELLED, "cancelled by on_tick");
}

void sj_job_drive(sj_job *job, sj_task *driver, void *argument) {
    job->began = sj_now();
    job->next_tick = job->began + SJ_TICK_SECONDS / 2;
    if (!job->pool) {
        driver(argument, 0);
        return;
    }
    sj_pool_start_driver(job->pool, job->threads, driver, argument);
    while (!sj_pool_await_driver(job->pool))
        sj_job_tick_if_due(job);
}

bool sj_job_step(sj_job *job, sj_task *task, void *argument) {
    if (sj_failed(&job->outcome))
        return false;
    atomic_store(&job->next_item, 0);
    const double began = sj_now();
    if (job->pool)
        sj_pool_step(job->pool, job->threads, task, argument);
    else
        task(argument, 0);
    job->parallel_seconds += sj_now() - began;
    return !sj_failed(&job->outcome);
}

bool sj_job_take(sj_job *job, size_t count, size_t *item) {
    *item = atomic_fetch_add_explicit(&job->next_item, 1, memory_order_relaxed);
    return *item < count && sj_job_alive(job);
}
