/* Planning the rest of a shared join, from its partitioned build side and a sample of the other. */
#include "base/hash.h"
#include "exec/shared.h"
#include "keys/sample.h"

enum { LARGEST_SAMPLE = 4096, ROWS_PER_SAMPLED = 1024 };

typedef struct {
    const sj_shared *shared;
    size_t first, end;
} filter_segments;

static void fill_filter_task(void *argument, unsigned index) {
    const filter_segments *segments = argument;
    const sj_shared *self = segments->shared;
    sj_execution *execution = self->execution;
    sj_thread *thread = sj_clock_in(execution, index);
    for (size_t ticket = 0;
         sj_job_take(&execution->job, segments->end - segments->first, &ticket);) {
        const size_t segment = segments->first + ticket;
        sj_filter_clear(&self->filter, segment);
        sj_partition_reader reader = {.partition =
                                          sj_partition_of(execution, self->build, segment)};
        for (sj_batch batch; sj_partition_read(&reader, &batch);)
            sj_filter_add(&self->filter, batch);
    }
    sj_account(execution, thread, index, SJ_PHASE_BUILD);
}

/* Fills more of the filter. Returns the share that passes, of the sampled rows that it covers. */
static double extend_filter(const sj_shared *self, size_t first, size_t end, sj_batch sample) {
    if (!sj_job_step(&self->execution->job, fill_filter_task, &(filter_segments){self, first, end}))
        return 1;
    const size_t width = self->filter.width;
    size_t tested = 0, passed = 0;
    for (size_t row = 0; row < sample.count;) {
        sj_codes covered;
        sj_mask mask;
        size_t n = 0;
        for (; row < sample.count && n < SJ_BATCH; row++) {
            const uint64_t code = sj_code_at(sample.codes, row, width);
            sj_set_code(&covered, n, width, code);
            n += sj_scale(sj_high_bits(code, width), 1, (uint32_t)self->partitions) < end;
        }
        tested += n;
        passed += sj_filter_test(&self->filter, sj_batch_of(&covered, NULL, n), &mask);
    }
    return (double)passed / (double)sj_max(tested, 1);
}

static sj_sample sample_probe_side(const sj_shared *self) {
    sj_execution *execution = self->execution;
    const size_t rows = execution->keys.sources[self->probe].rows;
    const size_t wanted = sj_clamp(rows / ROWS_PER_SAMPLED, SJ_BATCH / 8, LARGEST_SAMPLE);
    return sj_sample_take(execution->threads[0].encoder, &execution->keys, self->probe, wanted,
                          &execution->arena);
}

/* Returns the share of probe rows that will reach a table. */
static double consider_filter(sj_shared *self, size_t keys, size_t table_bytes, sj_batch sample,
                              size_t probe_rows) {
    sj_execution *execution = self->execution;
    const sj_codec *codes = &execution->keys;
    const sj_caches caches = execution->context->caches;
    if (codes->dense_bits ||
        !sj_tune_try_filter(caches, sj_filter_bytes(keys), codes->sources[self->build].rows,
                            probe_rows) ||
        !sj_filter_init(&self->filter, codes->simd, codes->width, keys, self->partitions,
                        &execution->arena))
        return 1;
    /* A small part is enough to give up on the usual case, where most rows match. */
    const size_t part = sj_divide_up(self->partitions, 16);
    double share = extend_filter(self, 0, part, sample);
    if (sj_tune_keep_filter(caches, table_bytes, share))
        share = extend_filter(self, part, self->partitions, sample);
    self->filtered = sj_tune_keep_filter(caches, table_bytes, share);
    return self->filtered ? share : 1;
}

/* The share of sampled rows that are the first to need their cache line of a table. It is low for
 * skewed keys, and for clustered or sorted ones. */
static double new_lines(const sj_shared *self, sj_batch sample) {
    sj_execution *execution = self->execution;
    const sj_codec *keys = &execution->keys;
    const unsigned line_bits = sj_bit_width(SJ_LINE / sizeof(uint32_t) - 1);
    uint32_t *lines = sj_arena_allocate(&execution->arena, sample.count * sizeof *lines);
    for (size_t i = 0; lines && i < sample.count; i++) {
        const uint64_t top = sj_high_bits(sj_code_at(sample.codes, i, keys->width), keys->width);
        lines[i] =
            sj_mix32((uint32_t)(top >> (keys->dense_bits ? 32 - keys->dense_bits + line_bits : 0)));
    }
    sj_index index;
    size_t distinct = 0;
    if (lines)
        sj_index_number(&index, keys->simd, sizeof *lines, sj_batch_of(lines, NULL, sample.count),
                        &distinct, &execution->arena);
    return (double)distinct / (double)sj_max(sample.count, 1);
}

/* The hash spreads distinct keys evenly, so one partition tells how many there are in all. */
bool sj_shared_guess_keys(sj_shared *self) {
    sj_execution *execution = self->execution;
    sj_thread *thread = &execution->threads[0];
    const size_t rows = execution->keys.sources[self->build].rows;
    self->guess.segment_keys = rows;
    if (self->partitions == 1 || execution->request->options.algorithm == SJ_ALGORITHM_MERGE)
        return true;
    sj_table trial;
    if (!sj_build_part(execution, thread, &trial, self->build,
                       sj_partition_of(execution, self->build, 0), self->partition_bits,
                       self->partitions))
        return false;
    const size_t keys = trial.segment_key_counts[0];
    self->guess = (sj_guess){keys + keys / 8, thread->saw_repeats};
    return true;
}

/* A dense index is a power of two long, but no key leads past the end of its measured range. */
static size_t index_bytes_in_use(const sj_execution *execution, size_t keys) {
    const sj_packing *leading = &execution->keys.fields->packing;
    return execution->keys.dense_bits ? ((leading->limit + 1) << leading->shift) * sizeof(uint32_t)
                                      : sj_index_bytes(sj_shape_of(execution, 0), keys);
}

bool sj_shared_choose_one_table(sj_shared *self) {
    const sj_execution *execution = self->execution;
    const sj_caches caches = execution->context->caches;
    const size_t rows = execution->request->rows[self->build];
    const size_t probe_rows = execution->request->rows[self->probe];
    const size_t keys = sj_min(self->guess.segment_keys * self->partitions, rows);
    sj_table_costs costs = {.bytes = index_bytes_in_use(execution, keys),
                            .input_bytes =
                                (rows + probe_rows) * (execution->keys.width + sizeof(uint32_t))};
    costs.runs = self->guess.repeats && execution->local.rule.pairs;
    if (costs.runs)
        costs.bytes +=
            keys * sizeof(sj_group) + (execution->local.count_only ? 0 : rows * sizeof(uint32_t));
    if (sj_tune_not_worth_sampling(caches, costs.bytes, probe_rows))
        return true;

    const sj_sample sample = sample_probe_side(self);
    const size_t with_key = probe_rows * sample.batch.count / sj_max(sample.looked_at, 1);
    costs.lookups =
        (double)with_key * consider_filter(self, keys, costs.bytes, sample.batch, with_key);
    costs.filtered = self->filtered;
    costs.new_lines = self->filtered ? 1 : new_lines(self, sample.batch);
    /* Verifying reads the probe side's columns again, which is cheap only in their own order. */
    return execution->keys.hashed || sj_tune_one_table(caches, costs);
}
