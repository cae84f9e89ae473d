#include "base/lock.h"

#include <sched.h>
#include <unistd.h>

static void renew(sj_lock *lock, bool inherited) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&lock->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    lock->inherited = inherited;
    atomic_store(&lock->process, getpid());
}

void sj_lock_init(sj_lock *lock) {
    renew(lock, false);
}

sj_locked sj_lock_acquire(sj_lock *lock) {
    const int process = getpid();
    for (int owner; (owner = atomic_load(&lock->process)) != process;) {
        if (owner != -process && atomic_compare_exchange_strong(&lock->process, &owner, -process))
            renew(lock, true);
        else
            sched_yield();
    }
    if (pthread_mutex_lock(&lock->mutex) != 0)
        return SJ_ALREADY_HELD;
    const bool inherited = lock->inherited;
    lock->inherited = false;
    return inherited ? SJ_LOCKED_AFTER_FORK : SJ_LOCKED;
}

void sj_lock_acquire_again(sj_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

void sj_lock_release(sj_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}
