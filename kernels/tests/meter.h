/* An allocator for tests that counts the live bytes, and can be told to fail one allocation. */
#pragma once

#include <stdatomic.h>

#include "base/pages.h"

typedef struct {
    atomic_long until_failure; /* allocations that succeed before one fails; negative for never */
    atomic_long live_bytes, most_bytes;
} meter;

static inline void *metered_allocate(void *state, size_t size, size_t alignment, int node) {
    meter *self = state;
    if (atomic_fetch_sub(&self->until_failure, 1) == 0)
        return NULL;
    const long live = atomic_fetch_add(&self->live_bytes, (long)size) + (long)size;
    if (live > self->most_bytes)
        self->most_bytes = live;
    return sj_page_allocator.allocate(NULL, size, alignment, node);
}

static inline void metered_release(void *state, void *memory, size_t size) {
    ((meter *)state)->live_bytes -= (long)size;
    sj_page_allocator.release(NULL, memory, size);
}

static inline sj_context_options metered(meter *with) {
    return (sj_context_options){.allocator = {metered_allocate, metered_release, with}};
}
