#include "base/lock.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "base/clock.h"

static void renew(sj_lock *lock, sj_locked state) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&lock->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    lock->state = state;
    atomic_store(&lock->process, getpid());
}

void sj_lock_init(sj_lock *lock) {
    renew(lock, SJ_LOCKED);
}

/* Replaces the mutex that a child got through fork, whose holder may not exist in the child. A
 * mutex that was held at the fork means that the guarded data may be half changed. */
static void renew_after_fork(sj_lock *lock) {
    const bool was_free = pthread_mutex_trylock(&lock->mutex) == 0;
    if (was_free)
        pthread_mutex_unlock(&lock->mutex);
    renew(lock, was_free && lock->state != SJ_LOCKED_MID_CHANGE ? SJ_LOCKED_AFTER_FORK
                                                                : SJ_LOCKED_MID_CHANGE);
}

static int lock_within(pthread_mutex_t *mutex, double seconds) {
    const struct timespec deadline = sj_deadline(CLOCK_REALTIME, seconds);
    return pthread_mutex_timedlock(mutex, &deadline);
}

sj_locked sj_lock_acquire(sj_lock *lock, double seconds) {
    const int process = getpid();
    /* After a fork, one thread of the child renews the mutex while the others wait. */
    for (int owner; (owner = atomic_load(&lock->process)) != process;) {
        if (owner != -process && atomic_compare_exchange_strong(&lock->process, &owner, -process))
            renew_after_fork(lock);
        else
            sched_yield();
    }
    const int cause =
        seconds > 0 ? lock_within(&lock->mutex, seconds) : pthread_mutex_lock(&lock->mutex);
    if (cause)
        return cause == ETIMEDOUT ? SJ_STILL_BUSY : SJ_ALREADY_HELD;
    const sj_locked state = lock->state;
    lock->state = SJ_LOCKED;
    return state;
}

void sj_lock_acquire_again(sj_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

void sj_lock_release(sj_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}
