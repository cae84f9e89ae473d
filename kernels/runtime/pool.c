#include "runtime/pool.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/quota.h"

/* How long a waiting thread spins before it sleeps: a few times the cost of waking it. */
#define SPIN_SECONDS 300e-6

typedef struct sj_pool_thread {
    sj_pool *pool;
    unsigned index;
    sj_binding binding; /* the last binding that was asked for */
    int failure;        /* the errno with which that binding failed, or 0 */
    sj_signal posted;   /* raised when `task` has been set */
    sj_task *task;      /* NULL asks the thread to end */
    void *argument;
} pool_thread;

static void signal_init(sj_signal *signal) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&signal->raised, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&signal->mutex, NULL);
    atomic_init(&signal->count, 0);
}

static void signal_raise(sj_signal *signal) {
    pthread_mutex_lock(&signal->mutex);
    atomic_fetch_add(&signal->count, 1);
    pthread_mutex_unlock(&signal->mutex);
    pthread_cond_signal(&signal->raised);
}

/* Sleeps until the count is `target`, then clears it. Returns false if `deadline`, which may be
 * NULL, comes first. */
static bool signal_sleep(sj_signal *signal, unsigned target, const struct timespec *deadline) {
    int timed_out = 0;
    pthread_mutex_lock(&signal->mutex);
    while (!timed_out && atomic_load(&signal->count) != target)
        timed_out = deadline ? pthread_cond_timedwait(&signal->raised, &signal->mutex, deadline)
                             : pthread_cond_wait(&signal->raised, &signal->mutex);
    pthread_mutex_unlock(&signal->mutex);
    if (!timed_out)
        atomic_store(&signal->count, 0);
    return !timed_out;
}

/* Like signal_sleep without a deadline, but spins first if the pool expects a short wait. */
static void signal_await(sj_signal *signal, unsigned target, const sj_pool *pool) {
    for (const double until = sj_now() + SPIN_SECONDS; atomic_load(&signal->count) != target;) {
        if (!atomic_load(&pool->spin) || sj_now() > until) {
            signal_sleep(signal, target, NULL);
            return;
        }
        /* Unpinned, the thread that this one waits for may be queued on the same CPU. */
        if (atomic_load(&pool->pinned))
            sj_relax();
        else
            sched_yield();
    }
    atomic_store(&signal->count, 0);
}

static void post(pool_thread *thread, sj_task *task, void *argument) {
    thread->task = task;
    thread->argument = argument;
    signal_raise(&thread->posted);
}

/* A pool thread's main loop. The task of thread 0 is a whole driver; the others' is one step. */
static void *serve(void *argument) {
    pool_thread *self = argument;
    sj_pool *pool = self->pool;
    for (;;) {
        signal_await(&self->posted, 1, pool);
        if (!self->task)
            return NULL;
        self->task(self->argument, self->index);
        if (self->index == 0)
            atomic_store(&pool->spin, false);
        signal_raise(self->index == 0 ? &pool->driver_done : &pool->step_done);
    }
}

void sj_pool_init(sj_pool *pool, const sj_topology *topology, sj_memory *memory,
                  sj_pinning pinning) {
    pool->topology = topology;
    pool->memory = memory;
    pool->pinning = pinning;
    signal_init(&pool->step_done);
    signal_init(&pool->driver_done);
    atomic_store(&pool->spin, false);
    atomic_store(&pool->started, 0);
    atomic_store(&pool->process, getpid());
}

/* The number of pool threads in this process: none, if the pool was inherited through fork. The
 * first test of `started` spares an unused pool the system call. */
static unsigned living_threads(const sj_pool *pool) {
    return pool->started && pool->process == getpid() ? pool->started : 0;
}

unsigned sj_pool_affordable_threads(const sj_pool *pool, unsigned wanted) {
    /* A thread takes addresses for its stack, and for the heap that glibc reserves and never
     * unmaps. The threads together may take an eighth of the addresses that are left. */
    enum { THREAD_BYTES = (8 + 64) << 20, PART_OF_ADDRESSES = 8 };
    const unsigned started = (unsigned)sj_max(atomic_load(&pool->started), 1);
    if (wanted <= started)
        return wanted;
    return (unsigned)sj_clamp(sj_addresses_left() / PART_OF_ADDRESSES / THREAD_BYTES, started,
                              wanted);
}

