#include "join/team.h"

#include "base/clock.h"

void sj_team_init(sj_team *team, unsigned workers) {
    const sj_pool *pool = team->job.pool;
    const unsigned threads = team->job.threads;
    const size_t rows = team->sink.input_rows / threads;
    sj_arena_init(&team->arena, &team->budget, -1, 0);
    team->workers = sj_arena_zeroed(&team->arena, workers * sizeof *team->workers);
    team->threads = sj_arena_zeroed(&team->arena, threads * sizeof *team->threads);
    if (!team->threads)
        return;
    for (unsigned t = 0; t < threads; t++) {
        sj_thread *thread = &team->threads[t];
        const int node = pool && pool->pinned ? sj_topology_place(pool->topology, t).node : -1;
        thread->index = t;
        sj_arena_init(&thread->arena, &team->budget, node,
                      sizeof(sj_encoder) + sizeof(sj_probe_cursor) + 4 * rows);
        sj_arena_init(&thread->scratch, &team->budget, node, rows);
        thread->output =
            (sj_output){.sink = &team->sink, .arena = &thread->arena, .thread = t, .worker = t};
    }
}

void sj_team_release_threads(sj_team *team) {
    if (!team->threads)
        return;
    for (sj_thread *thread = team->threads; thread < team->threads + team->job.threads; thread++) {
        sj_budget_return(&team->budget, thread->output.slabs);
        sj_arena_release(&thread->arena);
        sj_arena_release(&thread->scratch);
    }
    team->threads = NULL;
}

void sj_team_end_planning(sj_team *team) {
    team->workers[0].seconds[SJ_PHASE_PLAN] = sj_now() - team->job.began;
    team->job.parallel_seconds = 0;
}

sj_thread *sj_team_enter(sj_team *team, unsigned thread, const sj_codec *codec) {
    sj_thread *self = &team->threads[thread];
    if (!self->encoder) { /* allocated by the thread itself, so that it touches the pages first */
        self->encoder = sj_arena_allocate(&self->arena, sizeof *self->encoder);
        self->cursor = sj_arena_allocate(&self->arena, sizeof *self->cursor);
    }
    if (!self->encoder || !self->cursor)
        return NULL;
    sj_probe_cursor_init(self->cursor, codec, thread);
    self->booked_time = sj_now();
    return self;
}

void sj_team_book(sj_team *team, sj_thread *thread, size_t worker, sj_phase phase) {
    sj_worker_stats *stats = &team->workers[worker];
    const double now = sj_now();
    if (stats->seconds[phase] == 0)
        stats->started[phase] = thread->booked_time - team->job.began;
    stats->seconds[phase] += now - thread->booked_time;
    stats->rows_out += thread->output.rows - thread->booked_rows;
    stats->comparisons += thread->cursor->comparisons;
    if (phase != SJ_PHASE_FINISH)
        stats->thread = thread->index;
    thread->booked_time = now;
    thread->booked_rows = thread->output.rows;
    thread->cursor->comparisons = 0;
}

sj_partitioner *sj_team_partitioners(sj_team *team) {
    return sj_arena_zeroed(&team->arena, team->job.threads * sizeof(sj_partitioner));
}

sj_partitioner *sj_team_open_partitioner(const sj_team *team, sj_thread *thread,
                                         sj_partitioner *partitioners, const sj_codec *codec,
                                         sj_side side, size_t destinations) {
    if (!thread)
        return NULL;
    const size_t rows = codec->sources[side].rows;
    const bool streaming = sj_tune_streaming(team->caches, rows * sj_encoded_row_bytes(codec));
    sj_partitioner *own = &partitioners[thread->index];
    sj_arena_reset(&thread->scratch);
    return sj_partitioner_init(own, codec->simd, codec->width, destinations,
                               rows / team->job.threads, streaming, &thread->arena,
                               &thread->scratch)
               ? own
               : NULL;
}

bool sj_thread_build(sj_thread *thread, sj_local *local, const sj_spec *spec,
                     sj_local_input input) {
    input.expect_repeats = thread->saw_repeats;
    if (!sj_local_build(local, spec, input, &thread->cursor->comparisons, &thread->scratch))
        return false;
    thread->saw_repeats = local->table.key_counts[0] < sj_partition_rows(input.rows);
    return true;
}
