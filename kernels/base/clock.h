/* Monotonic time, and waiting. */
#pragma once

#include <time.h>

#include "base/base.h"

/* How often the caller's on_tick runs. */
#define SJ_TICK_SECONDS 0.02

SJ_INLINE double sj_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

SJ_INLINE struct timespec sj_deadline(clockid_t clock, double seconds) {
    enum { NANOSECONDS = 1000000000 };
    struct timespec now;
    clock_gettime(clock, &now);
    const long later = now.tv_nsec + (long)(seconds * NANOSECONDS);
    return (struct timespec){now.tv_sec + later / NANOSECONDS, later % NANOSECONDS};
}

/* For a loop that polls a network, and has found nothing to do *polls times in a row. MPI takes
 * several polls to act on a message, so they come in bursts. The sleeps between those grow. */
SJ_INLINE void sj_sleep_between_polls(unsigned *polls) {
    enum { BURST = 3, STEP_NANOSECONDS = 25000, MOST_NANOSECONDS = 1000000 };
    if (++*polls % BURST)
        return;
    const size_t sleep = (size_t)(*polls / BURST) * STEP_NANOSECONDS;
    nanosleep(&(struct timespec){0, (long)sj_min(sleep, MOST_NANOSECONDS)}, NULL);
}

/* Tells the CPU that this thread is spinning. */
SJ_INLINE void sj_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
