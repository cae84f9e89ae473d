/* The machine as hwloc sees it, within the allowed CPUs, and the order in which threads fill it. */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "base/error.h"

typedef struct {
    sj_machine machine;
    struct hwloc_topology *hwloc;
    sj_place *places; /* the CPUs, in the order that threads take them */
    pid_t process;
    cpu_set_t affinity; /* of the process's main thread, when the topology was loaded */
} sj_topology;

sj_status sj_topology_load(sj_topology *topology, sj_error *error);
void sj_topology_release(sj_topology *topology);

/* Whether the allowed CPUs have changed since the topology was loaded. */
bool sj_topology_is_stale(const sj_topology *topology);

SJ_INLINE sj_place sj_topology_place(const sj_topology *topology, unsigned thread) {
    return topology->places[thread % topology->machine.cpus];
}

/* Where a thread may run. A new one has the affinity of the thread that started it. */
typedef enum { SJ_AS_STARTED, SJ_ANYWHERE, SJ_ON_ITS_CORE, SJ_ON_ITS_CPU } sj_binding;

/* Binds the index-th thread of a pool. Returns 0 or an errno. */
int sj_topology_bind(const sj_topology *topology, pthread_t thread, unsigned index,
                     sj_binding binding);
