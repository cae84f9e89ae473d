/* Timing each primitive on one thread, with its data in the cache: scalar beside vector. */
#include "machine_limits.h"
#include "run.h"
#include "runtime/clock.h"
#include "tests/primitive_cases.h"

/* More rows than a branch predictor can learn, and few enough for L2. */
enum { BATCHES = 16, ROWS = BATCHES * SJ_BATCH };

typedef struct {
    const primitive_case *what;
    fixture *data;
    char name[64];
} kernel_run;

static double run(void *state) {
    const kernel_run *self = state;
    const double began = sj_now();
    for (size_t batch = 0; batch < BATCHES; batch++)
        fixture_run(self->data, self->what, batch);
    return sj_now() - began;
}

static bool time_primitive(record *results, const primitive_case *what, size_t width,
                           double limit) {
    const sj_primitives *tables[] = {sj_primitives_for(SJ_ISA_SCALAR),
                                     sj_primitives_for(SJ_ISA_AUTO)};
    const size_t count = tables[0] == tables[1] ? 1 : 2;
    kernel_run runs[2];
    gbench_case cases[2];
    timing timings[2] = {0};
    uint64_t digests[2];
    for (size_t i = 0; i < count; i++) {
        runs[i] = (kernel_run){
            what, must(fixture_create(tables[i], width, SJ_BATCH, BATCHES, results->given->seed)),
            ""};
        (void)snprintf(runs[i].name, sizeof runs[i].name, "kernel/%s/bits:%zu/isa:%s", what->name,
                       8 * width, sj_name(SJ_NAMES_ISA, tables[i]->isa));
        run(&runs[i]);
        digests[i] = fixture_digest(runs[i].data);
        cases[i] = (gbench_case){runs[i].name, iterations_for(run(&runs[i])), run, NULL, &runs[i]};
    }
    const bool verified = digests[0] == digests[count - 1];
    const bool finished = record_time(results, cases, count, timings);
    const double least_seconds = ROWS * (double)(what->keys * width + what->other_bytes) / limit;
    for (size_t i = 0; i < count; i++) {
        if (finished)
            record_describe(&timings[i],
                            json_pack("{ss si ss si sf sb}", "kernel", what->name, "bits",
                                      (int)(8 * width), "isa",
                                      sj_name(SJ_NAMES_ISA, tables[i]->isa), "rows", ROWS,
                                      "share_of_limit", least_seconds / timings[i].median,
                                      "verified", verified));
        fixture_destroy(runs[i].data);
    }
    const double scalar = timings[0].median, vector = timings[count - 1].median;
    if (finished)
        printf("%-10s %4zu %10.3f %10.3f %8.1fx %8.0f%%  %s\n", what->name, 8 * width,
               scalar * 1e9 / ROWS, vector * 1e9 / ROWS, scalar / vector,
               100 * least_seconds / vector, verified ? "ok" : "FAILED");
    return verified;
}

size_t run_kernels(record *results, const sj_machine *machine) {
    const double limit = measure_limits(results, machine);
    if (results->given->preset->limits_only || record_interruption())
        return 0;
    size_t failures = 0;
    printf("\nMeasured ns a row on one thread, in the cache. The limit is cached-copy's time for "
           "the same bytes.\n\n%-10s %4s %10s %10s %9s %9s  check\n",
           "primitive", "bits", "scalar",
           sj_name(SJ_NAMES_ISA, sj_primitives_for(SJ_ISA_AUTO)->isa), "speed-up", "of limit");
    for (const primitive_case *what = PRIMITIVE_CASES; what->name; what++)
        for (size_t width = 4; width <= (what->keys ? 8U : 4U) && !record_interruption();
             width += 4)
            failures += !time_primitive(results, what, width, limit);
    return failures;
}
