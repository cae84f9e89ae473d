/* Running the sweep: generates one workload at a time, and times the cells that use it. */
#include <stdlib.h>

#include "measure/following.h"
#include "output/console.h"
#include "output/explain.h"
#include "output/join_entries.h"
#include "run/run.h"
#include "support/interruption.h"
#include "support/ranks.h"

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

/* Times cells that differ only in algorithm, instruction set or strategy, and reports them. */
static void run_interleaved(runner *self, const cell *cells, size_t count, const workload *data) {
    trial *trials = must(calloc(count, sizeof *trials));
    gbench_case *cases = must(calloc(count, sizeof *cases));
    timing *timings = must(calloc(count, sizeof *timings));
    for (size_t i = 0; i < count; i++)
        cases[i] = trial_start(&trials[i], &cells[i], data, self->context,
                               self->results->given->repetitions);
    bool finished = false;
    if (ranks_is_leader()) {
        gbench_case *led = lead_cases(cases, count);
        finished = record_time(self->results, led, count, timings);
        dismiss_followers(led);
    } else {
        follow_cases(cases);
    }
    const bool explains = self->results->given->explain && !interruption_on_any_rank();
    for (size_t i = 0; i < count; i++) {
        if (finished) {
            describe_join_entries(&trials[i], &timings[i]);
            console_row(&self->screen, &trials[i], &timings[i]);
        }
        if (explains)
            explain_trial(&trials[i]);
        self->failures += finished && !trial_verified(&trials[i]);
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
    for (size_t first = 0; first < plan->count && !interruption_on_any_rank();) {
        /* The context keeps memory from earlier joins. Free it if this workload needs the room. */
        if (workload_bytes(&plan->cells[first]) / ranks_count() > (double)sj_available_memory())
            sj_context_trim(context);
        workload data;
        workload_generate(&data, &plan->cells[first]);
        const size_t end = sweep_next_change(plan, first, AXIS_JOIN);
        while (first < end && !interruption_on_any_rank()) {
            const size_t next = sweep_next_change(plan, first, AXIS_ALGORITHM);
            run_interleaved(&self, &plan->cells[first], next - first, &data);
            first = next;
        }
        workload_release(&data);
    }
    console_close(&self.screen);
    return self.failures;
}
