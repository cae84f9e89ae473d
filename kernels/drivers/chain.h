/* A chain of joins: each join's output is the next one's left side.
 *
 * This is what the chain keeps between its joins: that output, and which of its columns it is
 * placed by. If those columns are among the next join's keys, the rows stay with their workers. */
#pragma once

#include "drivers/intermediate.h"
#include "drivers/placement.h"

/* A column whose values, where not NULL, equal those of one of the placement's keys. */
typedef struct {
    sj_key_source source;
    size_t key;
    sj_encoding encoding;
} sj_placed_column;

typedef struct {
    const sj_input *tables;
    sj_arena arena;
    sj_intermediate intermediates[2]; /* used in turn */
    sj_intermediate *output;          /* of the last join; NULL before the first */
    uint64_t padded_tables;           /* a bit for each table that an outer join may have padded */
    sj_placement placement;
    sj_placed_column *placed;
    size_t placed_count;
} sj_chain_state;

/* The tables and steps must have been checked. A failure here or below fails the budget's outcome.
 */
void sj_chain_init(sj_chain_state *chain, const sj_input *tables, const sj_step *steps,
                   size_t count, sj_budget *budget);
void sj_chain_release(sj_chain_state *chain);

/* The key columns of both sides of the step that joins table `table`. */
void sj_chain_inputs(sj_chain_state *chain, const sj_step *step, size_t table, sj_input inputs[2]);

sj_left_placement sj_chain_left_placement(const sj_chain_state *chain, const sj_step *step);

/* Where the next join's output goes; NULL on failure. */
sj_intermediate *sj_chain_next_output(sj_chain_state *chain, unsigned workers,
                                      size_t payload_bytes);

/* Moves on past a step that has run. `left` is what it was told, and `output` what it told back. */
void sj_chain_advance(sj_chain_state *chain, const sj_step *step, size_t table,
                      const sj_left_placement *left, const sj_output_placement *output);
