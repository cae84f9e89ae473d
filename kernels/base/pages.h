/* The default allocator. Large blocks are huge pages, which the thread that first writes them
 * draws from its own NUMA node. */
#pragma once

#include "base/base.h"

enum { SJ_HUGE_PAGE = 2 << 20 };

extern const sj_allocator sj_page_allocator;

/* Lets the system take back the pages of a large block if it runs short, until they are next
 * written. The block's contents are lost. */
void sj_pages_lend(void *block, size_t size);

/* Whether the system has taken a lent block's pages, as far as its first one tells. */
bool sj_pages_were_taken(void *block);
