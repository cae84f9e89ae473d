/* --list and --dump: cells and workloads on standard output, so that other programs can use the
 * harness's generators. */
#pragma once

#include "command_line/sweep.h"

/* One line of JSON for each cell. */
void list_cells(const sweep *plan);

/* One line of JSON that describes the columns, and then their Arrow buffers. */
void dump_workload(const sweep *plan);
