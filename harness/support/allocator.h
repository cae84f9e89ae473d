/* jemalloc behind the library's allocator hook: an arena for each NUMA node, in huge pages. */
#pragma once

#include "base/base.h"

/* Call once, before any other function here. */
sj_allocator allocator_start(void);

/* Zeroed memory on any node, for generated data. Exits if there is none. */
void *bulk_allocate(size_t size);
void bulk_free(void *memory);

/* jemalloc's name and version, for the result file. */
const char *allocator_version(void);
