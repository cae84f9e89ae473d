/* Generated inputs, and the answers that joining them must give. docs/benchmarks.md has the model.
 */
#pragma once

#include "axes.h"
#include "key_types.h"
#include "oracle.h"

typedef enum { LAYOUT_SPREAD, LAYOUT_DENSE, LAYOUT_SORTED } layout;

/* NULL past the last. */
const char *layout_name(size_t index);

typedef struct {
    sj_input input;
    sj_column columns[MOST_KEY_COLUMNS];
    void *values[MOST_KEY_COLUMNS];
    size_t value_bytes[MOST_KEY_COLUMNS];
    void *text;
    size_t text_bytes;
    uint8_t *validity;
} workload_side;

typedef struct {
    workload_side sides[2];
    oracle answers;
} workload;

/* About the most memory that a cell needs: inputs, the join's scratch and its output. */
double workload_bytes(const cell *shape);

void workload_generate(workload *self, const cell *shape);
void workload_release(workload *self);
