/* The two kinds of timed run: a sweep of joins, or the primitives with the machine's limits. */
#pragma once

#include "command_line/sweep.h"
#include "output/record.h"

/* These return how many of their cells failed. */
size_t run_sweep(const sweep *plan, sj_context *context, record *results);
size_t run_kernels(record *results, const sj_machine *machine);
