/* Runs the repetitions, each after a yardstick or a lockstep turn, and sorts Google Benchmark's
 * entries by case. */
#include "measure/timing.h"

#include <signal.h>
#include <stdlib.h>

#include "measure/yardstick.h"
#include "support/fatal.h"
#include "support/interruption.h"
#include "support/standard_output.h"

enum { MOST_ITERATIONS = 10000 };
#define LEAST_SAMPLE_SECONDS 0.01

unsigned iterations_for(double seconds) {
    return seconds * MOST_ITERATIONS < LEAST_SAMPLE_SECONDS
               ? MOST_ITERATIONS
               : (unsigned)(LEAST_SAMPLE_SECONDS / seconds) + 1;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* Google Benchmark puts the iteration count into names, which would change them from run to run. */
static void rename_entry(json_t *entry, const char *name) {
    const char *aggregate = json_string_value(json_object_get(entry, "aggregate_name"));
    json_object_set_new(
        entry, "name",
        json_sprintf("%s%s%s", name, aggregate ? "_" : "", aggregate ? aggregate : ""));
    json_object_set_new(entry, "run_name", json_string(name));
}

static timing timing_of(const json_t *entries, size_t family, const char *name,
                        unsigned repetitions, const json_t *yardsticks) {
    timing timed = {.entries = json_array()};
    double *seconds = must(calloc(repetitions, sizeof *seconds));
    size_t index = 0, samples = 0;
    json_t *entry = NULL;
    json_array_foreach(entries, index, entry) {
        if ((size_t)json_integer_value(json_object_get(entry, "family_index")) != family)
            continue;
        json_array_append(timed.entries, entry);
        rename_entry(entry, name);
        if (json_object_get(entry, "aggregate_name"))
            continue;
        if (json_array_size(yardsticks))
            json_object_set(entry, "yardstick_time", json_array_get(yardsticks, samples));
        seconds[samples++] = json_number_value(json_object_get(entry, "real_time")) / 1e3;
    }
    if (samples != repetitions)
        die(EXIT_WRONG, "Google Benchmark did not run %s; is a BENCHMARK_ variable set?", name);
    timed.median = median_of(seconds, samples);
    timed.least = seconds[0];
    timed.most = seconds[samples - 1];
    free(seconds);
    return timed;
}

typedef struct {
    bool lockstep;
    json_t *yardsticks; /* an array for each case */
} pacing;

/* Times the yardstick; or, in lockstep, waits for this program's turn. Lockstep needs no yardstick,
 * because the two programs that take turns meet the same changes in the machine's speed. */
static void before_repetition(void *state, size_t case_index) {
    const pacing *self = state;
    if (interruption_signal())
        return;
    if (!self->lockstep) {
        json_array_append_new(json_array_get(self->yardsticks, case_index),
                              json_real(yardstick_seconds() * 1e3));
        return;
    }
    puts("ready");
    standard_output_flush();
    for (int c = 0; c != '\n' && !interruption_signal();)
        if ((c = getchar()) == EOF)
            interruption_note(SIGHUP);
}

json_t *time_cases(const gbench_case *cases, size_t count, unsigned repetitions, bool lockstep,
                   timing *timings) {
    pacing pace = {lockstep, must(json_array())};
    for (size_t i = 0; i < count; i++)
        json_array_append_new(pace.yardsticks, json_array());
    char *text = must(gbench_run(cases, count, repetitions, before_repetition, &pace));
    if (interruption_signal()) {
        free(text);
        json_decref(pace.yardsticks);
        return NULL;
    }
    json_error_t error;
    json_t *report = json_loads(text, 0, &error);
    free(text);
    if (!report)
        die(EXIT_WRONG, "cannot read Google Benchmark's report: %s", error.text);

    for (size_t i = 0; i < count; i++)
        timings[i] = timing_of(json_object_get(report, "benchmarks"), i, cases[i].name, repetitions,
                               json_array_get(pace.yardsticks, i));
    json_t *context = json_incref(json_object_get(report, "context"));
    json_decref(report);
    json_decref(pace.yardsticks);
    return context;
}
