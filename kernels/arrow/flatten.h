/* Turning a column into one chunk without dictionaries, so that row numbers can index it
 * directly. */
#pragma once

#include "arrow/source.h"

/* Copies the column only if it is chunked or encoded, and then at most 32 bytes a row. Strings and
 * longer values are pointed at, since many rows may share one. On failure the join has failed. */
bool sj_flatten(const sj_input *input, size_t column, sj_column *flat, sj_arena *arena);
