/* An arena: one thread's bump allocator, over slabs from its NUMA node. Allocations are freed all
 * together, never one by one. */
#pragma once

#include "base/memory.h"

typedef struct {
    sj_budget *budget;
    int node;
    size_t next_slab; /* the least size of the next new slab; doubles up to a huge page */
    sj_slab *slabs;   /* in use, the newest first */
    sj_slab *spare;   /* emptied by sj_arena_reset */
    char *free;       /* the unused part of the newest slab */
    size_t room;      /* bytes at `free` */
} sj_arena;

/* `expected` is a guess at the bytes needed. It sizes the first slab, up to a huge page. */
void sj_arena_init(sj_arena *arena, sj_budget *budget, int node, size_t expected);

/* Both return memory aligned to a cache line. On failure they fail the join and return NULL. */
void *sj_arena_allocate(sj_arena *arena, size_t size);
void *sj_arena_zeroed(sj_arena *arena, size_t size);

/* Forgets every allocation but keeps the slabs, which are warm in this thread's cache. */
void sj_arena_reset(sj_arena *arena);
void sj_arena_release(sj_arena *arena);
