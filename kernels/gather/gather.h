/* Gathering: from a join's pairs and the two sides' other columns, their payload, to the joined
 * table.
 *   1. The join's output is put in the order of the larger side (arrange.c).
 *   2. A column whose rows are unchanged is shared, even if rows without a partner follow them.
 *      Each other one is opened (column.c).
 *   3. If the smaller side will be read at random, it is packed into rows (pack.c).
 *   4. Threads take morsels of output rows, locate them (locate.c), and gather every column. */
#pragma once

#include "arrow/export.h"
#include "gather/arrange.h"

#define SJ_NO_COLUMN SIZE_MAX
#define SJ_ROW_NUMBERS (SIZE_MAX - 1) /* as a column: the side's row numbers, as uint32 */

/* One column of the joined table. */
typedef struct {
    /* By side: a column of its payload, or SJ_NO_COLUMN. If there are two, of one type, a row has
     * the left one's value, or the right one's if it has no left row. */
    size_t from[2];
    const char *name; /* for messages */
    /* For a column of fixed width, the value to store in a padded row. Default: zeros. */
    const void *padding;
} sj_output_column;

typedef struct {
    /* By side, row for row with the join's keys. NULL for a side that gives no column. */
    const sj_input *payloads[2];

    bool imported; /* they come from sj_import_read, and the output keeps them alive */
    const sj_output_column *columns;
    size_t count;
    bool keep_order; /* the rows come in the left side's order, and those without one last */
    bool contiguous; /* a gathered column of fixed width must be one chunk */

    /* By side, if its payload has arrived over a network: the table that this rank sent, and what
     * holds each column's memory. */
    const sj_input *sent[2];
    sj_owned_column *const *owners[2];
} sj_gather_plan;

typedef struct {
    sj_owned_column **columns; /* the caller's array, for plan->count columns */
    bool unchanged[2];         /* by side: output row i is its row i, and its columns are shared */
    bool padded[2];            /* some output rows have no row of this side */
    size_t rows;               /* of the output */
} sj_gathered;

/* Whether the payloads are sound, have so many rows, and have columns that can be gathered. */
sj_status sj_gather_check(const sj_gather_plan *plan, const size_t rows[2], sj_error *error);

/* The side whose order the output should have: the larger one, unless the plan says otherwise. */
sj_side sj_leading_side(const sj_gather_plan *plan, const size_t rows[2]);

/* Runs on the team's driver. The caller releases the columns, of which a failure leaves some NULL.
 */
void sj_gather_columns(sj_team *team, const sj_gather_plan *plan, sj_joined *joined,
                       sj_gathered *gathered);
