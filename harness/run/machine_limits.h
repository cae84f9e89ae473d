/* The limits: the best rates of this machine's memory, with which primitives and joins are
 * compared. */
#pragma once

#include "output/record.h"

/* Measures, prints and records the limits. Returns the bytes a second that one thread reads plus
 * writes when it copies within the cache; 0 if interrupted. */
double measure_limits(record *results, const sj_machine *machine);
