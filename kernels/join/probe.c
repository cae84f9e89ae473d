#include "join/probe.h"

#include "join/emit.h"
#include "join/merge.h"

enum { LEDGER_SEEN = 1, LEDGER_MATCHED = 2 };

/* Finds the next key with the same code, for the rows at[] whose step-th was another's. */
static size_t next_candidates(const sj_table *table, sj_batch batch, const uint32_t *found,
                              const uint32_t *at, size_t n, uint32_t step, uint32_t *values) {
    uint64_t codes[SJ_BATCH];
    for (size_t j = 0; j < n; j++)
        if (table->sorted)
            values[j] = sj_merge_next(table, found[at[j]]);
        else
            codes[j] = sj_next_code(sj_load(batch.codes, at[j], 8), step + 1);
    return table->sorted ? 0 : sj_index_find(&table->index, sj_batch_of(codes, NULL, n), values);
}

/* Checks each match by its key, and goes on to other candidates where it was a collision.
 * Returns the comparisons made. */
static size_t verify(const sj_table *table, sj_batch batch, const sj_records *records,
                     uint32_t *found) {
    const sj_primitives *simd = table->local->keys->simd;
    uint32_t at[SJ_BATCH + SJ_SLACK], rows[SJ_BATCH], witnesses[SJ_BATCH], values[SJ_BATCH];
    sj_mask mask;
    simd->equals(found, batch.count, SJ_MISS, &mask);
    sj_mask_invert(&mask);
    size_t n = simd->select(&mask, 0, batch.count, at), comparisons = 0;

    for (uint32_t step = 0; n; step++) {
        for (size_t j = 0; j < n; j++) {
            rows[j] = batch.rows[at[j]];
            witnesses[j] = sj_table_first_row(table, found[at[j]]);
        }
        comparisons += n;
        if (!sj_table_differ(table, sj_other(table->side), records, rows, witnesses, n, &mask))
            break;
        n = simd->compress(4, at, &mask, n, at);
        comparisons += next_candidates(table, batch, found, at, n, step, values);
        size_t kept = 0;
        for (size_t j = 0; j < n; j++) {
            found[at[j]] = values[j];
            at[kept] = at[j];
            kept += values[j] != SJ_MISS;
        }
        n = kept;
    }
    return comparisons;
}

static void mark(const sj_table *table, sj_matches found, unsigned thread) {
    atomic_uchar *const marks = table->marks + thread % table->mark_sets * table->mark_stride;
    /* Where threads share a set, reading first keeps a popular key's line shared. */
    const bool contended = table->probers > table->mark_sets;
#pragma GCC unroll 4
    for (size_t i = 0; i < found.count; i++)
        if (!contended || !atomic_load_explicit(&marks[found.values[i]], memory_order_relaxed))
            atomic_store_explicit(&marks[found.values[i]], 1, memory_order_relaxed);
}

/* Gathers all sets of marks into the first. No thread marks any more. */
static void merge_marks(const sj_table *table, size_t first, size_t end) {
    unsigned char *const marks = (unsigned char *)table->marks;
    for (size_t set = 1, stride = table->mark_stride; set < table->mark_sets; set++)
        for (size_t id = first; id < end; id++)
            marks[id] |= marks[set * stride + id];
}

static void report_row(sj_ledger *ledger, uint32_t row, bool matched) {
    const unsigned char state = LEDGER_SEEN | (matched ? LEDGER_MATCHED : 0);
    if (state & ~atomic_load_explicit(&ledger[row], memory_order_relaxed))
        atomic_fetch_or_explicit(&ledger[row], state, memory_order_relaxed);
}

