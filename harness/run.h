/* The things that skewjoin-bench can do. */
#pragma once

#include "record.h"
#include "sweep.h"

/* These return how many of their cells failed. */
size_t run_sweep(const sweep *plan, sj_context *context, record *results);
size_t run_kernels(record *results, const sj_machine *machine);

/* These write to standard output. */
void list_cells(const sweep *plan);
void dump_workload(const sweep *plan);
