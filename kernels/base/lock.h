/* A mutex that survives fork, without the process-wide handlers of pthread_atfork. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef enum {
    SJ_LOCKED,
    SJ_LOCKED_AFTER_FORK, /* locked, for the first time since a fork */
    SJ_LOCKED_MID_CHANGE, /* likewise, and the guarded data may be half changed */
    SJ_ALREADY_HELD,      /* by this thread; not taken again */
    SJ_STILL_BUSY         /* not taken in the time allowed */
} sj_locked;

typedef struct {
    pthread_mutex_t mutex;
    atomic_int process; /* the id of the mutex's process; negated while a child renews it */
    sj_locked state;    /* what the next sj_lock_acquire returns */
} sj_lock;

void sj_lock_init(sj_lock *lock);

/* Waits for at most `seconds`; 0 means for as long as it takes. */
sj_locked sj_lock_acquire(sj_lock *lock, double seconds);

/* Takes a lock that this process has held before, without the system call that detects a fork. */
void sj_lock_acquire_again(sj_lock *lock);
void sj_lock_release(sj_lock *lock);
