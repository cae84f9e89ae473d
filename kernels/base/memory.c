/* The slab store, and the budgets that draw on it. Retained slabs lie on shelves: one list for each
 * size class and NUMA node. The store's lock guards the shelves and every budget. */
#include "base/memory.h"

#include "base/lock.h"
#include "base/pages.h"
#include "base/quota.h"

enum {
    NODE_SHELVES = 16, /* nodes beyond these share shelves; each slab knows its own */
    SIZE_SHELVES = 48, /* by the bit width of the size */
    /* Asking the system for its free memory costs more than a small join, so a join may take this
     * much before the default limit is looked up. */
    UNCHECKED_BYTES = 16 << 20,

    /* By default the store retains at most 1/4 of the available memory and 1/32 of the available
     * address space. The second share is small because lending gives no addresses back. */
    RETAINED_PART_OF_PAGES = 4,
    RETAINED_PART_OF_ADDRESSES = 32,
    /* Up to 1/64 of the available memory is retained without being lent. Lending costs a system
     * call for each slab, and this spares small joins that cost. */
    UNLENT_PART_OF_PAGES = 64,
};

struct sj_memory {
    sj_allocator allocator;
    atomic_size_t references;
    sj_lock lock;
    /* The most to retain, as asked for (0 for the default) and by default; and the most to retain
     * without lending it. */
    size_t asked_limit, default_limit, unlent_limit;
    bool keeps_pages; /* nothing is lent */
    size_t retained;  /* bytes on the shelves */
    size_t lent;      /* retained bytes that the system may take back */
    size_t ever_lent; /* bytes of the slabs, retained or in use, that were ever lent */
    sj_slab *shelves[NODE_SHELVES * SIZE_SHELVES];
};

static size_t retain_limit(const sj_memory *memory) {
    return memory->asked_limit ? memory->asked_limit : memory->default_limit;
}

/* Asks the system how much memory is available, and updates the store's default limits. Returns the
 * default memory limit of a join that already holds `used` bytes: nine tenths of what is available,
 * plus those bytes and the retained ones. */
static size_t survey(sj_memory *memory, size_t used) {
    const sj_headroom room = sj_find_headroom();
    const size_t own = memory->retained + used;
    const size_t available = room.pages - sj_min(room.pages, memory->ever_lent);
    memory->default_limit = sj_min((available + own) / RETAINED_PART_OF_PAGES,
                                   (room.addresses + own) / RETAINED_PART_OF_ADDRESSES);
    memory->unlent_limit = (available + own) / UNLENT_PART_OF_PAGES;
    return sj_min(available, room.addresses) / 10 * 9 + own;
}

sj_memory *sj_memory_create(const sj_allocator *allocator, size_t retain_limit) {
    sj_memory *memory = allocator->allocate(allocator->state, sizeof *memory, SJ_LINE, -1);
    if (memory) {
        *memory = (sj_memory){.allocator = *allocator, .asked_limit = retain_limit};
        atomic_init(&memory->references, 1);
        sj_lock_init(&memory->lock);
        survey(memory, 0);
    }
    return memory;
}

sj_memory *sj_memory_share(sj_memory *memory) {
    atomic_fetch_add(&memory->references, 1);
    return memory;
}

void sj_memory_drop(sj_memory *memory) {
    if (atomic_fetch_sub(&memory->references, 1) == 1) {
        sj_memory_trim(memory);
        sj_memory_free(memory, memory, sizeof *memory);
    }
}

void *sj_memory_allocate(sj_memory *memory, size_t size) {
    void *block = memory->allocator.allocate(memory->allocator.state, size, SJ_LINE, -1);
    return block ? memset(block, 0, size) : NULL;
}

void sj_memory_free(sj_memory *memory, void *block, size_t size) {
    if (block)
        memory->allocator.release(memory->allocator.state, block, size);
}

static sj_slab *create_slab(sj_memory *memory, size_t size, int node) {
    sj_slab *slab = sj_memory_allocate(memory, sizeof *slab);
    if (!slab)
        return NULL;
    const size_t alignment = size >= SJ_HUGE_PAGE ? SJ_HUGE_PAGE : SJ_LINE;
    char *data = memory->allocator.allocate(memory->allocator.state, size, alignment, node);
    if (!data) {
        sj_memory_free(memory, slab, sizeof *slab);
        return NULL;
    }
    ASAN_POISON_MEMORY_REGION(data, size);
    *slab = (sj_slab){.data = data, .size = size, .node = node};
    return slab;
}

void *sj_slab_use(const sj_slab *slab) {
    ASAN_UNPOISON_MEMORY_REGION(slab->data, slab->size);
    return slab->data;
}

