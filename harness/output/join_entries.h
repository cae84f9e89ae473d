/* The fields that a join's entries have in the result file. docs/results.md lists them. */
#pragma once

#include "measure/trial.h"

/* Adds the cell's axes and figures to each of its entries, and further details to the first. */
void describe_join_entries(const trial *measured, const timing *timed);
