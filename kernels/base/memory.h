/* The store that keeps slabs of memory between joins, and the budget that limits one join.
 *
 * Touching fresh pages costs as much as a join, so released slabs are retained, by NUMA node and
 * size, up to a limit. Between calls, all but a few are lent: the system may take their pages back
 * if it runs short. A context and each of its results hold a reference to the store. */
#pragma once

#include "base/error.h"

typedef struct sj_slab {
    struct sj_slab *next;
    char *data;
    size_t size;
    int node;
    bool lent;      /* lent to the system since it was last used */
    bool ever_lent; /* the system goes on counting its pages as available, even in use */
} sj_slab;

/* Moves the first slab of one list to the front of another. */
SJ_INLINE void sj_slab_move(sj_slab **from, sj_slab **to) {
    sj_slab *slab = *from;
    *from = slab->next;
    slab->next = *to;
    *to = slab;
}

/* Returns the slab's data, for use as one block. Until then AddressSanitizer forbids access. */
void *sj_slab_use(const sj_slab *slab);

typedef struct sj_memory sj_memory;

/* Creates a store with one reference. A `retain_limit` of 0 means a share of the available memory.
 * sj_memory_share adds a reference, and dropping the last one frees the store. */
sj_memory *sj_memory_create(const sj_allocator *allocator, size_t retain_limit);
sj_memory *sj_memory_share(sj_memory *memory);
void sj_memory_drop(sj_memory *memory);

/* Frees the retained slabs and returns their size. */
size_t sj_memory_trim(sj_memory *memory);
void sj_memory_set_retain_limit(sj_memory *memory, size_t bytes);
void sj_memory_set_lending(sj_memory *memory, bool lends);

/* For the end of a call: frees the slabs over the retain limit, and lends most of the others. */
void sj_memory_lend_idle(sj_memory *memory);

/* Zeroed memory for bookkeeping, straight from the allocator and charged to no budget. */
void *sj_memory_allocate(sj_memory *memory, size_t size);
void sj_memory_free(sj_memory *memory, void *block, size_t size);

/* Takes back a list of slabs whose join has ended. */
void sj_memory_recycle(sj_memory *memory, sj_slab *slabs);

/* The bytes of slabs that one join holds, and their limit. The store's lock guards it. */
typedef struct sj_budget {
    sj_memory *memory;
    sj_outcome *outcome;
    size_t limit;             /* 0: the default, found when first needed */
    struct sj_budget *parent; /* also charged, and the root's limit applies; may be NULL */
    size_t used, peak;
    bool surveyed;          /* the system has been asked for its free memory */
    atomic_bool has_locked; /* has locked the store before, so needs no check for a fork */
} sj_budget;

typedef struct {
    size_t limit, unused;
} sj_balance;

/* The limit of the root budget, and how much of it is unused. */
sj_balance sj_budget_balance(sj_budget *budget);

/* Returns a slab of at least `size` bytes. On failure it fails the join and returns NULL. */
sj_slab *sj_budget_take(sj_budget *budget, size_t size, int node);
/* The same for a part of a result, on any node. It is at most an eighth larger than was asked. */
sj_slab *sj_budget_take_closely(sj_budget *budget, size_t size);
void sj_budget_return(sj_budget *budget, sj_slab *slabs);

/* Macros that show AddressSanitizer the bounds of allocations within a slab. They do nothing where
 * the sanitizer's header is not installed. */
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif
