/* The default allocator. Large blocks are huge pages, which the thread that first writes them
 * draws from its own NUMA node. */
#pragma once

#include "base/base.h"

enum { SJ_HUGE_PAGE = 2 << 20 };

extern const sj_allocator sj_page_allocator;
