#include "base/arena.h"

#include "base/pages.h"

enum { SMALLEST_SLAB = 32 << 10 };

void sj_arena_init(sj_arena *arena, sj_budget *budget, int node, size_t expected) {
    *arena = (sj_arena){.budget = budget, .node = node};
    arena->next_slab = sj_clamp(expected, SMALLEST_SLAB, SJ_HUGE_PAGE);
}

/* Starts allocating from a slab of at least `size` bytes. If no spare slab is large enough, the
 * spares go back to the budget and a new slab is taken. */
static bool add_slab(sj_arena *arena, size_t size) {
    sj_slab **link = &arena->spare;
    while (*link && (*link)->size < size)
        link = &(*link)->next;
    if (!*link) {
        sj_budget_return(arena->budget, arena->spare);
        arena->spare = sj_budget_take(arena->budget, sj_max(size, arena->next_slab), arena->node);
        arena->next_slab = sj_min(arena->next_slab * 2, SJ_HUGE_PAGE);
        link = &arena->spare;
    }
    if (!*link)
        return false;
    sj_slab_move(link, &arena->slabs);
    arena->free = arena->slabs->data;
    arena->room = arena->slabs->size;
    return true;
}

void *sj_arena_allocate(sj_arena *arena, size_t size) {
    const size_t padded = sj_round_up(sj_max(size, 1), SJ_LINE);
    if (padded > arena->room && !add_slab(arena, padded))
        return NULL;
    char *block = arena->free;
    arena->free += padded;
    arena->room -= padded;
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    return block;
}

void *sj_arena_zeroed(sj_arena *arena, size_t size) {
    void *block = sj_arena_allocate(arena, size);
    return block ? memset(block, 0, size) : NULL;
}

void sj_arena_reset(sj_arena *arena) {
    while (arena->slabs) {
        ASAN_POISON_MEMORY_REGION(arena->slabs->data, arena->slabs->size);
        sj_slab_move(&arena->slabs, &arena->spare);
    }
    arena->room = 0;
}

void sj_arena_release(sj_arena *arena) {
    sj_arena_reset(arena);
    sj_budget_return(arena->budget, arena->spare);
    arena->spare = NULL;
}
