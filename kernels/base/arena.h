/* One thread's bump allocator over slabs of its NUMA node. Nothing is freed on its own. */
#pragma once

#include "base/memory.h"

typedef struct {
    sj_budget *budget;
    int node;
    size_t next_slab; /* the least size of the next one */
    sj_slab *slabs;   /* in use, the newest first */
    sj_slab *spare;   /* emptied by sj_arena_reset */
    char *free;
    size_t room;
} sj_arena;

/* `expected` bytes decides whether the first slab is worth a huge page. */
void sj_arena_init(sj_arena *arena, sj_budget *budget, int node, size_t expected);

/* Aligned to a cache line; or NULL, and the join has failed. */
void *sj_arena_allocate(sj_arena *arena, size_t size);
void *sj_arena_zeroed(sj_arena *arena, size_t size);

/* Forgets every allocation but keeps the slabs, which are warm in this thread's cache. */
void sj_arena_reset(sj_arena *arena);
void sj_arena_release(sj_arena *arena);
