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
            (sj_output){.sink = &team->sink,
                        .arena = &thread->arena,
                        .thread = t,
                        .worker = t,
                        .payloads = {team->sink.payloads[SJ_LEFT], team->sink.payloads[SJ_RIGHT]}};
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

sj_thread *sj_team_enter(sj_team *team, unsigned thread) {
    sj_thread *self = &team->threads[thread];
    if (!self->encoder) { /* allocated by the thread itself, so that it touches the pages first */
        self->encoder = sj_arena_allocate(&self->arena, sizeof *self->encoder);
        self->cursor = sj_arena_allocate(&self->arena, sizeof *self->cursor);
    }
    if (!self->encoder || !self->cursor)
        return NULL;
    sj_probe_cursor_init(self->cursor, team->codec, thread);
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

typedef struct {
    sj_team *team;
    sj_phase phase;
    sj_dealing dealing;
    size_t items;
    sj_item_task *task;
    void *argument;
} step;

static void end_work(const step *self, sj_thread *thread) {
    sj_output_flush(&thread->output);
    if (self->phase != SJ_NO_PHASE)
        sj_team_book(self->team, thread, thread->output.worker, self->phase);
}

static void run_step(void *argument, unsigned index) {
    const step *self = argument;
    sj_thread *thread = sj_team_enter(self->team, index);
    if (!thread)
        return;
    if (self->dealing == SJ_EACH_THREAD)
        self->task(self->argument, thread, index);
    else
        for (size_t item = 0; sj_job_take(&self->team->job, self->items, &item);) {
            thread->output.worker = self->dealing == SJ_EACH_WORKER ? (unsigned)item : index;
            self->task(self->argument, thread, item);
            if (self->dealing == SJ_EACH_WORKER)
                end_work(self, thread);
        }
    if (self->dealing != SJ_EACH_WORKER)
        end_work(self, thread);
}

bool sj_team_run(sj_team *team, sj_phase phase, sj_dealing dealing, size_t items,
                 sj_item_task *task, void *argument) {
    return sj_job_step(&team->job, run_step, &(step){team, phase, dealing, items, task, argument});
}

sj_partitioner *sj_team_partitioners(sj_team *team) {
    return sj_arena_zeroed(&team->arena, team->job.threads * sizeof(sj_partitioner));
}

bool sj_team_open_partitioner(const sj_team *team, sj_thread *thread, sj_partitioner *own,
                              const sj_codec *codec, sj_side side, size_t destinations) {

    const size_t rows = codec->sources[side].rows;
    const bool streaming = sj_tune_streaming(team->caches, rows * sj_encoded_row_bytes(codec));
    sj_arena_reset(&thread->scratch);
    return sj_partitioner_init(own, codec->simd, codec->width, destinations,
                               rows / team->job.threads, streaming, &thread->arena,
                               &thread->scratch);
}

typedef struct {
    sj_team *team;
    const sj_spec *spec;
    sj_side side;
    size_t partitions;
    sj_partitioner *partitioners;
} split;

static void split_part(void *argument, sj_thread *thread, size_t part) {
    const split *self = argument;
    const sj_spec *spec = self->spec;
    const sj_side side = self->side;
    sj_partitioner *to = &self->partitioners[part];
    if (!sj_team_open_partitioner(self->team, thread, to, spec->codec, side, self->partitions))
        return;
    const size_t rows = spec->codec->sources[side].rows, parts = spec->job->threads;
    const size_t end = sj_part_start(rows, part + 1, parts);
    for (size_t row = sj_part_start(rows, part, parts); row < end && sj_job_alive(spec->job);) {
        const sj_scanned scanned =
            sj_scan(thread->encoder, spec->codec, &spec->rule, side, NULL, &row, end);
        sj_output_add_alone(&thread->output, side, scanned.unmatched, scanned.unmatched_count);
        sj_partitioner_split(to, scanned.batch);
    }
    sj_partitioner_finish(to);
}

sj_partitioner *sj_team_split(sj_team *team, sj_phase phase, const sj_spec *spec, sj_side side,
                              size_t partitions) {
    split self = {team, spec, side, partitions, sj_team_partitioners(team)};
    return sj_team_run(team, phase, SJ_EACH_THREAD, 0, split_part, &self) ? self.partitioners
                                                                          : NULL;
}
