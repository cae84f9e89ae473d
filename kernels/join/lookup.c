/* Looking up a batch of probe rows in a table. */

#include "join/merge.h"

size_t sj_table_verify(const sj_table *table, const sj_codec *codec, const sj_side sides[2],
                       const sj_records *records, const uint32_t *const rows[2], size_t n,
                       sj_mask *differ) {
    uint32_t buffers[2][SJ_BATCH];
    const uint32_t *origins[2];
    for (size_t i = 0; i < 2; i++)
        origins[i] = sj_payload_origins(table->stored[sides[i]], rows[i], n, buffers[i]);
    return sj_verify(codec, sides, records, origins, n, differ);
}

/* For the rows whose candidate was a hash collision: finds the next key with the same hash.
 * positions[] lists those rows of the batch, and each has had `tried` candidates. */
static size_t next_candidates(const sj_table *table, sj_batch batch, const uint32_t *values,
                              const uint32_t *positions, size_t n, uint32_t tried, uint32_t *next) {
    if (table->sorted_codes) {
        for (size_t j = 0; j < n; j++)
            next[j] = sj_merge_next(table, values[positions[j]]);
        return 0;
    }
    uint64_t codes[SJ_BATCH];
    for (size_t j = 0; j < n; j++)
        codes[j] = sj_next_code(sj_load(batch.codes, positions[j], 8), tried);
    return sj_index_find(&table->index, sj_batch_of(codes, NULL, n), next);
}

/* Compares each row's key with its candidate's, in rounds, until every row has found its own key or
 * run out of candidates. Returns the comparisons made. */
static size_t verify_candidates(const sj_table *table, const sj_codec *codec, sj_batch batch,
                                const sj_records *records, uint32_t *values) {
    const sj_primitives *simd = codec->simd;
    const sj_side sides[2] = {sj_other(table->side), table->side};
    uint32_t positions[SJ_BATCH + SJ_SLACK], rows[SJ_BATCH], first_rows[SJ_BATCH], next[SJ_BATCH];
    const uint32_t *const both[2] = {rows, first_rows};
    sj_mask mask;
    simd->equals(values, batch.count, SJ_MISS, &mask);
    sj_mask_invert(&mask);
    size_t n = simd->select(&mask, 0, batch.count, positions), comparisons = 0;

    for (uint32_t tried = 1; n; tried++) {
        for (size_t j = 0; j < n; j++) {
            rows[j] = batch.rows[positions[j]];
            first_rows[j] = sj_table_first_row(table, values[positions[j]]);
        }
        comparisons += n;
        if (!sj_table_verify(table, codec, sides, records, both, n, &mask))
            break;
        n = simd->compress(4, positions, &mask, n, positions);
        comparisons += next_candidates(table, batch, values, positions, n, tried, next);
        size_t kept = 0;
        for (size_t j = 0; j < n; j++) {
            values[positions[j]] = next[j];
            positions[kept] = positions[j];
            kept += next[j] != SJ_MISS;
        }
        n = kept;
    }
    return comparisons;
}

size_t sj_look_up(const sj_table *table, const sj_codec *codec, sj_batch batch,
                  const sj_records *records, uint32_t *values) {
    const size_t examined = table->sorted_codes ? sj_merge_find(table, codec->width, batch, values)
                                                : sj_index_find(&table->index, batch, values);
    return examined + (table->verify ? verify_candidates(table, codec, batch, records, values) : 0);
}