static void destroy_slab(sj_memory *memory, sj_slab *slab) {
    memory->ever_lent -= slab->ever_lent ? slab->size : 0;
    sj_memory_free(memory, sj_slab_use(slab), slab->size);
    sj_memory_free(memory, slab, sizeof *slab);
}

/* Sizes are rounded up to one of a few, so that the next join finds slabs that fit. These are eight
 * steps to each doubling. */
static size_t close_size(size_t wanted) {
    return sj_round_up(wanted, sj_max(((size_t)1 << sj_bit_width(wanted - 1)) / 16, SJ_LINE));
}

/* For scratch, they are powers of two up to a huge page, and whole huge pages above it. */
static size_t coarse_size(size_t wanted) {
    const size_t power = (size_t)1 << sj_bit_width(wanted - 1);
    return power <= SJ_HUGE_PAGE ? power : sj_round_up(close_size(wanted), SJ_HUGE_PAGE);
}

static sj_slab **shelf(sj_memory *memory, size_t size, int node) {
    const size_t by_size = sj_min(sj_bit_width(size), SIZE_SHELVES - 1);
    return &memory->shelves[by_size * NODE_SHELVES + (unsigned)node % NODE_SHELVES];
}

static sj_slab *unshelve(sj_memory *memory, sj_slab **link) {
    sj_slab *slab = *link;
    *link = slab->next;
    slab->next = NULL;
    memory->retained -= slab->size;
    memory->lent -= slab->lent ? slab->size : 0;
    slab->lent = false;
    return slab;
}

/* The link to a retained slab of this size and node, or the end of their shelf. */
static sj_slab **link_to_retained(sj_memory *memory, size_t size, int node) {
    sj_slab **link = shelf(memory, size, node);
    while (*link && ((*link)->size != size || (*link)->node != node))
        link = &(*link)->next;
    return link;
}

/* A slab whose pages the system has taken is replaced. Its mapping has been split into small pages,
 * and would stay so, with 512 faults for each one of a new slab. */
static sj_slab *find_retained(sj_memory *memory, size_t size, int node) {
    for (sj_slab **link; *(link = link_to_retained(memory, size, node));) {
        if (!(*link)->lent || !sj_pages_were_taken((*link)->data))
            return unshelve(memory, link);
        destroy_slab(memory, unshelve(memory, link));
    }
    return NULL;
}

/* Frees retained slabs, the largest first, until at most `keep` bytes remain. */
static void evict(sj_memory *memory, size_t keep) {
    for (size_t i = SJ_COUNT(memory->shelves); i-- > 0 && memory->retained > keep;)
        while (memory->shelves[i] && memory->retained > keep)
            destroy_slab(memory, unshelve(memory, &memory->shelves[i]));
}

/* Locks the store. The first lock after a fork frees the inherited slabs, since the child would
 * have to copy their pages to use them, and returns their size. If the fork caught the shelves in
 * the middle of a change, the slabs are abandoned instead. */
static size_t lock(sj_memory *memory) {
    const sj_locked locked = sj_lock_acquire(&memory->lock, 0);
    if (locked == SJ_LOCKED_MID_CHANGE) {
        memset((void *)memory->shelves, 0, sizeof memory->shelves);
        memory->retained = memory->lent = 0;
    }
    const size_t inherited = locked == SJ_LOCKED_AFTER_FORK ? memory->retained : 0;
    if (inherited)
        evict(memory, 0);
    return inherited;
}

static void lock_for(sj_budget *budget) {
    if (budget->has_locked)
        sj_lock_acquire_again(&budget->memory->lock);
    else
        lock(budget->memory);
    budget->has_locked = true;
}

size_t sj_memory_trim(sj_memory *memory) {
    size_t freed = lock(memory);
    freed += memory->retained;
    evict(memory, 0);
    sj_lock_release(&memory->lock);
    return freed;
}

void sj_memory_set_retain_limit(sj_memory *memory, size_t bytes) {
    lock(memory);
    memory->asked_limit = bytes;
    evict(memory, retain_limit(memory));
    sj_lock_release(&memory->lock);
}

static bool holds_too_much(const sj_memory *memory) {
    return memory->retained - memory->lent > memory->unlent_limit;
}

/* Lends retained slabs of a huge page or more to the system, until the rest are within
 * unlent_limit. Blocks from the caller's allocator are never lent: they may be locked, shared or
 * filled in advance. */
