#include "join/emit.h"

static void add_pairs(const sj_table *table, const uint32_t *build_rows, const uint32_t *probe_rows,
                      size_t n, sj_output *output) {
    const uint32_t *rows[2];
    rows[table->side] = build_rows;
    rows[sj_other(table->side)] = probe_rows;
    sj_output_add(output, rows, n);
}

static void emit_runs(const sj_table *table, sj_matches found, sj_output *output) {
    enum { ROOM = 2 * SJ_BATCH };
    _Alignas(SJ_LINE) uint32_t build_rows[ROOM + SJ_SLACK], probe_rows[ROOM + SJ_SLACK];
    sj_expansion rest = {.groups = table->groups,
                         .runs = table->runs,
                         .ids = found.values,
                         .rows = found.rows ? found.rows : found.values,
                         .count = found.count,
                         .far = table->far};
    while (rest.next < rest.count && !sj_failed(&table->local->job->outcome)) {
        const size_t n = table->local->keys->simd->expand(&rest, ROOM, probe_rows, build_rows);
        add_pairs(table, build_rows, found.rows ? probe_rows : NULL, n, output);
    }
}

/* Emits the groups of one row without going to their runs, and then the others. */
static void emit_singles_first(const sj_table *table, sj_matches found, sj_output *output) {
    const sj_primitives *simd = table->local->keys->simd;
    const sj_group *groups = table->groups;
    _Alignas(SJ_LINE) uint32_t values[SJ_BATCH + SJ_SLACK], kept_rows[SJ_BATCH + SJ_SLACK];
    uint32_t counts[SJ_BATCH];
#pragma GCC unroll 4
    for (size_t i = 0; i < found.count; i++) {
        uint32_t row = groups[found.values[i]].first_row, count = groups[found.values[i]].count;
        __asm__("" : "+r"(row), "+r"(count)); /* or the compiler would assemble vectors, slowly */
        values[i] = row;
        counts[i] = count;
    }
    sj_mask mask;
    const size_t singles = table->runs ? simd->equals(counts, found.count, 1, &mask) : found.count;
    if (singles == found.count) {
        add_pairs(table, values, found.rows, singles, output);
        return;
    }
    const uint32_t *rows = found.rows ? kept_rows : NULL;
    simd->compress(4, values, &mask, found.count, values);
    if (rows)
        simd->compress(4, found.rows, &mask, found.count, kept_rows);
    add_pairs(table, values, rows, singles, output);

    sj_mask_invert(&mask);
    simd->compress(4, found.values, &mask, found.count, values);
    if (rows)
        simd->compress(4, found.rows, &mask, found.count, kept_rows);
    emit_runs(table, (sj_matches){values, rows, found.count - singles}, output);
}

/* As when a key is unique but for a few mistakes. The first matches stand for the batch. */
static bool mostly_single(const sj_table *table, sj_matches found) {
    enum { LOOKED_AT = 16, MOST_REPEATED = 1 };
    size_t repeated = 0;
    for (size_t i = 0; i < sj_min(found.count, LOOKED_AT); i++)
        repeated += table->groups[found.values[i]].count > 1;
    return repeated <= MOST_REPEATED;
}

void sj_emit_matches(const sj_table *table, sj_matches found, sj_output *output) {
    if (!table->groups) {
        add_pairs(table, found.values, found.rows, found.count, output);
    } else if (table->local->count_only) {
        size_t total = table->guess.repeats ? 0 : found.count;
        for (size_t i = 0; table->guess.repeats && i < found.count; i++)
            total += table->groups[found.values[i]].count;
        output->rows += total;
    } else if (!table->runs || mostly_single(table, found)) {
        emit_singles_first(table, found, output);
    } else {
        emit_runs(table, found, output);
    }
}
