/* From what a lookup found to rows of output. */
#pragma once

#include "join/output.h"
#include "join/table.h"

/* A batch of index values, and the probe rows that found them. */
typedef struct {
    const uint32_t *values, *rows;
    size_t count;
} sj_matches;

/* Emits the values' build rows: beside their probe rows or, if there are none, alone. */
void sj_emit_matches(const sj_table *table, sj_matches found, sj_output *output);
