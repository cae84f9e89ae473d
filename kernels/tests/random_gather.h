/* Checking a join of whole tables, whose payloads are its own key columns and its row numbers. */
#pragma once

#include "tests/model.h"

/* Returns NULL, or how the joined table differs from these pairs and from the inputs' values. */
const char *compare_gathered(sj_context *context, const sj_input *left, const sj_input *right,
                             const sj_options *options, bool keep_order, pair_list *expected);
