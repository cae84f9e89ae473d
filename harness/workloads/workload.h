/* Generated inputs, and the answers that joining them must give. docs/benchmarks.md says how the
 * keys are drawn. */
#pragma once

#include "cells/axes.h"
#include "cells/key_types.h"
#include "workloads/oracle.h"

enum { MOST_COLUMNS = MOST_KEY_COLUMNS + 1, MOST_POPULAR = 258 };

typedef struct {
    sj_input input;
    sj_column columns[MOST_COLUMNS];
    void *values[MOST_COLUMNS];
    size_t value_bytes[MOST_COLUMNS];
    void *text;
    size_t text_bytes;
    uint8_t *validity;
    uint32_t *labels; /* across ranks: each row's label in its whole table */

    /* What --statistics exact tells the join: one row for each popular key. `popular_rows` indexes
     * the columns above, as a dictionary. */
    sj_input popular;
    sj_column popular_columns[MOST_KEY_COLUMNS];
    uint32_t popular_rows[MOST_POPULAR];
} workload_side;

typedef struct {
    workload_side sides[3];  /* the third in a chain only */
    const void *payloads[3]; /* by side; NULL without --payload */
    char payload_format[16]; /* as an Arrow column */
    oracle answers;
} workload;

bool workload_is_broadcast(const cell *shape);

/* An estimate of the most memory that a cell needs: its inputs, the join's scratch and its output.
 */
double workload_bytes(const cell *shape);

/* What --statistics tells a chain's second join of its left side, given what it tells the first. */
const sj_input *workload_popular_in_output(const cell *shape, const sj_input *popular);

/* Across ranks, each makes its own shard of every table, and all get the same answers. */
void workload_generate(workload *self, const cell *shape);
void workload_release(workload *self);
