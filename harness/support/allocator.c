/* Creates jemalloc's arenas, with a hook that asks for huge pages and binds them to a node. */
#include "support/allocator.h"

#include <hwloc.h>
#include <jemalloc/jemalloc.h>
#include <sys/mman.h>

#include "support/fatal.h"

typedef struct {
    extent_hooks_t hooks;       /* must be first: map_extent casts its address to the arena's */
    hwloc_const_nodeset_t node; /* NULL: any node */
    unsigned index;
} arena;

/* jemalloc's arenas last as long as the process, so what their hooks use must too. */
static hwloc_topology_t topology;
static extent_hooks_t *default_hooks;
static arena *arenas; /* [0] for any node, then [node's number + 1] */

static void *map_extent(extent_hooks_t *hooks, void *address, size_t size, size_t alignment,
                        bool *zero, bool *commit, unsigned index) {
    const arena *self = (const arena *)hooks;
    /* Before jemalloc 5.3, the default hook reads the settings of the arena that it is given. This
     * hook is first called while its own arena is being created, so it names arena 0 instead. */
    (void)index;
    void *extent = default_hooks->alloc(default_hooks, address, size, alignment, zero, commit, 0);
    if (!extent)
        return NULL;
    /* Either call may fail harmlessly. Where binding is forbidden, a page goes to the node of the
     * thread that first touches it. */
    madvise(extent, size, MADV_HUGEPAGE);
    if (self->node)
        hwloc_set_area_membind(topology, extent, size, self->node, HWLOC_MEMBIND_BIND,
                               HWLOC_MEMBIND_BYNODESET);
    return extent;
}

static void create_arena(arena *self, hwloc_const_nodeset_t node) {
    *self = (arena){.hooks = *default_hooks, .node = node};
    self->hooks.alloc = map_extent;
    extent_hooks_t *hooks = &self->hooks;
    size_t size = sizeof self->index;
    if (mallctl("arenas.create", &self->index, &size, &hooks, sizeof(extent_hooks_t *)) != 0)
        die(EXIT_WRONG, "jemalloc cannot create an arena");
}

static int flags_for(int node) {
    return MALLOCX_ARENA(arenas[node + 1].index) | MALLOCX_TCACHE_NONE;
}

static void *allocate(void *state, size_t size, size_t alignment, int node) {
    (void)state;
    return mallocx(size, flags_for(node) | MALLOCX_ALIGN(alignment));
}

static void release(void *state, void *memory, size_t size) {
    (void)state, (void)size;
    bulk_free(memory);
}

sj_allocator allocator_start(void) {
    size_t size = sizeof(extent_hooks_t *);
    if (hwloc_topology_init(&topology) != 0 || hwloc_topology_load(topology) != 0 ||
        mallctl("arena.0.extent_hooks", &default_hooks, &size, NULL, 0) != 0)
        die(EXIT_WRONG, "cannot set up jemalloc's arenas");
    const int last_node = hwloc_bitmap_last(hwloc_topology_get_topology_nodeset(topology));
    arenas = must(calloc((size_t)last_node + 2, sizeof *arenas));
    create_arena(&arenas[0], NULL);
    for (hwloc_obj_t node = NULL;
         (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node));)
        create_arena(&arenas[node->os_index + 1], node->nodeset);
    return (sj_allocator){allocate, release, NULL};
}

void *bulk_allocate(size_t size) {
    return must(mallocx(sj_max(size, 1), flags_for(-1) | MALLOCX_ZERO | MALLOCX_ALIGN(SJ_LINE)));
}

void bulk_free(void *memory) {
    if (memory)
        dallocx(memory, MALLOCX_TCACHE_NONE);
}

const char *allocator_version(void) {
    return "jemalloc " JEMALLOC_VERSION;
}
