/* Planning the rest of a shared join, once its build side is partitioned: whether to use a Bloom
 * filter, and whether to build one table or many. Both are judged on a sample of the probe side. */
#include "base/hash.h"
#include "drivers/shared.h"

enum { LARGEST_SAMPLE = 4096, ROWS_PER_SAMPLED = 1024 };

static void add_to_filter(void *argument, sj_thread *thread, size_t item) {
    (void)thread;
    const sj_shared *shared = argument;
    const size_t partition = shared->filter_partitions + item;
    sj_filter_clear(&shared->filter, partition);
    sj_partition_reader reader = {.partition = sj_shared_build_rows(shared, partition)};
    for (sj_batch batch; sj_partition_read(&reader, &batch);)
        sj_filter_add(&shared->filter, batch);
}

bool sj_shared_fill_filter(sj_shared *shared, size_t partitions) {
    const bool filled = sj_team_run(shared->team, SJ_PHASE_BUILD, SJ_ANY_THREAD,
                                    partitions - shared->filter_partitions, add_to_filter, shared);
    shared->filter_partitions = partitions;
    return filled;
}

/* A lookup in a dense index is a single load already, so a filter cannot beat it. */
bool sj_shared_open_filter(sj_shared *shared, size_t probe_rows) {
    const sj_codec *codec = shared->spec->codec;
    sj_team *team = shared->team;
    const size_t keys = sj_shared_keys(shared), rows = codec->sources[shared->build].rows;
    return !codec->dense_bits &&
           sj_tune_try_filter(team->caches, sj_filter_bytes(keys), rows, probe_rows) &&
           sj_filter_init(&shared->filter, codec->simd, codec->width, keys, shared->partitions,
                          &team->arena);
}

/* Fills the filter up to partition `end - 1`. Returns the share that passes it, among the
 * sampled rows of the partitions filled so far. */
static double extend_filter(sj_shared *shared, size_t end, sj_batch sample) {
    if (!sj_shared_fill_filter(shared, end))
        return 1;
    const size_t width = shared->filter.width;
    size_t tested = 0, passed = 0;
    for (size_t row = 0; row < sample.count;) {
        sj_codes covered;
        sj_mask mask;
        size_t n = 0;
        for (; row < sample.count && n < SJ_BATCH; row++) {
            const uint64_t code = sj_code_at(sample.codes, row, width);
            sj_set_code(&covered, n, width, code);
            n += sj_scale(sj_high_bits(code, width), 1, (uint32_t)shared->partitions) < end;
        }
        tested += n;
        passed += sj_filter_test(&shared->filter, sj_batch_of(&covered, NULL, n), &mask);
    }
    return (double)passed / (double)sj_max(tested, 1);
}

/* Turns the filter on if it pays. Returns the share of probe rows that will reach a table. */
static double consider_filter(sj_shared *shared, size_t table_bytes, sj_batch sample,
                              size_t probe_rows) {
    const sj_caches caches = shared->team->caches;
    if (!sj_shared_open_filter(shared, probe_rows))
        return 1;
    /* Usually most rows match, and a small part of the filter is enough to find that out. */
    double share = extend_filter(shared, sj_divide_up(shared->partitions, 16), sample);
    if (sj_tune_keep_filter(caches, table_bytes, share))
        share = extend_filter(shared, shared->partitions, sample);
    shared->filtered = sj_tune_keep_filter(caches, table_bytes, share);
    return shared->filtered ? share : 1;
}

/* The share of sampled rows that are the first to need their cache line of a table. It is low for
 * skewed keys, and for clustered or sorted ones. */
static double share_of_new_lines(const sj_shared *shared, sj_batch sample) {
    const sj_codec *codec = shared->spec->codec;
    sj_arena *arena = &shared->team->arena;
    /* In a dense index, neighbouring keys share a line. In a hash table, only equal keys surely do.
     */
    const unsigned line_bits = sj_bit_width(SJ_LINE / sizeof(uint32_t) - 1);
    const unsigned shift = codec->dense_bits ? 32 - codec->dense_bits + line_bits : 0;
    uint32_t *lines = sj_arena_allocate(arena, sample.count * sizeof *lines);
    if (!lines)
        return 1;
    for (size_t i = 0; i < sample.count; i++) {
        const uint64_t high = sj_high_bits(sj_code_at(sample.codes, i, codec->width), codec->width);
        lines[i] = sj_mix32((uint32_t)(high >> shift));
    }
    sj_index index;
    size_t distinct = 0;
    sj_index_number(&index, codec->simd, sizeof *lines, lines, sample.count, &distinct, arena);
    return (double)distinct / (double)sj_max(sample.count, 1);
}

/* A dense index is a power of two long, but only the cells within the keys' range are used. */
static size_t index_bytes_in_use(const sj_codec *codec, size_t keys) {
    const sj_packing *leading = &codec->fields->packing;
    return codec->dense_bits ? ((leading->limit + 1) << leading->shift) * sizeof(uint32_t)
                             : sj_index_bytes(sj_shape_of(codec, 0), keys);
}

bool sj_shared_choose_one_table(sj_shared *shared) {
    const sj_spec *spec = shared->spec;
    const sj_codec *codec = spec->codec;
    sj_team *team = shared->team;
    const size_t rows = codec->sources[shared->build].rows, keys = sj_shared_keys(shared);
    const size_t probe_rows = codec->sources[shared->probe].rows;
    sj_table_costs costs = {.bytes = index_bytes_in_use(codec, keys),
                            .input_bytes = (rows + probe_rows) * sj_encoded_row_bytes(codec),
                            .runs = shared->estimate.repeats && spec->rule.pairs};
    if (costs.runs)
        costs.bytes += keys * sizeof(sj_group) + (spec->count_only ? 0 : rows * sizeof(uint32_t));
    if (sj_tune_not_worth_sampling(team->caches, costs.bytes, probe_rows))
        return true;

    const size_t wanted = sj_clamp(probe_rows / ROWS_PER_SAMPLED, SJ_BATCH / 8, LARGEST_SAMPLE);
    const sj_sample sample =
        sj_sample_take(team->threads[0].encoder, codec, shared->probe, wanted, &team->arena);
    const size_t with_key = probe_rows * sample.batch.count / sj_max(sample.sampled_rows, 1);
    costs.lookups = (double)with_key * consider_filter(shared, costs.bytes, sample.batch, with_key);
    costs.filtered = shared->filtered;
    costs.ordered = team->sink.partners && team->sink.partners->side == shared->probe
                        ? (double)rows / (double)sj_max(keys, 1)
                        : 0;
    costs.new_lines = shared->filtered ? 1 : share_of_new_lines(shared, sample.batch);
    /* Verifying hashed keys reads the probe side's columns again. That is cheap only while the rows
     * are in input order, which partitioning would destroy. */
    return codec->hashed || sj_tune_one_table(team->caches, costs);
}
