#include "base/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A multiple of every system's small page. */
enum { LARGEST_PAGE = 64 << 10 };

/* mmap aligns only to a small page, so a large block is mapped with a huge page to spare and
 * trimmed at both ends. */
static void *allocate(void *state, size_t size, size_t alignment, int node) {
    (void)state, (void)node;
    if (size < SJ_HUGE_PAGE)
        return aligned_alloc(alignment, sj_round_up(size, alignment));

    size = sj_round_up(size, LARGEST_PAGE);
    char *mapped =
        mmap(NULL, size + SJ_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    const size_t lead = -(uintptr_t)mapped % SJ_HUGE_PAGE;
    if (lead)
        munmap(mapped, lead);
    munmap(mapped + lead + size, SJ_HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
    madvise(mapped + lead, size, MADV_HUGEPAGE);
#endif
    return mapped + lead;
}

static void release(void *state, void *memory, size_t size) {
    (void)state;
    if (size < SJ_HUGE_PAGE)
        free(memory);
    else
        munmap(memory, sj_round_up(size, LARGEST_PAGE));
}

void sj_pages_lend(void *block, size_t size) {
    madvise(block, size, MADV_FREE);
}

bool sj_pages_were_taken(void *block) {
    unsigned char resident = 1;
    return mincore(block, 1, &resident) == 0 && !(resident & 1);
}

const sj_allocator sj_page_allocator = {allocate, release, NULL};
