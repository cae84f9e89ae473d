/* Times sequential reads and writes, random reads, and a copy within the cache. */
#include "run/machine_limits.h"

#include "base/clock.h"
#include "simd/primitives.h"
#include "support/allocator.h"
#include "support/parallel.h"
#include "support/random.h"

enum { GRAIN = 4 << 20, CACHED_BYTES = 128 << 10, RANDOM_READS = 16 << 20, LOOK_AHEAD = 32 };

typedef struct {
    const char *name;
    range_task *task;
    size_t working_set;
    size_t amount; /* bytes, or reads */
    bool random, one_thread;
    char *memory;
} limit;

/* Keeps the compiler from removing the work that produced the value. */
static void keep(uint64_t value) {
    __asm__ volatile("" : : "r"(value) : "memory");
}

/* One load fetches a whole cache line. Reading four streams at once keeps more lines in flight. */
static void read_lines(void *argument, size_t begin, size_t end) {
    const char *from = ((const limit *)argument)->memory + begin;
    const size_t quarter = (end - begin) / 4;
    uint64_t sum = 0;
    for (size_t at = 0; at < quarter; at += SJ_LINE)
        for (size_t stream = 0; stream < 4; stream++)
            sum += sj_load(from + stream * quarter + at, 0, 8);
    keep(sum);
}

static void write_lines(void *argument, size_t begin, size_t end) {
    static const uint32_t SOURCE[SJ_BATCH];
    const sj_primitives *simd = sj_primitives_for(SJ_ISA_AUTO);
    for (size_t at = begin; at < end; at += sizeof SOURCE)
        simd->stream((uint32_t *)(((const limit *)argument)->memory + at), SOURCE, SJ_BATCH);
    simd->fence();
}

/* Half of the amount is read, from L2, and half written, to L1. */
static void copy_cached(void *argument, size_t begin, size_t end) {
    _Alignas(SJ_LINE) char batch[SJ_BATCH * 8];
    for (size_t at = begin / 2; at < end / 2; at += sizeof batch) {
        memmove(batch, ((const limit *)argument)->memory + at % CACHED_BYTES, sizeof batch);
        keep((uintptr_t)batch);
    }
}

static void read_randomly(void *argument, size_t begin, size_t end) {
    const limit *self = argument;
    const unsigned shift = 65 - sj_bit_width(self->working_set / SJ_LINE);
    const uint64_t step = UINT64_C(0x5851F42D4C957F2D);
    uint64_t now = scramble(begin) | 1, ahead = now, sum = 0;
    for (size_t i = 0; i < LOOK_AHEAD; i++)
        ahead *= step;
    for (size_t i = begin; i < end; i++, now *= step, ahead *= step) {
        __builtin_prefetch(self->memory + (ahead >> shift) * SJ_LINE);
        sum += sj_load(self->memory + (now >> shift) * SJ_LINE, 0, 8);
    }
    keep(sum);
}

static double run(void *state) {
    limit *self = state;
    const double began = sj_now();
    parallel_for(self->amount, self->one_thread ? self->amount : GRAIN / (self->random ? 16 : 1),
                 self->task, self);
    return sj_now() - began;
}

/* Times, records and prints one limit. Returns its rate, or 0 if the run is interrupted. */
static double measure(record *results, limit self) {
    char name[64];
    (void)snprintf(name, sizeof name, "limit/%s/kib:%zu", self.name, self.working_set >> 10);
    const gbench_case what = {name, iterations_for(run(&self)), run, NULL, &self};
    timing timed;
    if (!record_time(results, &what, 1, &timed))
        return 0;
    /* A limit is the best that was seen, not the typical. */
    const double rate = (double)self.amount / timed.least;
    record_describe(&timed, json_pack("{ss sI sf ss}", "limit", self.name, "working_set",
                                      (json_int_t)self.working_set, "rate", rate, "rate_unit",
                                      self.random ? "reads/s" : "bytes/s"));
    printf("%-12s %9zu KiB %9.1f %s%s\n", self.name, self.working_set >> 10,
           rate / (self.random ? 1e6 : 1e9), self.random ? "M reads/s" : "GB/s",
           self.one_thread ? ", one thread" : "");
    return rate;
}

double measure_limits(record *results, const sj_machine *machine) {
    size_t size = 512 << 20;
    while (size < 8 * machine->l3_bytes)
        size *= 2;
    while (size > sj_available_memory() / 2 && size > GRAIN)
        size /= 2;
    char *memory = memset(bulk_allocate(size), 1, size);
    printf("Measured limits of %u CPUs.\n\n", machine->cpus);
    measure(results, (limit){"read", read_lines, size, size, .memory = memory});
    measure(results, (limit){"write", write_lines, size, size, .memory = memory});
    for (size_t set = 256 << 10; set <= size; set *= 4)
        measure(results, (limit){"random", read_randomly, set,
                                 (size_t)RANDOM_READS / 2 * machine->cpus, true, .memory = memory});
    const double cached = measure(results, (limit){"cached-copy", copy_cached, CACHED_BYTES, size,
                                                   .one_thread = true, .memory = memory});
    bulk_free(memory);
    return cached;
}
