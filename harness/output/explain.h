/* --explain: the plan that ran, what moved through each exchange, and why it was uneven. */
#pragma once

#include "base/base.h"

/* The joins must have been run with sj_options.profile set. */
void explain(const sj_stats *joins, size_t count, sj_kind kind);
