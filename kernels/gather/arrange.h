/* Arranging: choosing the order of a joined table's rows, before its columns are gathered.
 *
 * A join gives its pairs in the order that suits it. Putting them in the order of one side, the
 * leading one, lets that side's columns be read straight through. If each of its rows then appears
 * exactly once, its columns need not be copied at all. */
#pragma once

#include "join/team.h"

/* A finished join's output. */
typedef struct {
    const sj_result *result;
    sj_rule rule;
    sj_partners partners; /* its side is the leading one; the result's chunks have the rest */
    sj_slab *slabs; /* hold both, and are charged to the team; NULL once they have been returned */
} sj_joined;

typedef struct {
    /* The output's rows, in order: first the blocks of partners, and then the pieces. */
    sj_partners partners;
    size_t block_count;
    sj_pairs *pieces;
    size_t piece_count;
    size_t *starts; /* the first output row of each of those, and then the number of rows */

    bool padded[2];    /* by side: some output rows have no row of this side */
    bool ascending[2]; /* its rows come in long ascending stretches */
    bool in_place[2];  /* output row i is its row i, as far as it has rows */
} sj_arrangement;

/* `row_bytes` are those of the columns that will be gathered from the leading side. With
 * `keep_order`, its order is required. The arrangement lasts as long as the team and joined->slabs.
 * If it needs nothing in those slabs, they are returned. False if the job has failed. */
bool sj_arrange(sj_team *team, sj_joined *joined, size_t row_bytes, bool keep_order,
                sj_arrangement *arrangement);

/* Copies one side's row numbers for n output rows from `first` on, with SJ_NO_ROW for a missing
 * one. `rows` needs SJ_SLACK elements to spare. */
void sj_arranged_rows(const sj_arrangement *arrangement, const sj_primitives *simd, sj_side side,
                      size_t first, size_t n, uint32_t *rows);

/* ---- Within the folder ---- */

SJ_INLINE const uint32_t *sj_rows_of(const sj_pairs *pairs, sj_side side) {
    return side == SJ_LEFT ? pairs->left : pairs->right;
}

SJ_INLINE void sj_joined_release(sj_team *team, sj_joined *joined) {
    sj_budget_return(&team->budget, joined->slabs);
    joined->slabs = NULL;
}

/* sort.c: sorts the `listed` pairs that have a row of the leading side, by that row. It releases
 * the joined pairs as soon as it has read them. */
sj_pairs sj_sort_pairs(sj_team *team, sj_joined *joined, size_t listed);
