/* Building one table on all threads. Each partition of the build side fills one segment. */
#include "drivers/shared.h"

typedef struct {
    const sj_shared *shared;
    sj_table *table;
    size_t *earlier_rows; /* by segment, the rows of those before it; then the total */
    atomic_bool too_small, has_repeats; /* what has proved the table's estimate wrong */
} table_build;

static void fill_segment(void *argument, sj_thread *thread, size_t segment) {
    table_build *self = argument;
    sj_estimate better = self->table->estimate;
    sj_arena_reset(&thread->scratch);
    if (self->too_small || self->has_repeats ||
        sj_table_fill(self->table, self->shared->spec, segment,
                      sj_shared_build_rows(self->shared, segment), self->earlier_rows[segment],
                      &better, &thread->scratch))
        return;
    self->too_small |= better.segment_keys > self->table->estimate.segment_keys;
    self->has_repeats |= better.repeats && !self->table->estimate.repeats;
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
    table_build self = {shared, table};
    self.earlier_rows = sj_arena_zeroed(&team->arena, (segments + 1) * sizeof(size_t));
    if (!self.earlier_rows)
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
    const size_t bytes = sj_index_bytes(shape, sj_min(sj_shared_keys(shared), rows));
    shape.spare_bits = sj_tune_spare_bits(team->caches, bytes, expected_lookups);
    sj_estimate estimate = shared->estimate;
    do {
        sj_arena_reset(arena);
        self.too_small = self.has_repeats = false;
        if (!sj_table_init(table, shared->spec, shared->build, shape, estimate, rows, longest,
                           arena) ||
            !sj_team_run(team, SJ_PHASE_BUILD, SJ_ANY_THREAD, segments, fill_segment, &self))
            return false;
        estimate.repeats |= self.has_repeats;
        /* The size doubles. A thread's own figure would depend on which segments it happened to
         * take. */
        if (self.too_small)
            estimate.segment_keys = 2 * table->estimate.segment_keys;
    } while (self.too_small || self.has_repeats);
    prepare_for_lookups(table, segments, team->caches);
    return true;
}
