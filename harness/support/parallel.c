/* A parallel loop on plain threads, which take ranges from a shared counter. */
#include "support/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

typedef struct {
    size_t count, grain;
    range_task *task;
    void *argument;
    atomic_size_t next;
} loop;

static void *work(void *argument) {
    loop *self = argument;
    for (size_t begin; (begin = atomic_fetch_add(&self->next, self->grain)) < self->count;)
        self->task(self->argument, begin, sj_min(begin + self->grain, self->count));
    return NULL;
}

void parallel_for(size_t count, size_t grain, range_task *task, void *argument) {
    loop self = {count, grain, task, argument, 0};
    cpu_set_t allowed;
    const size_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
    pthread_t helpers[CPU_SETSIZE];
    size_t started = 0;
    while (started + 1 < sj_min(cpus, count / grain) &&
           pthread_create(&helpers[started], NULL, work, &self) == 0)
        started++;
    work(&self);
    while (started)
        pthread_join(helpers[--started], NULL);
}