size_t sj_probe(const sj_table *table, sj_batch batch, const sj_records *records,
                sj_output *output) {
    const sj_primitives *simd = table->local->keys->simd;
    const sj_rule *rule = &table->local->rule;
    const sj_side side = sj_other(table->side);
    _Alignas(SJ_LINE) uint32_t values[SJ_BATCH + SJ_SLACK], rows[SJ_BATCH + SJ_SLACK];

    size_t comparisons = table->sorted ? sj_merge_find(table, batch, values)
                                       : sj_index_find(&table->index, batch, values);
    if (table->local->verify)
        comparisons += verify(table, batch, records, values);

    for (size_t i = 0; table->probe_ledger && i < batch.count; i++)
        report_row(table->probe_ledger, batch.rows[i], values[i] != SJ_MISS);

    sj_mask mask;
    const size_t misses = simd->equals(values, batch.count, SJ_MISS, &mask);
    sj_matches found = {values, batch.rows, batch.count - misses};
    if (misses && rule->unmatched[side] && !table->probe_ledger) {
        simd->compress(4, batch.rows, &mask, batch.count, rows);
        sj_output_add_alone(output, side, rows, misses);
    }
    if (!found.count || !(rule->pairs || rule->matched[side] || table->marks))
        return comparisons;
    if (misses) {
        sj_mask_invert(&mask);
        if (rule->pairs || table->marks)
            simd->compress(4, values, &mask, batch.count, values);
        simd->compress(4, batch.rows, &mask, batch.count, rows);
        found.rows = rows;
    }

    if (table->marks)
        mark(table, found, output->thread);
    if (rule->matched[side] && !table->probe_ledger)
        sj_output_add_alone(output, side, found.rows, found.count);
    if (rule->pairs)
        sj_emit_matches(table, found, output);
    return comparisons;
}

static void report(const sj_table *table, size_t id, sj_ledger *ledger) {
    const uint32_t first_row = sj_table_first_row(table, (uint32_t)id);
    const uint32_t *rows = table->runs ? table->runs + table->groups[id].start : &first_row;
    const bool matched = atomic_load_explicit(&table->marks[id], memory_order_relaxed);
    for (size_t i = 0; i < (table->runs ? table->groups[id].count : 1); i++)
        report_row(ledger, rows[i], matched);
}

/* Lists the positions from *at on, short of `end`, whose byte is `wanted`: a batch of them. No
 * byte is above 3, and none changes any more. */
static size_t find_bytes(const sj_primitives *simd, const atomic_uchar *bytes, unsigned char wanted,
                         size_t *at, size_t end, uint32_t *positions) {
    const uint64_t ones = UINT64_MAX / 255, ones_to_top_byte = UINT64_C(0x0102040810204080);
    const size_t first = *at, n = sj_min(end - first, SJ_BATCH);
    uint64_t words[SJ_BATCH / 8] = {0};
    memcpy(words, (const void *)(bytes + first), n);
    sj_mask mask;
    for (size_t i = 0; i < SJ_COUNT(words); i++) {
        const uint64_t difference = words[i] ^ wanted * ones;
        mask.bytes[i] =
            (uint8_t)((~(difference | difference >> 1) & ones) * ones_to_top_byte >> 56);
    }
    *at += n;
    return simd->select(&mask, (uint32_t)first, n, positions);
}

void sj_probe_finish(const sj_table *table, size_t segment, sj_ledger *ledger, sj_output *output) {
    if (!table->marks)
        return;
    size_t range[2];
    sj_table_marked_range(table, segment, range);
    const size_t first = range[0], end = range[1];
    merge_marks(table, first, end);
    for (size_t id = first; ledger && id < end; id++)
        report(table, id, ledger);
    uint32_t ids[SJ_BATCH + SJ_SLACK];
    for (size_t id = first; !ledger && id < end;) {
        const size_t n = find_bytes(output->sink->simd, table->marks,
                                    table->local->rule.matched[table->side], &id, end, ids);
        sj_emit_matches(table, (sj_matches){ids, NULL, n}, output);
    }
}

void sj_ledger_settle(const sj_ledger *ledger, const sj_rule *rule, sj_side side, size_t begin,
                      size_t end, sj_output *output) {
    const unsigned char wanted = LEDGER_SEEN | (rule->matched[side] ? LEDGER_MATCHED : 0);
    uint32_t rows[SJ_BATCH + SJ_SLACK];
    while (begin < end)
        sj_output_add_alone(output, side, rows,
                            find_bytes(output->sink->simd, ledger, wanted, &begin, end, rows));
}
