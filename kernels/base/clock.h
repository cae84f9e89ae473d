/* Monotonic time, and waiting without sleeping. */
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

/* Tells the CPU that this thread is spinning. */
SJ_INLINE void sj_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
