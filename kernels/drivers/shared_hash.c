/* The shared join with one table, which all threads probe with morsels of the probe side. */
#include "drivers/shared.h"

typedef struct {
    const sj_shared *shared;
    sj_table table;
    sj_probe_session session;
} hash_join;

static void clear_marks(void *argument, sj_thread *thread, size_t segment) {
    (void)thread;
    sj_probe_session_clear(&((hash_join *)argument)->session, segment);
}

static void probe_morsels(void *argument, sj_thread *thread, size_t index) {
    (void)index;
    const hash_join *self = argument;
    sj_range morsel = {0, 0};
    for (sj_scanned scanned; sj_shared_scan_probe(self->shared, thread, &morsel, &scanned);) {
        sj_probe_scanned(thread->cursor, &self->session, &scanned, thread->encoder);
        sj_output_drain(&thread->output, thread->cursor);
    }
}

static void finish_segment(void *argument, sj_thread *thread, size_t segment) {
    sj_probe_finish(thread->cursor, &((hash_join *)argument)->session, segment);
    sj_output_drain(&thread->output, thread->cursor);
}

void sj_shared_hash_join(const sj_shared *shared) {
    sj_team *team = shared->team;
    const size_t probe_rows = shared->spec->codec->sources[shared->probe].rows;
    const size_t segments = shared->partitions;
    hash_join self = {.shared = shared};
    sj_arena arena;
    /* On no particular NUMA node: the threads that fill the segments spread the pages among theirs.
     */
    sj_arena_init(&arena, &team->budget, -1, probe_rows);
    if (sj_shared_build_table(shared, &self.table, shared->filtered ? 0 : probe_rows, &arena))
        sj_probe_session_init(&self.session, &self.table, shared->spec, team->job.threads, false,
                              &arena);
    if (self.session.marks.bytes)
        sj_team_run(team, SJ_PHASE_BUILD, SJ_ANY_THREAD, segments, clear_marks, &self);
    if (sj_shared_wants_partners(shared, self.table.estimate.repeats))
        sj_shared_find_partners(shared, &self.session);
    else
        sj_team_run(team, SJ_PHASE_PROBE, SJ_EACH_THREAD, 0, probe_morsels, &self);
    if (self.session.marks.bytes)
        sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD, segments, finish_segment, &self);
    sj_arena_release(&arena);
}
