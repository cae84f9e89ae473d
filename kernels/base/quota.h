/* What the machine, the process's cgroups and its resource limits allow. sj_available_memory is
 * defined here too. */
#pragma once

#include "base/base.h"

/* The bytes that the process could still take. */
typedef struct {
    size_t pages; /* bytes of real memory, counting what the system can reclaim */
    /* Bytes of address space, under ulimit or strict overcommit; otherwise SJ_UNLIMITED. Only
     * unmapping gives these back. */
    size_t addresses;
} sj_headroom;

/* No limit. It is well below SIZE_MAX so that sizes can be added to it. */
#define SJ_UNLIMITED (SIZE_MAX / 4)

sj_headroom sj_find_headroom(void);

/* The bytes of address space left under ulimit -v alone. */
size_t sj_addresses_left(void);

/* The CPU time allowed, in whole CPUs; SIZE_MAX without a quota. */
size_t sj_cpu_quota(void);
