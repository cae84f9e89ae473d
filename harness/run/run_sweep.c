/* Running the sweep: one workload at a time, and its rival methods interleaved. */
#include <stdlib.h>

#include "output/console.h"
#include "output/explain.h"
#include "output/join_entries.h"
#include "run/run.h"
#include "support/interruption.h"

typedef struct {
    sj_context *context;
    record *results;
    console screen;
    size_t failures;
} runner;

static void explain_trial(trial *measured) {
    const sj_stats *joins = trial_profile(measured);
    if (joins)
        explain(joins, measured->join_count, (sj_kind)measured->shape->at[AXIS_JOIN]);
}

static void run_rivals(runner *self, const cell *cells, size_t count, const workload *data) {
    trial *trials = must(calloc(count, sizeof *trials));
    gbench_case *cases = must(calloc(count, sizeof *cases));
    timing *timings = must(calloc(count, sizeof *timings));
    for (size_t i = 0; i < count; i++)
        cases[i] = trial_start(&trials[i], &cells[i], data, self->context,
                               self->results->given->repetitions);
    const bool finished = record_time(self->results, cases, count, timings);
    for (size_t i = 0; i < count; i++) {
        if (finished) {
            describe_join_entries(&trials[i], &timings[i]);
            console_row(&self->screen, &trials[i], &timings[i]);
            if (self->results->given->explain)
                explain_trial(&trials[i]);
            self->failures += !trial_verified(&trials[i]);
        }
        trial_release(&trials[i]);
    }
    console_progress(&self->screen);
    free(trials);
    free(cases);
    free(timings);
}

size_t run_sweep(const sweep *plan, sj_context *context, record *results) {
    runner self = {.context = context, .results = results};
    console_open(&self.screen, plan, sj_context_machine(context), results->given->repetitions);
    for (size_t first = 0; first < plan->count && !interruption_signal();) {
        /* What was retained for the last workload must not crowd out this one. */
        if (workload_bytes(&plan->cells[first]) > (double)sj_available_memory())
            sj_context_trim(context);
        workload data;
        workload_generate(&data, &plan->cells[first]);
        const size_t end = sweep_run_end(plan, first, AXIS_JOIN);
        while (first < end && !interruption_signal()) {
            const size_t next = sweep_run_end(plan, first, AXIS_ALGORITHM);
            run_rivals(&self, &plan->cells[first], next - first, &data);
            first = next;
        }
        workload_release(&data);
    }
    console_close(&self.screen);
    return self.failures;
}
