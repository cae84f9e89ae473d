#include "join/merge.h"

/* Moves the rows whose key equals the first row's to the front, and returns their number. */
static size_t gather_equal(const sj_table *table, const sj_codec *codec, uint32_t *rows, size_t n) {
    const sj_side sides[2] = {table->side, table->side};
    uint32_t first_rows[SJ_BATCH];
    size_t equal = 1;
    for (size_t first = 1; first < n; first += SJ_BATCH) {
        const size_t count = sj_min(n - first, SJ_BATCH);
        for (size_t i = 0; i < count; i++)
            first_rows[i] = rows[0];
        sj_mask differ;
        sj_table_verify(table, codec, sides, NULL, (const uint32_t *[]){rows + first, first_rows},
                        count, &differ);
        for (size_t i = 0; i < count; i++)
            if (!sj_bit(differ.bytes, i)) {
                const uint32_t row = rows[first + i];
                rows[first + i] = rows[equal];
                rows[equal++] = row;
            }
    }
    return equal;
}

/* Makes a group of each stretch of equal keys. `codes` has one code for each row before, and one
 * for each group afterwards. */
static bool form_groups(sj_table *table, const sj_spec *spec, uint64_t *codes, size_t n,
                        uint64_t *comparisons) {
    size_t groups = 0;
    for (size_t begin = 0, end = 0; begin < n; groups++) {
        while (end < n && codes[end] == codes[begin])
            end++;
        size_t count = end - begin;
        if (table->verify && count > 1) {
            *comparisons += count - 1;
            count = gather_equal(table, spec->codec, table->runs + begin, count);
            if (!sj_job_alive(spec->job))
                return false;
        }
        table->groups[groups] = (sj_group){table->runs[begin], (uint32_t)count, (uint32_t)begin};
        codes[groups] = codes[begin];
        begin += count;
    }
    table->key_counts[0] = groups;
    return true;
}

bool sj_merge_build(sj_table *table, const sj_spec *spec, sj_side side, sj_partition rows,
                    uint64_t *comparisons, sj_arena *arena) {
    const size_t n = sj_partition_rows(rows), width = spec->codec->width;
    sj_partition_reader reader = {.partition = sj_partition_sort(rows, arena)};
    uint64_t *codes = sj_arena_allocate(arena, n * sizeof *codes);
    *table = (sj_table){side,
                        spec->verify,
                        {.repeats = true},
                        .sorted_codes = codes,
                        .value_count = n,
                        .stored = {spec->stored[SJ_LEFT], spec->stored[SJ_RIGHT]}};
    table->groups = sj_arena_allocate(arena, n * sizeof *table->groups);
    table->runs = sj_arena_allocate(arena, (n + SJ_SLACK) * sizeof *table->runs);
    table->key_counts = sj_arena_zeroed(arena, sizeof *table->key_counts);
    if (sj_failed(&spec->job->outcome))
        return false;
    size_t at = 0;
    for (sj_batch batch; sj_partition_read(&reader, &batch);)
        for (size_t i = 0; i < batch.count; i++, at++) {
            codes[at] = sj_code_at(batch.codes, i, width);
            table->runs[at] = batch.rows[i];
        }
    return form_groups(table, spec, codes, n, comparisons);
}

size_t sj_merge_find(const sj_table *table, size_t width, sj_batch sorted, uint32_t *found) {
    const size_t groups = table->key_counts[0];
    size_t at = 0;
    /* Any thread may get any batch, so each batch starts with a binary search. */
    for (size_t high = sorted.count ? groups : 0; at < high;) {
        const size_t middle = (at + high) / 2;
        if (table->sorted_codes[middle] < sj_code_at(sorted.codes, 0, width))
            at = middle + 1;
        else
            high = middle;
    }
    const size_t start = at;
    for (size_t i = 0; i < sorted.count; i++) {
        const uint64_t code = sj_code_at(sorted.codes, i, width);
        while (at < groups && table->sorted_codes[at] < code)
            at++;
        found[i] = at < groups && table->sorted_codes[at] == code ? (uint32_t)at : SJ_MISS;
    }
    return sorted.count + at - start;
}
