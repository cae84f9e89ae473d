/* The shared join with one table. Threads fill its segments, then all probe it. */
#include "exec/shared.h"

typedef struct {
    const sj_shared *shared;
    sj_table table;
    size_t *earlier_rows; /* by segment, then the total */
    sj_guess *guesses;    /* by thread */
    atomic_bool wrong_guess;
} hash_join;

static void fill_task(void *argument, unsigned index) {
    hash_join *self = argument;
    const sj_shared *shared = self->shared;
    sj_execution *execution = shared->execution;
    sj_thread *thread = sj_clock_in(execution, index);
    sj_guess guess = self->table.guess;
    for (size_t segment = 0; !atomic_load(&self->wrong_guess) &&
                             sj_job_take(&execution->job, shared->partitions, &segment);) {
        sj_arena_reset(&thread->passing);
        if (!sj_table_fill(&self->table, segment,
                           sj_partition_of(execution, shared->build, segment),
                           self->earlier_rows[segment], &guess, &thread->passing))
            atomic_store(&self->wrong_guess, true);
    }
    self->guesses[index] = guess;
    sj_account(execution, thread, index, SJ_PHASE_BUILD);
}

static bool build(hash_join *self, sj_arena *arena) {
    const sj_shared *shared = self->shared;
    sj_execution *execution = shared->execution;
    const size_t segments = shared->partitions;
    self->earlier_rows = sj_arena_zeroed(&execution->arena, (segments + 1) * sizeof(size_t));
    self->guesses = sj_arena_allocate(&execution->arena, execution->job.threads * sizeof(sj_guess));
    if (!self->earlier_rows || !self->guesses)
        return false;
    size_t longest = 0;
    for (size_t segment = 0; segment < segments; segment++) {
        const size_t rows = sj_partition_rows(sj_partition_of(execution, shared->build, segment));
        self->earlier_rows[segment + 1] = self->earlier_rows[segment] + rows;
        longest = sj_max(longest, rows);
    }

    sj_index_shape shape = sj_shape_of(execution, 0);
    shape.segment_bits = shared->partition_bits;
    sj_guess guess = shared->guess;
    const size_t keys_expected =
        sj_min(guess.segment_keys * segments, self->earlier_rows[segments]);
    if (!shared->filtered)
        shape.spare_bits =
            sj_tune_spare_bits(execution->context->caches, sj_index_bytes(shape, keys_expected),
                               execution->request->rows[shared->probe]);
    do {
        sj_arena_reset(arena);
        atomic_store(&self->wrong_guess, false);
        if (!sj_table_init(&self->table, &execution->local, shared->build, shape, guess,
                           self->earlier_rows[segments], longest, execution->job.threads, arena) ||
            !sj_job_step(&execution->job, fill_task, self))
            return false;
        for (unsigned t = 0; t < execution->job.threads; t++) {
            guess.repeats |= self->guesses[t].repeats;
            /* Doubling, not a thread's own estimate, keeps the size free of their timing. */
            if (self->guesses[t].segment_keys > self->table.guess.segment_keys)
                guess.segment_keys = 2 * self->table.guess.segment_keys;
        }
    } while (atomic_load(&self->wrong_guess));

    size_t keys = 0;
    for (size_t segment = 0; segment < segments; segment++)
        keys += self->table.segment_key_counts[segment];
    self->table.far = sj_tune_is_far(execution->context->caches, self->table.index.bytes);
    if (sj_tune_is_in_memory(execution->context->caches, self->table.index.bytes))
        self->table.index.lead = SJ_LONG_LEAD;
    sj_index_seal(&self->table.index, keys);
    return true;
}

static void probe_batch(void *argument, sj_thread *thread, sj_batch batch) {
    thread->comparisons += sj_probe(argument, batch, &thread->encoder->records, &thread->output);
}

static void probe_task(void *argument, unsigned index) {
    hash_join *self = argument;
    sj_thread *thread = sj_clock_in(self->shared->execution, index);
    sj_shared_scan_probe(self->shared, thread, probe_batch, &self->table);
    sj_output_flush(&thread->output);
    sj_account(self->shared->execution, thread, index, SJ_PHASE_PROBE);
}

static void finish_task(void *argument, unsigned index) {
    hash_join *self = argument;
    sj_execution *execution = self->shared->execution;
    sj_thread *thread = sj_clock_in(execution, index);
    for (size_t segment = 0; sj_job_take(&execution->job, self->shared->partitions, &segment);)
        sj_probe_finish(&self->table, segment, NULL, &thread->output);
    sj_output_flush(&thread->output);
    sj_account(execution, thread, index, SJ_PHASE_FINISH);
}

void sj_shared_hash_join(const sj_shared *shared) {
    sj_execution *execution = shared->execution;
    hash_join self = {.shared = shared};
    sj_arena arena;
    /* Any node: the threads that fill the segments spread the pages. */
    sj_arena_init(&arena, &execution->budget, -1, execution->request->rows[shared->probe]);
    if (build(&self, &arena) && sj_job_step(&execution->job, probe_task, &self) && self.table.marks)
        sj_job_step(&execution->job, finish_task, &self);
    sj_arena_release(&arena);
}
