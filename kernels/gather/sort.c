/* Sorting pairs by their row of the leading side, for when partners cannot serve.
 *
 * The pairs are first partitioned by ranges of those rows. Each range is then small enough for a
 * counting sort within the cache. A pair travels as a batch's row does, with its leading row as the
 * code. */
#include "gather/arrange.h"

enum { RANGE_BITS = 15, MOST_RANGES = 1024 };

typedef struct {
    sj_team *team;
    const sj_result *joined;
    sj_side side;
    unsigned shift; /* from a leading row to its range */
    size_t ranges;
    sj_partitioner *partitioners; /* by thread */
    sj_arena *arenas;             /* by thread, for the partitions */
    size_t *starts;               /* each range's first position in the output */
    uint32_t *sorted[2];
} sorting;

static void partition_pairs(void *argument, sj_thread *thread, size_t index) {
    const sorting *self = argument;
    sj_team *team = self->team;
    const size_t expected = self->joined->stats.output_rows / team->job.threads;
    sj_partitioner *to = &self->partitioners[index];
    sj_arena_reset(&thread->scratch);
    sj_arena_init(&self->arenas[index], &team->budget, thread->arena.node, expected);
    if (!sj_partitioner_init(to, team->sink.simd, sizeof(uint32_t), self->ranges, expected,
                             sj_tune_streaming(team->caches, expected * sizeof(uint64_t)),
                             &self->arenas[index], &thread->scratch))
        return;
    uint32_t partners[SJ_BATCH], ranges[SJ_BATCH];
    for (size_t chunk = 0; sj_job_take(&team->job, self->joined->chunk_count, &chunk);) {
        const sj_pairs *pairs = &self->joined->chunks[chunk];
        const uint32_t *own = sj_rows_of(pairs, self->side);
        const size_t count = own ? pairs->count : 0;
        for (size_t first = 0; first < count; first += SJ_BATCH) {
            const size_t n = sj_min(count - first, SJ_BATCH);
            sj_copy_rows(partners, sj_rows_of(pairs, sj_other(self->side)), first, n);
            for (size_t i = 0; i < n; i++)
                ranges[i] = own[first + i] >> self->shift;
            sj_partitioner_add(to, sj_batch_of(own + first, partners, n), ranges);
        }
    }
    sj_partitioner_finish(to);
}

static void sort_range(void *argument, sj_thread *thread, size_t range) {
    const sorting *self = argument;
    const size_t first_row = range << self->shift;
    const size_t rows =
        sj_min((size_t)1 << self->shift, self->joined->stats.input_rows[self->side] - first_row);
    sj_arena_reset(&thread->scratch);
    size_t *next = sj_arena_zeroed(&thread->scratch, (rows + 1) * sizeof *next);
    if (!next)
        return;
    uint32_t *own = self->sorted[self->side], *partners = self->sorted[sj_other(self->side)];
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
            const uint32_t row = (uint32_t)sj_load(batch.codes, i, 4);
            const size_t at = next[row - first_row]++;
            own[at] = row;
            partners[at] = batch.rows[i];
        }
}

static void sort_ranges(sorting *self, size_t listed) {
    sj_team *team = self->team;
    for (size_t range = 0; range < self->ranges; range++)
        self->starts[range + 1] =
            self->starts[range] +
            sj_partition_rows(sj_team_partition(team, self->partitioners, range));
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        self->sorted[side] = sj_arena_allocate(&team->arena, listed * sizeof(uint32_t));
    sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD, self->ranges, sort_range, self);
}

sj_pairs sj_sort_pairs(sj_team *team, sj_joined *joined, size_t listed) {
    const size_t rows = joined->partners.rows;
    /* A range has about 2^RANGE_BITS pairs and rows, unless that would make too many ranges. */
    const size_t wanted = sj_clamp(sj_max(listed, rows) >> RANGE_BITS, 1, MOST_RANGES);
    sorting self = {team, joined->result, joined->partners.side,
                    .shift = (unsigned)sj_min(sj_bit_width(rows / wanted), 31)};
    self.ranges = ((rows - 1) >> self.shift) + 1;
    self.partitioners = sj_team_partitioners(team);
    self.starts = sj_arena_zeroed(&team->arena, (self.ranges + 1) * sizeof *self.starts);
    self.arenas = sj_arena_zeroed(&team->arena, team->job.threads * sizeof *self.arenas);
    if (sj_team_run(team, SJ_PHASE_FINISH, SJ_EACH_THREAD, 0, partition_pairs, &self)) {
        sj_joined_release(team, joined);
        sort_ranges(&self, listed);
    }
    for (size_t t = 0; self.arenas && t < team->job.threads; t++)
        sj_arena_release(&self.arenas[t]);
    return (sj_pairs){self.sorted[SJ_LEFT], self.sorted[SJ_RIGHT], listed};
}
