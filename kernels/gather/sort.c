/* Sorting pairs by their left row, where some left rows have several.
 *
 * The pairs are first partitioned by ranges of left rows. Each range is then small enough for a
 * counting sort within the cache. A pair travels as a batch's row does, with its left row as the
 * code.
 */
#include "gather/arrange.h"

enum { RANGE_BITS = 16, MOST_RANGES = 1024 };

typedef struct {
    sj_team *team;
    const sj_result *joined;
    unsigned shift; /* from a left row to its range */
    size_t ranges;
    sj_partitioner *partitioners;
    size_t *starts; /* each range's first position in the output */
    uint32_t *sorted[2];
} sorting;

static void partition_pairs(void *argument, sj_thread *thread, size_t index) {
    const sorting *self = argument;
    sj_team *team = self->team;
    const size_t expected = self->joined->stats.output_rows / team->job.threads;
    sj_partitioner *to = &self->partitioners[index];
    sj_arena_reset(&thread->scratch);
    if (!sj_partitioner_init(to, team->sink.simd, sizeof(uint32_t), self->ranges, expected,
                             sj_tune_streaming(team->caches, expected * sizeof(uint64_t)),
                             &thread->arena, &thread->scratch))
        return;
    uint32_t right[SJ_BATCH], ranges[SJ_BATCH];
    for (size_t chunk = 0; sj_job_take(&team->job, self->joined->chunk_count, &chunk);) {
        const sj_pairs *pairs = &self->joined->chunks[chunk];
        const size_t count = pairs->left ? pairs->count : 0;
        for (size_t first = 0; first < count; first += SJ_BATCH) {
            const size_t n = sj_min(count - first, SJ_BATCH);
            sj_copy_rows(right, pairs->right, first, n);
            for (size_t i = 0; i < n; i++)
                ranges[i] = pairs->left[first + i] >> self->shift;
            sj_partitioner_add(to, sj_batch_of(pairs->left + first, right, n), ranges);
        }
    }
    sj_partitioner_finish(to);
}

static void sort_range(void *argument, sj_thread *thread, size_t range) {
    const sorting *self = argument;
    const size_t first_row = range << self->shift;
    const size_t rows =
        sj_min((size_t)1 << self->shift, self->joined->stats.input_rows[SJ_LEFT] - first_row);
    sj_arena_reset(&thread->scratch);
    size_t *next = sj_arena_zeroed(&thread->scratch, (rows + 1) * sizeof *next);
    if (!next)
        return;
    const sj_partition pairs = sj_team_partition(self->team, self->partitioners, range);
    sj_partition_reader counted = {.partition = pairs}, placed = {.partition = pairs};
    for (sj_batch batch; sj_partition_read(&counted, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            next[sj_load(batch.codes, i, 4) - first_row + 1]++;
    next[0] = self->starts[range];
    for (size_t row = 0; row < rows; row++)
        next[row + 1] += next[row];
    for (sj_batch batch; sj_partition_read(&placed, &batch);)
        for (size_t i = 0; i < batch.count; i++) {
            const uint32_t left = (uint32_t)sj_load(batch.codes, i, 4);
            const size_t at = next[left - first_row]++;
            self->sorted[SJ_LEFT][at] = left;
            self->sorted[SJ_RIGHT][at] = batch.rows[i];
        }
}

bool sj_sort_by_left(sj_team *team, const sj_result *joined, size_t listed, sj_pairs *sorted) {
    const size_t rows = joined->stats.input_rows[SJ_LEFT];
    /* A range has about 2^RANGE_BITS pairs, unless that would make too many ranges. */
    const size_t wanted = sj_clamp(listed >> RANGE_BITS, 1, MOST_RANGES);
    sorting self = {team, joined, .shift = (unsigned)sj_min(sj_bit_width(rows / wanted), 31)};
    self.ranges = ((rows - 1) >> self.shift) + 1;
    self.partitioners = sj_team_partitioners(team);
    self.starts = sj_arena_zeroed(&team->arena, (self.ranges + 1) * sizeof *self.starts);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        self.sorted[side] = sj_arena_allocate(&team->arena, listed * sizeof(uint32_t));
    if (!sj_team_run(team, SJ_PHASE_FINISH, SJ_EACH_THREAD, 0, partition_pairs, &self))
        return false;
    for (size_t range = 0; range < self.ranges; range++)
        self.starts[range + 1] =
            self.starts[range] +
            sj_partition_rows(sj_team_partition(team, self.partitioners, range));
    *sorted = (sj_pairs){self.sorted[SJ_LEFT], self.sorted[SJ_RIGHT], listed};
    return sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD, self.ranges, sort_range, &self);
}
