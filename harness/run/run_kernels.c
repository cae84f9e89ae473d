/* Timing each primitive on one thread, with its data in the cache: scalar beside vector. */
#include <math.h>

#include "base/clock.h"
#include "run/machine_limits.h"
#include "run/run.h"
#include "support/interruption.h"
#include "tests/primitive_cases.h"

/* More rows than a branch predictor can learn, and few enough for L2. */
enum { BATCHES = 16, ROWS = BATCHES * SJ_BATCH };

typedef struct {
    const primitive_case *what;
    fixture *data;
    const sj_primitives *simd;
    char name[64];
} kernel_run;

static double run(void *state) {
    const kernel_run *self = state;
    const double began = sj_now();
    for (size_t batch = 0; batch < BATCHES; batch++)
        fixture_run(self->data, self->what, batch);
    return sj_now() - began;
}

static uint64_t reference_digest(const primitive_case *what, size_t width, uint64_t seed) {
    kernel_run self = {
        what,
        must(fixture_create(sj_primitives_for(SJ_ISA_SCALAR), width, SJ_BATCH, BATCHES, seed)),
        NULL, ""};
    run(&self);
    const uint64_t digest = fixture_digest(self.data);
    fixture_destroy(self.data);
    return digest;
}

static void print_row(const kernel_run *runs, const timing *timings, size_t count, size_t width,
                      double least_seconds, bool verified) {
    const double first = timings[0].median, last = timings[count - 1].median;
    const double scalar = runs[0].simd->isa == SJ_ISA_SCALAR ? first : NAN;
    printf("%-10s %4zu %10.3f %10.3f %8.1fx %8.0f%%  %s\n", runs->what->name, 8 * width,
           scalar * 1e9 / ROWS, last * 1e9 / ROWS, scalar / last, 100 * least_seconds / last,
           verified ? "ok" : "FAILED");
}

static bool time_primitive(record *results, const primitive_case *what, size_t width,
                           double limit) {
    const uint64_t seed = results->given->seed, expected = reference_digest(what, width, seed);
    kernel_run runs[2];
    gbench_case cases[2];
    timing timings[2];
    size_t count = 0;
    bool verified = true;
    for (sj_isa isa = SJ_ISA_SCALAR; count < 2 && sj_name(SJ_NAMES_ISA, isa); isa++) {
        kernel_run *self = &runs[count];
        *self = (kernel_run){what, NULL, sj_primitives_for(isa), ""};
        (void)snprintf(self->name, sizeof self->name, "kernel/%s/bits:%zu/isa:%s", what->name,
                       8 * width, sj_name(SJ_NAMES_ISA, isa));
        if (!self->simd || !options_select_name(results->given, self->name))
            continue;
        self->data = must(fixture_create(self->simd, width, SJ_BATCH, BATCHES, seed));
        run(self);
        verified &= fixture_digest(self->data) == expected;
        cases[count++] = (gbench_case){self->name, iterations_for(run(self)), run, NULL, self};
    }
    const double least_seconds = ROWS * (double)(what->keys * width + what->other_bytes) / limit;
    const bool finished = count && record_time(results, cases, count, timings);
    for (size_t i = 0; i < count; i++) {
        if (finished)
            record_describe(&timings[i], json_pack("{ss si ss si so? sb}", "kernel", what->name,
                                                   "bits", (int)(8 * width), "isa",
                                                   sj_name(SJ_NAMES_ISA, runs[i].simd->isa), "rows",
                                                   ROWS, "share_of_limit",
                                                   json_real(least_seconds / timings[i].median),
                                                   "verified", verified));
        fixture_destroy(runs[i].data);
    }
    if (finished)
        print_row(runs, timings, count, width, least_seconds, verified);
    return verified;
}

size_t run_kernels(record *results, const sj_machine *machine) {
    const double limit = results->given->name_count ? NAN : measure_limits(results, machine);
    if (results->given->preset->limits_only || interruption_signal())
        return 0;
    size_t failures = 0;
    printf("\nMeasured ns a row on one thread, in the cache. The limit is cached-copy's time for "
           "the same bytes.\n\n%-10s %4s %10s %10s %9s %9s  check\n",
           "primitive", "bits", "scalar",
           sj_name(SJ_NAMES_ISA, sj_primitives_for(SJ_ISA_AUTO)->isa), "speed-up", "of limit");
    for (const primitive_case *what = PRIMITIVE_CASES; what->name; what++)
        for (size_t width = 4; width <= (what->keys ? 8U : 4U) && !interruption_signal();
             width += 4)
            failures += !time_primitive(results, what, width, limit);
    if (!results->case_count && !interruption_signal())
        die(EXIT_USAGE, "--name: no kernel that this CPU can run has that name");
    return failures;
}
