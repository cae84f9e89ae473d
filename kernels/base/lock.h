/* A mutex that survives fork, without the process-wide handlers of pthread_atfork. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t mutex;
    atomic_int process; /* whose mutex it is; negated while a child renews it */
    bool inherited;
} sj_lock;

typedef enum {
    SJ_LOCKED,
    SJ_LOCKED_AFTER_FORK, /* the parent may have left what it guards half changed */
    SJ_ALREADY_HELD       /* by this thread; not taken again */
} sj_locked;

void sj_lock_init(sj_lock *lock);
sj_locked sj_lock_acquire(sj_lock *lock);
/* For a lock that this process has acquired before. It spares the system call that detects a fork.
 */
void sj_lock_acquire_again(sj_lock *lock);
void sj_lock_release(sj_lock *lock);
