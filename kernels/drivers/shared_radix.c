/* The shared join with a table for each partition.
 *
 * A thread takes a partition and becomes its owner: it builds the table, and probes it.
 * Partitioning cannot split a popular key, so a thread that finds no partition left helps the
 * owners, by taking batches of their probe rows. An owner waits only for helpers that are in the
 * middle of a batch, and a helper waits for nobody, so they cannot deadlock. */
#include <sched.h>

#include "drivers/shared.h"

/* The partition that one thread owns. */
typedef struct {
    _Alignas(SJ_LINE) atomic_bool locked; /* guards local.probe_rows */
    atomic_bool open;                     /* the table is built, and probe rows may be left */
    atomic_uint probing;                  /* threads that are in the middle of its batches */
    sj_local local;
} owned_partition;

typedef struct {
    const sj_shared *shared;
    sj_partitioner *probe_rows; /* by thread */
    owned_partition *owned;     /* by thread */
    atomic_uint owners;         /* threads that may still take or own a partition */
} radix_join;

static void partition_probe_side(void *argument, sj_thread *thread, size_t index) {
    const radix_join *self = argument;
    const sj_shared *shared = self->shared;
    const sj_side side = shared->probe;
    sj_partitioner *to = &self->probe_rows[index];
    if (!sj_team_open_partitioner(shared->team, thread, to, shared->spec->codec, side,
                                  shared->partitions))
        return;
    sj_range morsel = {0, 0};
    for (sj_scanned scanned; sj_shared_scan_probe(shared, thread, &morsel, &scanned);) {
        sj_output_add_alone(&thread->output, side, scanned.unmatched, scanned.unmatched_count);
        sj_partitioner_split(to, scanned.batch);
    }
    sj_partitioner_finish(to);
}

/* Probes a few of a partition's batches; false if it has none to give. Taking the lock waits for
 * the thread's streaming stores, so several batches are taken at once, unless one can make many
 * pairs. */
static bool probe_some(owned_partition *partition, sj_thread *thread, sj_job *job) {
    enum { MOST_BATCHES = 16 };
    sj_local *local = &partition->local;
    if (!partition->open)
        return false;
    while (atomic_exchange_explicit(&partition->locked, true, memory_order_acquire))
        sched_yield();
    sj_batch batches[MOST_BATCHES];
    size_t taken = 0;
    if (partition->open) {
        const size_t most = !sj_job_alive(job) ? 0 : local->table.runs ? 1 : MOST_BATCHES;
        while (taken < most && sj_partition_read(&local->probe_rows, &batches[taken]))
            taken++;
        if (taken)
            atomic_fetch_add(&partition->probing, 1);
        else
            partition->open = false;
    }
    atomic_store_explicit(&partition->locked, false, memory_order_release);
    for (size_t i = 0; i < taken; i++) {
        sj_probe_batch(thread->cursor, &local->session, batches[i]);
        sj_output_drain(&thread->output, thread->cursor);
    }
    if (taken)
        atomic_fetch_sub(&partition->probing, 1);
    return taken;
}

static void join_partition(radix_join *self, sj_thread *thread, size_t partition) {
    const sj_shared *shared = self->shared;
    sj_team *team = shared->team;
    owned_partition *mine = &self->owned[thread->index];
    if (!sj_local_build(&mine->local, shared->spec, sj_shared_local_input(shared, partition),
                        thread))
        return;
    sj_team_book(team, thread, thread->index, SJ_PHASE_BUILD);

    sj_local_start(&mine->local, sj_team_partition(team, self->probe_rows, partition), thread);
    mine->open = true;
    while (probe_some(mine, thread, &team->job))
        continue;
    while (mine->probing)
        sched_yield();
    sj_probe_finish(thread->cursor, &mine->local.session, 0);
    sj_output_drain(&thread->output, thread->cursor);
    sj_team_book(team, thread, thread->index, SJ_PHASE_PROBE);
}

static void join_and_help(void *argument, sj_thread *thread, size_t index) {
    radix_join *self = argument;
    sj_job *job = &self->shared->team->job;
    for (size_t partition = 0; sj_job_take(job, self->shared->partitions, &partition);)
        join_partition(self, thread, partition);

    atomic_fetch_sub(&self->owners, 1);
    while (self->owners) {
        for (unsigned step = 1; step < job->threads; step++)
            while (probe_some(&self->owned[(index + step) % job->threads], thread, job))
                continue;
        sched_yield();
    }
}

void sj_shared_radix_join(const sj_shared *shared) {
    sj_team *team = shared->team;
    radix_join self = {shared, sj_team_partitioners(team), .owners = team->job.threads};
    self.owned = sj_arena_zeroed(&team->arena, team->job.threads * sizeof *self.owned);
    sj_team_run(team, SJ_PHASE_PARTITION, SJ_EACH_THREAD, 0, partition_probe_side, &self);
    sj_team_run(team, SJ_PHASE_PROBE, SJ_EACH_THREAD, 0, join_and_help, &self);
}
