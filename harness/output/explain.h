/* --explain: the plan that ran, what moved through each exchange, and why it was uneven. */
#pragma once

#include "base/base.h"

/* The joins' statistics must have profiles. */
void explain(const sj_stats *joins, size_t count, sj_kind kind);
