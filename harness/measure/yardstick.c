/* The yardstick's work: hashing, and random reads from a table of 2 MiB. */
#include "measure/yardstick.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "support/allocator.h"
#include "support/parallel.h"

enum { WORDS = 1 << 18, STEPS = 1 << 18, TASKS = 4 };

typedef struct {
    const uint64_t *table;
    _Atomic uint64_t nanoseconds;
} yardstick;

/* Like a join, this loop keeps the core's execution units busy and misses L2. So it slows down as a
 * join does when a sibling thread or another process competes for the core or the cache. */
static void work(void *argument, size_t begin, size_t end) {
    yardstick *self = argument;
    const double began = sj_now();
    uint64_t sum = 0;
    for (uint64_t i = begin * STEPS; i < end * STEPS; i++) {
        uint64_t x = i * UINT64_C(0x9E3779B97F4A7C15);
        x = (x ^ x >> 29) * UINT64_C(0xBF58476D1CE4E5B9);
        sum += self->table[(x >> 32) % WORDS] ^ x;
        __asm__ volatile("" : "+r"(sum));
    }
    self->nanoseconds += (uint64_t)((sj_now() - began) * 1e9);
}

double yardstick_seconds(void) {
    static const uint64_t *table;
    if (!table)
        table = memset(bulk_allocate(WORDS * sizeof *table), 1, WORDS * sizeof *table);
    yardstick self = {table, 0};
    parallel_for(TASKS, 1, work, &self);
    return (double)self.nanoseconds * 1e-9;
}
