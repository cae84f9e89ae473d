/* The thread pool. Its threads start when first needed, and persist between joins.
 *
 * A join is driven by pool thread 0, which runs the serial steps and takes part in each parallel
 * one. The calling thread sleeps meanwhile, so its affinity is never changed, it takes no core from
 * the pool, and it is free to watch for cancellation. The other threads wait only for thread 0 to
 * post work, and thread 0 waits only for them to finish it, so they cannot deadlock. */
#pragma once

#include "base/memory.h"
#include "runtime/topology.h"

typedef void sj_task(void *argument, unsigned thread);

/* A count that one thread waits on and others raise. */
typedef struct {
    atomic_uint count;
    pthread_mutex_t mutex;
    pthread_cond_t raised;
} sj_signal;

typedef enum { SJ_PIN_IF_ALL_CORES, SJ_PIN_NEVER, SJ_PIN_ALWAYS } sj_pinning;

typedef struct {
    const sj_topology *topology;
    sj_memory *memory;
    sj_pinning pinning;
    atomic_bool pinned;  /* every thread of the current join is bound to a core */
    atomic_int process;  /* the id of the process that owns the threads, to detect a fork */
    atomic_uint started; /* the number of threads */
    atomic_bool spin;    /* a join is running and every thread has a CPU: the next step is near */
    sj_signal step_done; /* raised by each thread that ends its step */
    sj_signal driver_done;
    struct sj_pool_thread *threads[SJ_MAX_THREADS];
    _Atomic pthread_t ids[SJ_MAX_THREADS]; /* apart from `threads`, to be read without a lock */
} sj_pool;

/* Also resets a pool whose threads did not survive a fork. */
void sj_pool_init(sj_pool *pool, const sj_topology *topology, sj_memory *memory,
                  sj_pinning pinning);
void sj_pool_stop(sj_pool *pool);

/* How many of `wanted` threads the process has the address space for; at least 1. */
unsigned sj_pool_affordable_threads(const sj_pool *pool, unsigned wanted);

/* Starts and binds the threads of a join. A failure leaves the pool usable. */
sj_status sj_pool_prepare(sj_pool *pool, unsigned threads, sj_error *error);

/* Whether the calling thread is one of the pool's. Safe from any thread, at any time. */
bool sj_pool_has_calling_thread(const sj_pool *pool);

/* Starts `driver` on thread 0. */
void sj_pool_start_driver(sj_pool *pool, unsigned threads, sj_task *driver, void *argument);
/* Waits for the driver to end. False if it is still running after SJ_TICK_SECONDS. */
bool sj_pool_await_driver(sj_pool *pool);

/* For the driver: runs `task` once on each of the first `threads` threads, and waits. */
void sj_pool_step(sj_pool *pool, unsigned threads, sj_task *task, void *argument);
