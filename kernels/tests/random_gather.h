/* Checking a join of whole tables, whose payloads are its own key columns and its row numbers. */
#pragma once

#include "arrow/export.h"
#include "tests/model.h"

/* Returns NULL, or how the joined table differs from these pairs and from the inputs' values. */
const char *compare_gathered(sj_context *context, const sj_input *left, const sj_input *right,
                             const sj_options *options, bool keep_order, pair_list *expected);

bool can_be_gathered(const sj_column *column);

/* Whether a gathered column has the values of these rows of one of the input's columns. */
bool column_follows_rows(const sj_owned_column *made, const sj_input *input, size_t key,
                         const uint32_t *rows, size_t count);
