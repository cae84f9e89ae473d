/* The shared join with one table, which all threads probe with morsels of the probe side. */
#include "drivers/shared.h"

typedef struct {
    const sj_shared *shared;
    sj_table table;
    sj_probe_session session;
} hash_join;

static void clear_marks_task(void *argument, unsigned index) {
    const hash_join *self = argument;
    sj_team *team = self->shared->team;
    sj_thread *thread = sj_team_enter(team, index, self->shared->spec->codec);
    for (size_t segment = 0; sj_job_take(&team->job, self->shared->partitions, &segment);)
        sj_probe_session_clear(&self->session, segment);
    sj_team_book(team, thread, index, SJ_PHASE_BUILD);
}

static void probe_task(void *argument, unsigned index) {
    const hash_join *self = argument;
    sj_team *team = self->shared->team;
    sj_thread *thread = sj_team_enter(team, index, self->shared->spec->codec);
    sj_range morsel = {0, 0};
    for (sj_scanned scanned; sj_shared_scan_probe(self->shared, thread, &morsel, &scanned);) {
        sj_probe_scanned(thread->cursor, &self->session, &scanned, thread->encoder);
        sj_output_drain(&thread->output, thread->cursor);
    }
    sj_output_flush(&thread->output);
    sj_team_book(team, thread, index, SJ_PHASE_PROBE);
}

static void finish_task(void *argument, unsigned index) {
    const hash_join *self = argument;
    sj_team *team = self->shared->team;
    sj_thread *thread = sj_team_enter(team, index, self->shared->spec->codec);
    for (size_t segment = 0; sj_job_take(&team->job, self->shared->partitions, &segment);) {
        sj_probe_finish(thread->cursor, &self->session, segment);
        sj_output_drain(&thread->output, thread->cursor);
    }
    sj_output_flush(&thread->output);
    sj_team_book(team, thread, index, SJ_PHASE_FINISH);
}

void sj_shared_hash_join(const sj_shared *shared) {
    sj_job *job = &shared->team->job;
    const size_t probe_rows = shared->spec->codec->sources[shared->probe].rows;
    hash_join self = {.shared = shared};
    sj_arena arena;
    /* On no particular NUMA node: the threads that fill the segments spread the pages among theirs.
     */
    sj_arena_init(&arena, job->budget, -1, probe_rows);
    if (sj_shared_build_table(shared, &self.table, shared->filtered ? 0 : probe_rows, &arena) &&
        sj_probe_session_init(&self.session, &self.table, shared->spec, job->threads, false,
                              &arena)) {
        if (self.session.marks.bytes)
            sj_job_step(job, clear_marks_task, &self);
        sj_job_step(job, probe_task, &self);
        if (self.session.marks.bytes)
            sj_job_step(job, finish_task, &self);
    }
    sj_arena_release(&arena);
}
