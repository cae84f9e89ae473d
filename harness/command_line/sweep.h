/* The cells that a command line asks for. */
#pragma once

#include "command_line/options.h"

typedef struct {
    cell *cells; /* in the order of axis_id; free() them */
    size_t count;
} sweep;

/* Exits, naming the flag, if any cell cannot be run here. */
sweep sweep_plan(const options *given, const sj_machine *machine);

/* The end of the run of cells from `first` on that agree on every axis before `end`. */
size_t sweep_run_end(const sweep *self, size_t first, axis_id end);
