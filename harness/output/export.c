/* Writes cells as JSON lines, and a workload as Arrow buffers. */
#include "output/export.h"

#include <unistd.h>

#include "output/record.h"
#include "support/standard_output.h"
#include "workloads/workload.h"

static void print_line(json_t *value) {
    json_dumpf(must(value), stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(value);
}

/* The axes after AXIS_JOIN say how to run a join. Lists those that are not at their default. */
static json_t *tuned_axes(const cell *shape) {
    json_t *names = json_array();
    for (axis_id id = AXIS_JOIN + 1; id < AXIS_COUNT; id++) {
        double default_value = 0;
        if (axis_default(&AXES[id], &default_value) && shape->at[id] != default_value)
            json_array_append_new(names, json_string(axis_key(&AXES[id]).text));
    }
    return names;
}

void list_cells(const sweep *plan) {
    for (const cell *shape = plan->cells; shape < plan->cells + plan->count; shape++) {
        char name[LONGEST_NAME];
        cell_name(shape, name, sizeof name);
        print_line(json_pack("{ss ss? sI so so}", "name", name, "cell", shape->part->label, "seed",
                             (json_int_t)shape->seed, "axes", record_axes(shape), "tuned",
                             tuned_axes(shape)));
    }
}

typedef struct {
    const void *data; /* NULL: absent */
    size_t size;
} buffer;

/* Fills in a column's buffers, in Arrow's order. Returns how many there are. */
static size_t buffers_of(const workload_side *side, size_t column, buffer *buffers) {
    buffers[0] = (buffer){side->validity, sj_divide_up(side->columns[column].length, 8)};
    buffers[1] = (buffer){side->values[column], side->value_bytes[column]};
    buffers[2] = (buffer){side->text, side->text_bytes};
    return side->columns[column].data ? 3 : 2;
}

static json_t *describe_side(const workload_side *side) {
    json_t *columns = json_array();
    for (size_t c = 0; c < side->input.keys; c++) {
        buffer buffers[3];
        json_t *sizes = json_array();
        for (size_t b = 0, count = buffers_of(side, c, buffers); b < count; b++)
            json_array_append_new(sizes, buffers[b].data ? json_integer((json_int_t)buffers[b].size)
                                                         : json_null());
        json_array_append_new(
            columns, json_pack("{ss so}", "format", side->columns[c].format, "buffers", sizes));
    }
    return json_pack("{sI so}", "rows", (json_int_t)side->columns->length, "columns", columns);
}

void dump_workload(const sweep *plan) {
    if (isatty(STDOUT_FILENO))
        die(EXIT_USAGE, "--dump writes binary data; redirect it to a file or a pipe");
    if (sweep_next_change(plan, 0, AXIS_BUILD) < plan->count ||
        plan->cells->at[AXIS_CHAIN] != CHAIN_NONE)
        die(EXIT_USAGE, "--dump takes one workload of two tables, and one kind of join");
    workload data;
    workload_generate(&data, plan->cells);
    const digest answer = oracle_answer(&data.answers, (sj_kind)plan->cells->at[AXIS_JOIN]);
    print_line(json_pack("{sI s[oo]}", "output_rows", (json_int_t)answer.rows, "sides",
                         describe_side(&data.sides[SJ_LEFT]),
                         describe_side(&data.sides[SJ_RIGHT])));
    for (const workload_side *side = data.sides; side < data.sides + 2; side++)
        for (size_t c = 0; c < side->input.keys; c++) {
            buffer buffers[3];
            for (size_t b = 0, count = buffers_of(side, c, buffers); b < count; b++)
                if (buffers[b].data)
                    standard_output_write(buffers[b].data, buffers[b].size);
        }
    workload_release(&data);
}