static void lend(sj_memory *memory) {
    if (memory->keeps_pages || memory->allocator.allocate != sj_page_allocator.allocate)
        return;
    for (size_t i = SJ_COUNT(memory->shelves); i-- > 0 && holds_too_much(memory);)
        for (sj_slab *slab = memory->shelves[i]; slab && holds_too_much(memory);
             slab = slab->next) {
            if (slab->lent || slab->size < SJ_HUGE_PAGE)
                continue;
            sj_pages_lend(slab->data, slab->size);
            memory->lent += slab->size;
            memory->ever_lent += slab->ever_lent ? 0 : slab->size;
            slab->lent = slab->ever_lent = true;
        }
}

void sj_memory_set_lending(sj_memory *memory, bool lends) {
    lock(memory);
    memory->keeps_pages = !lends;
    lend(memory);
    sj_lock_release(&memory->lock);
}

void sj_memory_lend_idle(sj_memory *memory) {
    lock(memory);
    evict(memory, retain_limit(memory));
    lend(memory);
    sj_lock_release(&memory->lock);
}

/* Retains each slab of the list that fits under the limit, and frees the others. */
static void shelve(sj_memory *memory, sj_slab *slabs) {
    while (slabs) {
        sj_slab *slab = slabs;
        if (memory->retained + slab->size > retain_limit(memory)) {
            slabs = slab->next;
            destroy_slab(memory, slab);
            continue;
        }
        ASAN_POISON_MEMORY_REGION(slab->data, slab->size);
        memory->retained += slab->size;
        sj_slab_move(&slabs, shelf(memory, slab->size, slab->node));
    }
}

void sj_memory_recycle(sj_memory *memory, sj_slab *slabs) {
    if (!slabs)
        return;
    lock(memory);
    shelve(memory, slabs);
    lend(memory);
    sj_lock_release(&memory->lock);
}

static void refund(sj_budget *budget, size_t size) {
    for (; budget; budget = budget->parent)
        budget->used -= size;
}

void sj_budget_return(sj_budget *budget, sj_slab *slabs) {
    if (!slabs) /* as in an arena that was never initialised, and has no budget */
        return;
    lock_for(budget);
    for (const sj_slab *slab = slabs; slab; slab = slab->next)
        refund(budget, slab->size);
    shelve(budget->memory, slabs);
    sj_lock_release(&budget->memory->lock);
}

static sj_budget *root_of(sj_budget *budget) {
    while (budget->parent)
        budget = budget->parent;
    return budget;
}

/* Surveys the system once for each join, and gives a budget without a limit the default one. */
static void settle_limit(sj_budget *root) {
    if (root->surveyed)
        return;
    const size_t room = survey(root->memory, root->used);
    root->limit = root->limit ? root->limit : sj_max(room, 1);
    root->surveyed = true;
}

sj_balance sj_budget_balance(sj_budget *budget) {
    sj_budget *root = root_of(budget);
    lock_for(budget);
    settle_limit(root);
    const sj_balance balance = {root->limit, root->limit - sj_min(root->used, root->limit)};
    sj_lock_release(&budget->memory->lock);
    return balance;
}

static sj_slab *take(sj_budget *budget, size_t size, int node) {
    sj_memory *memory = budget->memory;
    sj_budget *root = root_of(budget);

    lock_for(budget);
    const size_t needed = root->used + size;
    /* A slab that is at hand takes no more of the system's memory. */
    sj_slab **at_hand = link_to_retained(memory, size, node);
    if (needed > UNCHECKED_BYTES && (!*at_hand || (*at_hand)->lent))
        settle_limit(root);
    const size_t limit = root->limit ? root->limit : SIZE_MAX;
    sj_slab *slab = NULL;
    if (needed <= limit) {
        for (sj_budget *charged = budget; charged; charged = charged->parent) {
            charged->used += size;
            charged->peak = sj_max(charged->peak, charged->used);
        }
        slab = find_retained(memory, size, node);
        if (!slab) {
            /* No retained slab fits. Free enough of them that the retained bytes and this join's
             * together stay within the limits. */
            const size_t ceiling = sj_min(limit, retain_limit(memory));
            evict(memory, ceiling - sj_min(needed, ceiling));
        }
    }
    sj_lock_release(&memory->lock);

    if (needed > limit) {
        sj_fail(budget->outcome, SJ_NO_MEMORY,
                "the join needs more than the memory limit of %zu bytes", limit);
    } else if (!slab && !(slab = create_slab(memory, size, node))) {
        sj_fail(budget->outcome, SJ_NO_MEMORY, "out of memory allocating %zu bytes", size);
        lock_for(budget);
        refund(budget, size);
        sj_lock_release(&memory->lock);
    }
    return slab;
}

sj_slab *sj_budget_take(sj_budget *budget, size_t size, int node) {
    return take(budget, coarse_size(size), node);
}

sj_slab *sj_budget_take_closely(sj_budget *budget, size_t size) {
    return take(budget, close_size(size), -1);
}
