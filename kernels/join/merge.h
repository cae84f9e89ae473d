/* The merge join: a table whose groups are in order of their codes, probed by sorted batches.
 *
 * Different keys with one code are neighbouring groups, and a probe tests them in turn. If the code
 * covers only part of the key, that is quadratic: the hidden product join. */
#pragma once

#include "join/table.h"

/* Resets `arena` first. Adds the keys that it had to compare to *comparisons. */
bool sj_merge_build(sj_table *table, const sj_local *local, sj_side side, sj_partition rows,
                    uint64_t *comparisons, sj_arena *arena);

/* found[i] becomes the first group with codes[i], or SJ_MISS. Returns the codes compared. */
size_t sj_merge_find(const sj_table *table, sj_batch sorted, uint32_t *found);

/* The next group with the same code, or SJ_MISS. */
SJ_INLINE uint32_t sj_merge_next(const sj_table *table, uint32_t group) {
    return group + 1 < table->segment_key_counts[0] &&
                   table->sorted[group + 1] == table->sorted[group]
               ? group + 1
               : SJ_MISS;
}
