/* Generating the rows' payloads, and checking those of a result. Each is a function of its table
 * and row, so the check needs no second copy of the input. */
#pragma once

#include "base/base.h"

/* `width` bytes for each of a table's rows from `first` on, to be freed with bulk_free. */
void *payloads_generate(size_t table, size_t first, size_t rows, size_t width);

/* The number of payloads in the result that are not those of their row. */
uint64_t payloads_wrong(const sj_result *result, size_t width);
