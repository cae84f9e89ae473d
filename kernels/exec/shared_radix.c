/* The shared join with a table for each partition.
 *
 * A thread takes a partition, builds its table and probes it. No fan-out can split one key, so a
 * thread that finds no partition left helps the others, a batch of their probe rows at a time. An
 * owner waits only for helpers that are in the middle of a batch, and a helper for nobody. */
#include <sched.h>

#include "exec/shared.h"

typedef struct {
    _Alignas(SJ_LINE) atomic_bool locked; /* guards `rows` */
    atomic_bool open;
    atomic_uint probing;
    sj_partition_reader rows;
    sj_table table;
} station;

typedef struct {
    const sj_shared *shared;
    station *stations; /* by thread */
    atomic_uint owners;
} radix_join;

static void scatter_batch(void *argument, sj_thread *thread, sj_batch batch) {
    const sj_shared *shared = argument;
    sj_partitioner_split(&shared->execution->partitioners[shared->probe][thread->index], batch);
}

static void partition_probe_task(void *argument, unsigned index) {
    const sj_shared *shared = ((radix_join *)argument)->shared;
    sj_thread *thread = sj_clock_in(shared->execution, index);
    sj_partitioner *to = sj_open_partitioner(shared->execution, thread, &shared->execution->keys,
                                             shared->probe, shared->partitions);
    if (!to)
        return;
    sj_shared_scan_probe(shared, thread, scatter_batch, (void *)shared);
    sj_partitioner_finish(to);
    sj_account(shared->execution, thread, index, SJ_PHASE_PARTITION);
}

/* Probes a few batches at a station; false if it has none to give. Taking the lock drains the
 * streaming stores, so it is taken for each batch only where one can make many pairs. */
static bool probe_at(station *at, sj_thread *thread, sj_job *job) {
    enum { MOST_BATCHES = 16 };
    if (!atomic_load(&at->open))
        return false;
    while (atomic_exchange_explicit(&at->locked, true, memory_order_acquire))
        sched_yield();
    sj_batch batches[MOST_BATCHES];
    size_t taken = 0;
    if (atomic_load(&at->open)) {
        const size_t most = !sj_job_alive(job) ? 0 : at->table.runs ? 1 : MOST_BATCHES;
        while (taken < most && sj_partition_read(&at->rows, &batches[taken]))
            taken++;
        if (taken)
            atomic_fetch_add(&at->probing, 1);
        else
            atomic_store(&at->open, false);
    }
    atomic_store_explicit(&at->locked, false, memory_order_release);
    for (size_t i = 0; i < taken; i++)
        thread->comparisons += sj_probe(&at->table, batches[i], NULL, &thread->output);
    if (taken)
        atomic_fetch_sub(&at->probing, 1);
    return taken;
}

static void join_partition(radix_join *self, sj_thread *thread, size_t partition) {
    const sj_shared *shared = self->shared;
    sj_execution *execution = shared->execution;
    station *mine = &self->stations[thread->index];
    if (!sj_build_part(execution, thread, &mine->table, shared->build,
                       sj_partition_of(execution, shared->build, partition), shared->partition_bits,
                       shared->partitions))
        return;
    sj_account(execution, thread, thread->index, SJ_PHASE_BUILD);

    mine->rows =
        sj_read_for(&mine->table, thread, sj_partition_of(execution, shared->probe, partition));
    atomic_store(&mine->open, true);
    while (probe_at(mine, thread, &execution->job))
        continue;
    while (atomic_load(&mine->probing))
        sched_yield();
    sj_probe_finish(&mine->table, 0, NULL, &thread->output);
    sj_account(execution, thread, thread->index, SJ_PHASE_PROBE);
}

static void join_task(void *argument, unsigned index) {
    radix_join *self = argument;
    sj_execution *execution = self->shared->execution;
    sj_job *job = &execution->job;
    sj_thread *thread = sj_clock_in(execution, index);
    for (size_t partition = 0; sj_job_take(job, self->shared->partitions, &partition);)
        join_partition(self, thread, partition);

    atomic_fetch_sub(&self->owners, 1);
    while (atomic_load(&self->owners)) {
        for (unsigned step = 1; step < job->threads; step++)
            while (probe_at(&self->stations[(index + step) % job->threads], thread, job))
                continue;
        sched_yield();
    }
    sj_output_flush(&thread->output);
    sj_account(execution, thread, index, SJ_PHASE_PROBE);
}

void sj_shared_radix_join(const sj_shared *shared) {
    sj_job *job = &shared->execution->job;
    radix_join self = {shared,
                       sj_arena_zeroed(&shared->execution->arena, job->threads * sizeof(station)),
                       job->threads};
    sj_job_step(job, partition_probe_task, &self);
    sj_job_step(job, join_task, &self);
}
