/* Running a random case across ranks, each of which gets a random part of both tables. */
#pragma once

#include "tests/dice.h"

typedef struct {
    const model_table *tables;
    const test_input *inputs; /* the whole of each */
    const column_style *styles[2];
    sj_options options;
} cluster_case;

/* Returns NULL, or what is wrong. The ranks are tuned as `context` is. */
const char *compare_across_ranks(dice *self, const sj_context *context, const cluster_case *join,
                                 pair_list *expected);
