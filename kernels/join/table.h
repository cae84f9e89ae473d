/* The build side of a local join: each distinct key once, and its rows.
 *
 * While keys are unique, the index gives the row itself. Otherwise it gives a group, whose rows lie
 * in one run, so a repeated key costs a build no more than a new one. */
#pragma once

#include "index/index.h"
#include "keys/records.h"
#include "partition/reader.h"

/* A join kind, reduced to what it emits. */
typedef struct {
    bool pairs;
    bool matched[2];   /* by side: each row that has a partner, once */
    bool unmatched[2]; /* each row that has none */
    bool nulls[2];     /* rows whose key is NULL */
} sj_rule;

/* What every local join within one join has in common. */
typedef struct {
    const sj_codec *keys;
    sj_job *job;
    sj_rule rule;
    bool count_only;
    bool verify; /* equal codes need not mean equal keys */
} sj_local;

SJ_INLINE bool sj_needs_marks(const sj_local *local, sj_side side) {
    return local->rule.matched[side] || local->rule.unmatched[side];
}

/* One byte for each row of a side. A worker that holds only a copy of a row cannot tell whether it
 * is unmatched everywhere, so it reports here instead of emitting. */
typedef atomic_uchar sj_ledger;

/* A table is sized on a guess. A build that proves it wrong stops early with a better one. */
typedef struct {
    size_t segment_keys;
    bool repeats;
} sj_guess;

typedef struct {
    const sj_local *local;
    sj_side side;
    sj_guess guess;
    sj_index index;
    const uint64_t *sorted;  /* instead of the index, in a merge join: each group's code */
    sj_ledger *probe_ledger; /* if other workers hold the same probe rows */
    sj_group *groups; /* NULL: the index holds rows. Slice s has ids from s * segment_groups. */
    uint32_t *runs;   /* NULL: no group's rows are needed beyond its first */
    /* By index value: some probe row matched. NULL if the rule does not ask. Threads that all probe
     * one table have sets of their own, or they would keep taking lines from each other. */
    atomic_uchar *marks;
    unsigned probers, mark_sets;
    size_t mark_stride;
    bool far; /* from the cache */
    size_t segment_groups;
    size_t *segment_key_counts;
} sj_table;

/* For `rows` rows in all, of which no segment has more than `segment_rows`, and `probers` threads.
 */
bool sj_table_init(sj_table *table, const sj_local *local, sj_side side, sj_index_shape shape,
                   sj_guess guess, size_t rows, size_t segment_rows, unsigned probers,
                   sj_arena *arena);

/* Builds one segment, whose runs go after `earlier_rows` rows. Returns false if the join has failed
 * or the guess was wrong, and then raises *better. */
bool sj_table_fill(const sj_table *table, size_t segment, sj_partition rows, size_t earlier_rows,
                   sj_guess *better, sj_arena *temporary);

/* Builds a table of one segment, guessing again as often as needed. Resets `arena` first. */
bool sj_table_build(sj_table *table, const sj_local *local, sj_side side, sj_index_shape shape,
                    sj_guess guess, sj_partition rows, sj_arena *arena);

/* The index values, from range[0] to range[1] - 1, whose marks a filled segment clears and reads.
 */
void sj_table_marked_range(const sj_table *table, size_t segment, size_t range[2]);

/* The row whose key stands for an index value's. */
SJ_INLINE uint32_t sj_table_first_row(const sj_table *table, uint32_t value) {
    return table->groups ? table->groups[value].first_row : value;
}

/* As sj_keys_differ, for rows of `side` and the table's own. `records` are the former's, or NULL.
 */
size_t sj_table_differ(const sj_table *table, sj_side side, const sj_records *records,
                       const uint32_t *rows, const uint32_t *witnesses, size_t n, sj_mask *differ);

/* Different keys with one hash take successive codes, in the order of their arrival. The top half
 * stays, and with it the segment. */
SJ_INLINE uint64_t sj_next_code(uint64_t code, uint32_t steps) {
    return (code & ~(uint64_t)UINT32_MAX) | (uint32_t)(code + steps);
}