void sj_pool_stop(sj_pool *pool) {
    for (unsigned i = living_threads(pool); i-- > 0;) {
        atomic_store(&pool->started, i); /* before pthread_join frees the id for reuse */
        post(pool->threads[i], NULL, NULL);
        pthread_join(atomic_load(&pool->ids[i]), NULL);
        sj_memory_free(pool->memory, pool->threads[i], sizeof(pool_thread));
    }
}

/* Pool threads block signals, so that the program's own threads receive them. Faults and the
 * profiler's signal concern the running thread, so they stay unblocked. */
static int start_with_signals_blocked(pool_thread *thread, pthread_t *id) {
    sigset_t blocked, previous;
    sigfillset(&blocked);
    static const int UNBLOCKED[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    for (size_t i = 0; i < SJ_COUNT(UNBLOCKED); i++)
        sigdelset(&blocked, UNBLOCKED[i]);

    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    const int cause = pthread_create(id, NULL, serve, thread);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return cause;
}

static sj_status add_thread(sj_pool *pool, unsigned index, sj_error *error) {
    pool_thread *thread = sj_memory_allocate(pool->memory, sizeof *thread);
    if (!thread)
        return sj_refuse(error, SJ_NO_MEMORY, "out of memory starting thread %u", index);
    thread->pool = pool;
    thread->index = index;
    signal_init(&thread->posted);

    pthread_t id;
    const int cause = start_with_signals_blocked(thread, &id);
    if (cause) {
        sj_memory_free(pool->memory, thread, sizeof *thread);
        return sj_refuse(error, SJ_SYSTEM, "cannot start thread %u: %s", index, strerror(cause));
    }
    pool->threads[index] = thread;
    atomic_store(&pool->ids[index], id);
    atomic_store(&pool->started, index + 1);
    return SJ_OK;
}

/* Pinned threads wake sooner and keep their memory local. But processes that each pin a few would
 * all choose the same cores, so by default only a join that loads every core alike is pinned. */
static sj_binding binding_for(const sj_pool *pool, unsigned threads) {
    if (pool->pinning == SJ_PIN_IF_ALL_CORES && threads % pool->topology->machine.cores == 0)
        return SJ_ON_ITS_CORE;
    return pool->pinning == SJ_PIN_ALWAYS ? SJ_ON_ITS_CPU : SJ_ANYWHERE;
}

sj_status sj_pool_prepare(sj_pool *pool, unsigned threads, sj_error *error) {
    const sj_binding binding = binding_for(pool, threads);
    bool pinned = binding != SJ_ANYWHERE;
    for (unsigned i = 0; i < threads; i++) {
        const sj_status status = i < pool->started ? SJ_OK : add_thread(pool, i, error);
        if (status != SJ_OK)
            return status;
        pool_thread *thread = pool->threads[i];
        if (thread->binding != binding)
            thread->failure = sj_topology_bind(pool->topology, pool->ids[i], i, binding);
        if (thread->failure && pool->pinning == SJ_PIN_ALWAYS)
            return sj_refuse(error, SJ_SYSTEM, "cannot pin thread %u to CPU %d: %s", i,
                             sj_topology_place(pool->topology, i).cpu, strerror(thread->failure));
        thread->binding = binding;
        pinned &= !thread->failure;
    }
    atomic_store(&pool->pinned, pinned);
    return SJ_OK;
}

bool sj_pool_has_calling_thread(const sj_pool *pool) {
    for (unsigned i = living_threads(pool); i-- > 0;)
        if (pthread_equal(atomic_load(&pool->ids[i]), pthread_self()))
            return true;
    return false;
}

void sj_pool_start_driver(sj_pool *pool, unsigned threads, sj_task *driver, void *argument) {
    atomic_store(&pool->spin, threads <= pool->topology->machine.cpus);
    post(pool->threads[0], driver, argument);
}

bool sj_pool_await_driver(sj_pool *pool) {
    const struct timespec deadline = sj_deadline(CLOCK_MONOTONIC, SJ_TICK_SECONDS);
    return signal_sleep(&pool->driver_done, 1, &deadline);
}

void sj_pool_step(sj_pool *pool, unsigned threads, sj_task *task, void *argument) {
    for (unsigned i = 1; i < threads; i++)
        post(pool->threads[i], task, argument);
    task(argument, 0);
    signal_await(&pool->step_done, threads - 1, pool);
}
