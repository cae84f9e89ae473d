/* The cells that a command line asks for. */
#pragma once

#include "command_line/options.h"

typedef struct {
    cell *cells; /* later axes vary faster; the caller frees the array */
    size_t count;
} sweep;

/* Exits, naming the flag, if any cell cannot be run here. */
sweep sweep_plan(const options *given, const sj_machine *machine);

/* The index of the first cell after `first` that differs from it on an axis before `end`; or the
 * number of cells, if none does. */
size_t sweep_next_change(const sweep *self, size_t first, axis_id end);
