/* Builds the result file's context, collects its entries, and prints the document. */
#include "output/record.h"

#include <stdlib.h>

#include "commit.h"
#include "measure/figures.h"
#include "output/out_file.h"
#include "support/allocator.h"
#include "support/interruption.h"
#include "support/ranks.h"

enum { FORMAT = 1 };
#define JSON_STYLE (JSON_COMPACT | JSON_REAL_PRECISION(9))

static json_t *page_policy(void) {
    char setting[64] = "unavailable";
    FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "r");
    if (file) {
        if (fscanf(file, "[%63[a-z]", setting) != 1)
            (void)!fscanf(file, "%*[^[][%63[a-z]", setting);
        (void)fclose(file);
    }
    return json_pack("{ss ss ss}", "allocator", allocator_version(), "advice", "MADV_HUGEPAGE",
                     "transparent_hugepage", setting);
}

static json_t *describe_machine(const options *given, const sj_machine *machine) {
    json_t *binding = json_array();
    for (const sj_place *place = machine->places; place < machine->places + machine->cpus; place++)
        json_array_append_new(binding,
                              json_pack("{si si}", "cpu", place->cpu, "node", place->node));
    json_t *topology =
        json_pack("{si si si sI sI}", "cpus", machine->cpus, "cores", machine->cores, "numa_nodes",
                  machine->nodes, "l2_bytes", (json_int_t)machine->l2_bytes, "l3_bytes",
                  (json_int_t)machine->l3_bytes);
    return json_pack("{si ss ss ss ss ss so so so ss? sI}", "skewjoin_format", FORMAT,
                     "skewjoin_version", sj_version(), "commit", COMMIT, "compiler", COMPILER,
                     "build_type", BUILD_TYPE, "cpu", machine->cpu_model, "topology", topology,
                     "binding", binding, "page_policy", page_policy(), "preset",
                     given->preset ? given->preset->name : NULL, "seed", (json_int_t)given->seed);
}

static json_t *axis_value(const axis *self, double value) {
    if (self->kind == VALUE_NAME)
        return json_string(axis_format(self, value).text);
    return self->kind == VALUE_WHOLE ? json_integer((json_int_t)value) : json_real(value);
}

/* The Python package learns the axes from this list, and keeps no list of today's axes itself. */
static json_t *describe_axes(void) {
    static const char *const TYPES[] = {
        [VALUE_NAME] = "string", [VALUE_WHOLE] = "integer", [VALUE_REAL] = "number"};
    json_t *axes = json_array();
    for (const axis *self = AXES; self < AXES + AXIS_COUNT; self++) {
        double value = 0;
        json_t *default_value = axis_default(self, &value) ? axis_value(self, value) : json_null();
        json_array_append_new(axes, json_pack("{ss ss so}", "name", axis_key(self).text, "type",
                                              TYPES[self->kind], "default", default_value));
    }
    return axes;
}

static json_t *describe_model_tasks(void) {
    json_t *tasks = json_array();
    for (size_t i = 0; model_task_at(i); i++) {
        json_t *phases = json_array();
        for (sj_phase phase = model_task_at(i)->first; phase <= model_task_at(i)->last; phase++)
            json_array_append_new(phases, json_string(sj_name(SJ_NAMES_PHASE, phase)));
        json_array_append_new(tasks, phases);
    }
    return tasks;
}

void record_open(record *self, const options *given, const sj_machine *machine) {
    if (given->out && ranks_is_leader())
        out_file_check(given->out);
    *self = (record){given, must(describe_machine(given, machine)), must(json_array()), 0};
    json_object_set_new(self->context, "axes", must(describe_axes()));
    json_object_set_new(self->context, "model_tasks", must(describe_model_tasks()));
    interruption_watch();
}

bool record_time(record *self, const gbench_case *cases, size_t count, timing *timings) {
    json_t *context =
        time_cases(cases, count, self->given->repetitions, self->given->lockstep, timings);
    if (!context)
        return false;
    json_object_update_missing(self->context, context);
    json_decref(context);
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(self->benchmarks, timings[i].entries);
        record_describe(&timings[i],
                        json_pack("{sI}", "family_index", (json_int_t)self->case_count++));
    }
    return true;
}

json_t *record_axes(const cell *shape) {
    json_t *fields = json_object();
    for (axis_id id = 0; id < AXIS_COUNT; id++)
        json_object_set_new(fields, axis_key(&AXES[id]).text, axis_value(&AXES[id], shape->at[id]));
    return fields;
}

void record_describe(const timing *timed, json_t *fields) {
    for (size_t i = 0; i < json_array_size(timed->entries); i++)
        json_object_update(json_array_get(timed->entries, i), must(fields));
    json_decref(fields);
}

/* One entry to a line keeps the file small, and its diffs readable. */
static void print_document(const void *state, FILE *file) {
    const record *self = state;
    (void)fputs("{\"context\":", file);
    json_dumpf(self->context, file, JSON_STYLE);
    const char *separator = ",\n\"benchmarks\":[\n";
    for (size_t family = 0; family < json_array_size(self->benchmarks); family++) {
        const json_t *entries = json_array_get(self->benchmarks, family);
        for (size_t i = 0; i < json_array_size(entries); i++, separator = ",\n") {
            (void)fputs(separator, file);
            json_dumpf(json_array_get(entries, i), file, JSON_STYLE);
        }
    }
    (void)fputs("\n]}\n", file);
}

void record_close(record *self) {
    const char *path = self->given->out;
    if (path && self->case_count) {
        /* Google Benchmark records the program's path, which may reveal who ran it. */
        json_object_set_new(self->context, "executable", json_string("skewjoin-bench"));
        json_object_set_new(self->context, "interrupted", json_boolean(interruption_signal()));
        out_file_write(path, print_document, self);
        (void)fprintf(stderr, "Wrote %zu cells to %s\n", self->case_count, path);
    }
    json_decref(self->context);
    json_decref(self->benchmarks);
}
