#include "runtime/topology.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/linux.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/quota.h"

/* Keeps hwloc from visiting other CPUs to identify them. Older versions have no such flag. */
#if HWLOC_API_VERSION >= 0x20500
#define STAY_ON_ALLOWED_CPUS HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING
#else
#define STAY_ON_ALLOWED_CPUS 0
#endif

/* Cache sizes for machines that report none. Guessing too low costs less than guessing too high. */
enum { ASSUMED_L2 = 512 << 10, ASSUMED_L3_IN_L2S = 8 };

typedef struct {
    sj_place place;
    unsigned sibling; /* 0 for a core's first allowed hardware thread */
    unsigned turn;    /* how many CPUs of the same node and sibling rank come before it */
} candidate;

static int compare_candidates(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    if (a->sibling != b->sibling)
        return a->sibling < b->sibling ? -1 : 1;
    if (a->turn != b->turn)
        return a->turn < b->turn ? -1 : 1;
    return a->place.node - b->place.node;
}

/* Counts the CPUs, cores and nodes, and lists the CPUs in the order that threads take them: one on
 * every core before any core's second, alternating between NUMA nodes. */
static bool plan_places(sj_topology *topology) {
    sj_machine *machine = &topology->machine;
    machine->cpus = (unsigned)hwloc_get_nbobjs_by_type(topology->hwloc, HWLOC_OBJ_PU);
    candidate *all = calloc(machine->cpus, sizeof *all);
    machine->places = topology->places = calloc(machine->cpus, sizeof *topology->places);
    if (!all || !topology->places) {
        free(all);
        return false;
    }
    for (unsigned i = 0; i < machine->cpus; i++) {
        const struct hwloc_obj *pu = hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_PU, i);
        candidate *next = &all[i];
        next->place = (sj_place){(int)pu->os_index, hwloc_bitmap_first(pu->nodeset)};
        next->sibling = pu->parent->type == HWLOC_OBJ_CORE ? pu->sibling_rank : 0;
        for (const candidate *earlier = all; earlier < next; earlier++)
            next->turn += earlier->place.node == next->place.node && //
                          earlier->sibling == next->sibling;
        machine->cores += next->sibling == 0;
        machine->nodes += next->sibling == 0 && next->turn == 0;
    }
    qsort(all, machine->cpus, sizeof *all, compare_candidates);
    for (unsigned i = 0; i < machine->cpus; i++)
        topology->places[i] = all[i].place;
    free(all);
    return true;
}

static size_t cache_size(hwloc_topology_t hwloc, hwloc_obj_type_t level, size_t otherwise) {
    const struct hwloc_obj *cache = hwloc_get_obj_by_type(hwloc, level, 0);
    return cache && cache->attr->cache.size ? cache->attr->cache.size : otherwise;
}

static void describe(sj_topology *topology) {
    sj_machine *machine = &topology->machine;
    hwloc_obj_t package = hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_PACKAGE, 0);
    const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    machine->cpu_model = model ? model : "unknown";
    machine->l2_bytes = cache_size(topology->hwloc, HWLOC_OBJ_L2CACHE, ASSUMED_L2);
    machine->l3_bytes =
        cache_size(topology->hwloc, HWLOC_OBJ_L3CACHE, machine->l2_bytes * ASSUMED_L3_IN_L2S);
    machine->default_threads =
        (unsigned)sj_clamp(sj_min(machine->cores, sj_cpu_quota()), 1, SJ_MAX_THREADS);
}

/* Restricts the topology to the CPUs that the main thread may use. hwloc would allow those of any
 * thread, but sched_setaffinity changes only one thread, so some library's idle threads would keep
 * the old CPUs allowed. */
static bool restrict_to_main_thread(const sj_topology *topology) {
    hwloc_topology_t hwloc = topology->hwloc;
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    const bool done = cpus && (!hwloc_topology_is_thissystem(hwloc) ||
                               (hwloc_linux_get_tid_cpubind(hwloc, topology->process, cpus) == 0 &&
                                hwloc_topology_restrict(hwloc, cpus, 0) == 0));
    hwloc_bitmap_free(cpus);
    return done;
}

sj_status sj_topology_load(sj_topology *topology, sj_error *error) {
    *topology = (sj_topology){.process = getpid()};
    sched_getaffinity(topology->process, sizeof topology->affinity, &topology->affinity);
    /* HWLOC_THISSYSTEM=0 overrides this flag, as a synthetic topology needs. */
    const unsigned long flags = HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | STAY_ON_ALLOWED_CPUS;
    if (hwloc_topology_init(&topology->hwloc) != 0 ||
        hwloc_topology_set_flags(topology->hwloc, flags) != 0 ||
        hwloc_topology_load(topology->hwloc) != 0 || !restrict_to_main_thread(topology) ||
        !plan_places(topology)) {
        const int cause = errno;
        sj_topology_release(topology);
        return sj_refuse(error, SJ_SYSTEM, "hwloc cannot read the topology: %s", strerror(cause));
    }
    describe(topology);
    return SJ_OK;
}

void sj_topology_release(sj_topology *topology) {
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
    free(topology->places);
    *topology = (sj_topology){0};
}

bool sj_topology_is_stale(const sj_topology *topology) {
    cpu_set_t now;
    return sched_getaffinity(topology->process, sizeof now, &now) == 0 &&
           !CPU_EQUAL(&now, &topology->affinity);
}

int sj_topology_bind(const sj_topology *topology, pthread_t thread, unsigned index,
                     sj_binding binding) {
    const struct hwloc_obj *within = hwloc_get_pu_obj_by_os_index(
        topology->hwloc, (unsigned)sj_topology_place(topology, index).cpu);
    if (binding == SJ_ANYWHERE)
        within = hwloc_get_root_obj(topology->hwloc);
    else if (binding == SJ_ON_ITS_CORE && within->parent->type == HWLOC_OBJ_CORE)
        within = within->parent;
    return hwloc_set_thread_cpubind(topology->hwloc, thread, within->cpuset, 0) == 0 ? 0 : errno;
}
