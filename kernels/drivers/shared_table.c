/* Building one table on all threads. Each partition of the build side fills one segment. */
#include "drivers/shared.h"

typedef struct {
    const sj_shared *shared;
    sj_table *table;
    size_t *earlier_rows;   /* by segment, the rows of those before it; then the total */
    sj_estimate *estimates; /* by thread, raised by what it has seen */
    atomic_bool start_again;
} table_build;

static void fill_task(void *argument, unsigned index) {
    table_build *self = argument;
    const sj_shared *shared = self->shared;
    sj_thread *thread = sj_team_enter(shared->team, index, shared->spec->codec);
    sj_estimate estimate = self->table->estimate;
    for (size_t segment = 0;
         !self->start_again && sj_job_take(&shared->team->job, shared->partitions, &segment);) {
        sj_arena_reset(&thread->scratch);
        if (!sj_table_fill(self->table, shared->spec, segment,
                           sj_shared_build_rows(shared, segment), self->earlier_rows[segment],
                           &estimate, &thread->scratch))
            self->start_again = true;
    }
    self->estimates[index] = estimate;
    sj_team_book(shared->team, thread, index, SJ_PHASE_BUILD);
}

/* A segment that was full doubles the size. A thread's own figure would depend on which segments it
 * happened to take, and so would the table. */
static sj_estimate raise_estimate(const table_build *self, sj_estimate estimate) {
    const size_t tried = self->table->estimate.segment_keys;
    for (unsigned t = 0; t < self->shared->team->job.threads; t++) {
        estimate.repeats |= self->estimates[t].repeats;
        if (self->estimates[t].segment_keys > tried)
            estimate.segment_keys = 2 * tried;
    }
    return estimate;
}

static void prepare_for_lookups(sj_table *table, size_t segments, sj_caches caches) {
    size_t keys = 0;
    for (size_t segment = 0; segment < segments; segment++)
        keys += table->key_counts[segment];
    table->far = sj_tune_is_far(caches, table->index.bytes);
    if (sj_tune_is_in_memory(caches, table->index.bytes))
        table->index.lead = SJ_LONG_LEAD;
    sj_index_seal(&table->index, keys);
}

bool sj_shared_build_table(const sj_shared *shared, sj_table *table, size_t expected_lookups,
                           sj_arena *arena) {
    sj_team *team = shared->team;
    const size_t segments = shared->partitions;
    table_build self = {
        shared, table, sj_arena_zeroed(&team->arena, (segments + 1) * sizeof(size_t)),
        sj_arena_allocate(&team->arena, team->job.threads * sizeof(sj_estimate)), false};
    if (!self.earlier_rows || !self.estimates)
        return false;
    size_t longest = 0;
    for (size_t segment = 0; segment < segments; segment++) {
        const size_t rows = sj_partition_rows(sj_shared_build_rows(shared, segment));
        self.earlier_rows[segment + 1] = self.earlier_rows[segment] + rows;
        longest = sj_max(longest, rows);
    }

    const size_t rows = self.earlier_rows[segments];
    sj_index_shape shape = sj_shape_of(shared->spec->codec, 0);
    shape.segment_bits = shared->partition_bits;
    shape.spare_bits = sj_tune_spare_bits(
        team->caches, sj_index_bytes(shape, sj_min(sj_shared_keys(shared), rows)),
        expected_lookups);
    sj_estimate estimate = shared->estimate;
    do {
        sj_arena_reset(arena);
        self.start_again = false;
        if (!sj_table_init(table, shared->spec, shared->build, shape, estimate, rows, longest,
                           arena) ||
            !sj_job_step(&team->job, fill_task, &self))
            return false;
        estimate = raise_estimate(&self, estimate);
    } while (self.start_again);
    prepare_for_lookups(table, segments, team->caches);
    return true;
}
