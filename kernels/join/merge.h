/* The merge join: a table whose groups are in the order of their codes, probed by sorted batches.
 *
 * Different keys with one code become neighbouring groups, and a probe tests them in turn. If the
 * code covers only part of the key, that takes quadratic time: see the hidden product join in
 * docs/scenarios.md. */
#pragma once

#include "join/table.h"

/* Sorts the rows into a table. Adds the keys that it had to compare to *comparisons. */
bool sj_merge_build(sj_table *table, const sj_spec *spec, sj_side side, sj_partition rows,
                    uint64_t *comparisons, sj_arena *arena);

/* found[i] becomes the first group with row i's code, or SJ_MISS. Returns the codes compared. */
size_t sj_merge_find(const sj_table *table, size_t width, sj_batch sorted, uint32_t *found);

/* The next group with the same code, or SJ_MISS. */
SJ_INLINE uint32_t sj_merge_next(const sj_table *table, uint32_t group) {
    const uint64_t *codes = table->sorted_codes;
    return group + 1 < table->key_counts[0] && codes[group + 1] == codes[group] ? group + 1
                                                                                : SJ_MISS;
}
