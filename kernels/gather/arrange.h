/* Arranging: choosing the order of a joined table's rows, before its columns are gathered.
 *
 * A join gives its pairs in the order that suits it. Putting them in the order of one side lets
 * that side's columns be read straight through. If each of its rows then appears exactly once, its
 * columns need not be copied at all. */
#pragma once

#include "join/team.h"

typedef struct {
    /* The output's rows, in order. A side's row is missing if its pointer is NULL, or if it is
     * SJ_NO_ROW. */
    const sj_pairs *pieces;
    size_t *starts; /* each piece's first output row, and then the number of rows */
    size_t count;

    bool padded[2];    /* by side: some output rows have no row of this side */
    bool ascending[2]; /* its rows come in long ascending stretches */
    bool unchanged[2]; /* output row i is its row i; the pieces then leave its rows out */
} sj_arrangement;

/* What is wanted of the arrangement. */
typedef struct {
    const sj_result *joined;
    sj_kind kind;
    bool keep_order;     /* the left side's order is required */
    size_t row_bytes[2]; /* of the columns that will be gathered from each side */
} sj_arrange_goal;

/* The arrangement is in the team's arena. False if the job has failed. */
bool sj_arrange(sj_team *team, const sj_arrange_goal *goal, sj_arrangement *arrangement);

/* Copies one side's row numbers for n output rows from `first` on, with SJ_NO_ROW for a missing
 * one. */
void sj_arranged_rows(const sj_arrangement *arrangement, const sj_primitives *simd, sj_side side,
                      size_t first, size_t n, uint32_t *rows);

/* For arrange.c: sorts the pieces that have left rows into one piece, by left row. */
bool sj_sort_by_left(sj_team *team, const sj_result *joined, size_t listed, sj_pairs *sorted);
