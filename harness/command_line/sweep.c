/* Expands the axes' lists into cells, and refuses the cells that cannot be run. */
#include "command_line/sweep.h"

#include <stdlib.h>

#include "support/ranks.h"
#include "workloads/workload.h"

enum { MOST_VALUES = 256, MOST_CELLS = 100000 };

typedef struct {
    double values[MOST_VALUES];
    size_t count; /* 0: the default depends on the machine, and cell_at fills it in */
} value_list;

static void parse_list(const axis *self, const char *text, value_list *list) {
    char *const copy = must(strdup(text));
    list->count = 0;
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        sj_error error;
        if (list->count == MOST_VALUES)
            die(EXIT_USAGE, "--%s: more than %d values", self->flag, MOST_VALUES);
        double *value = &list->values[list->count];
        if (!axis_parse(self, item, value, &error))
            die(EXIT_USAGE, "%s", error.message);
        const double *same = list->values;
        while (*same != *value)
            same++;
        if (same == value) /* A repeated value is dropped. */
            list->count++;
    }
    free(copy);
}

static void apply_preset_flags(const char *flags, value_list *lists) {
    char *const copy = must(strdup(flags));
    for (char *rest = copy, *flag; (flag = strsep(&rest, " ")) && rest;) {
        const char *values = strsep(&rest, " ");
        for (axis_id id = 0; id < AXIS_COUNT; id++)
            if (strcmp(flag + 2, AXES[id].flag) == 0)
                parse_list(&AXES[id], values, &lists[id]);
    }
    free(copy);
}

static void check_cell(const cell *self, size_t available) {
    if (!sj_isa_available((sj_isa)self->at[AXIS_ISA]))
        die(EXIT_USAGE, "--isa: this CPU cannot run %s",
            axis_format(&AXES[AXIS_ISA], self->at[AXIS_ISA]).text);
    if (self->at[AXIS_JOIN] == SJ_JOIN_NOT_IN && key_type_at((size_t)self->at[AXIS_KEY])->count > 1)
        die(EXIT_USAGE, "--join not_in takes one key column, and --key composite has two");
    if (self->at[AXIS_PLACED_BY] > (double)key_type_at((size_t)self->at[AXIS_KEY])->count)
        die(EXIT_USAGE, "--placed-by 2 needs --key composite");
    if (self->at[AXIS_CHAIN] != CHAIN_NONE &&
        (self->at[AXIS_JOIN] > SJ_JOIN_LEFT || self->at[AXIS_ROW_COST] > 0 ||
         self->at[AXIS_PLACED_BY] > 0))
        die(EXIT_USAGE,
            "--chain takes --join inner or left, and neither --row-cost nor --placed-by");
    if (cell_crosses_ranks(self) != (ranks_network() != NULL))
        die(EXIT_USAGE, "--transport %s needs %s",
            axis_format(&AXES[AXIS_TRANSPORT], self->at[AXIS_TRANSPORT]).text,
            ranks_network() ? "skewjoin-bench" : "skewjoin-bench-mpi");
    if (self->at[AXIS_LEFT_ROWS] > (double)SJ_MAX_ROWS * ranks_count())
        die(EXIT_USAGE, "--left-rows: a process takes at most %u rows", SJ_MAX_ROWS);
    const double needed = workload_bytes(self) / ranks_count();
    if (needed > (double)available)
        die(EXIT_USAGE,
            "--left-rows %s with --right-rows %s%s needs about %.1f GiB of memory, and %.1f GiB "
            "is available",
            axis_format(&AXES[AXIS_LEFT_ROWS], self->at[AXIS_LEFT_ROWS]).text,
            axis_format(&AXES[AXIS_RIGHT_ROWS], self->at[AXIS_RIGHT_ROWS]).text,
            workload_is_broadcast(self)     ? " broadcast to this --dop"
            : self->at[AXIS_RIGHT_SKEW] > 0 ? " and this --right-skew"
            : self->at[AXIS_DUPLICATES] > 1 ? " and these --duplicates"
                                            : "",
            needed / 0x1p30, (double)available / 0x1p30);
}

static cell cell_at(const value_list *lists, size_t index, unsigned cores) {
    cell self = {0};
    for (axis_id id = AXIS_COUNT; id-- > 0;)
        if (lists[id].count) {
            self.at[id] = lists[id].values[index % lists[id].count];
            index /= lists[id].count;
        }
    if (!lists[AXIS_THREADS].count)
        self.at[AXIS_THREADS] = cores;
    if (!lists[AXIS_DOP].count)
        self.at[AXIS_DOP] = self.at[AXIS_THREADS];
    return self;
}

/* Across ranks, each rank is one worker, and `shared` cannot run. A preset gives way to that, and
 * the user's own flags must agree with it. False if the part has nothing left to run. */
static bool fit_to_ranks(const options *given, const preset_part *part, value_list *lists) {
    value_list *dops = &lists[AXIS_DOP], *strategies = &lists[AXIS_STRATEGY];
    if (given->lists[AXIS_DOP] && (dops->count > 1 || dops->values[0] != ranks_count()))
        die(EXIT_USAGE, "--dop must be the number of ranks, which is %u", ranks_count());
    *dops = (value_list){{ranks_count()}, 1};
    if (!given->lists[AXIS_TRANSPORT])
        lists[AXIS_TRANSPORT] = (value_list){{TRANSPORT_MPI}, 1};
    if (!lists[AXIS_THREADS].count)
        lists[AXIS_THREADS] = (value_list){{1}, 1};
    size_t kept = 0;
    for (size_t i = 0; i < strategies->count; i++)
        if (strcmp(axis_name(&AXES[AXIS_STRATEGY], (size_t)strategies->values[i]), "shared") != 0)
            strategies->values[kept++] = strategies->values[i];
        else if (given->lists[AXIS_STRATEGY])
            die(EXIT_USAGE, "--strategy shared needs shared memory, which ranks do not have");
    strategies->count = kept;
    /* A scenario's serial run would be just another of its parallel ones. */
    return kept && !(given->preset && given->preset->scenario && strstr(part->flags, "--dop"));
}

static void add_part(sweep *self, const options *given, const preset_part *part, unsigned cores) {
    value_list lists[AXIS_COUNT] = {0};
    for (axis_id id = 0; id < AXIS_COUNT; id++)
        if (AXES[id].default_text)
            parse_list(&AXES[id], AXES[id].default_text, &lists[id]);
    apply_preset_flags(given->preset ? given->preset->common : "", lists);
    apply_preset_flags(part->flags, lists);

    for (axis_id id = 0; id < AXIS_COUNT; id++)
        if (given->lists[id])
            parse_list(&AXES[id], given->lists[id], &lists[id]);
    if (ranks_network() && !fit_to_ranks(given, part, lists))
        return;

    size_t product = 1;
    for (axis_id id = 0; id < AXIS_COUNT; id++) {
        product *= sj_max(lists[id].count, 1);
        if (self->count + product > MOST_CELLS)
            die(EXIT_USAGE, "--%s takes the sweep past %d cells", AXES[id].flag, MOST_CELLS);
    }

    /* The user's flags can make two parts give the same cell, which is then added only once. */
    const size_t earlier = self->count;
    self->cells = must(realloc(self->cells, (earlier + product) * sizeof *self->cells));
    for (size_t index = 0; index < product; index++) {
        cell next = cell_at(lists, index, cores);
        next.part = part;
        next.scenario = given->preset && given->preset->scenario ? given->preset->name : NULL;
        next.seed = given->seed;
        size_t same = 0;
        while (same < earlier && !cells_agree(&self->cells[same], &next, AXIS_COUNT))
            same++;
        char name[LONGEST_NAME] = "";
        if (given->name_count)
            cell_name(&next, name, sizeof name);
        if (same == earlier && options_select_name(given, name))
            self->cells[self->count++] = next;
    }
}

static const preset_part *find_part(const preset_part *parts, const char *label) {
    sj_error error;
    sj_refuse(&error, SJ_INVALID, "--cell: no cell is named \"%.100s\"", label);
    for (const preset_part *part = parts; part->flags && part->label; part++) {
        if (strcmp(part->label, label) == 0)
            return part;
        sj_error_append(&error, "%s %s", part == parts ? "; choose from" : ",", part->label);
    }
    die(EXIT_USAGE, "%s%s", error.message, parts->label ? "" : "; --preset panel has named cells");
}

sweep sweep_plan(const options *given, const sj_machine *machine) {
    static const preset_part PLAIN[] = {{.flags = ""}, {0}};
    const preset_part *parts = given->preset ? given->preset->parts : PLAIN;
    sweep self = {0};
    if (given->labels) {
        char *const labels = must(strdup(given->labels));
        for (char *rest = labels, *label; (label = strsep(&rest, ","));)
            add_part(&self, given, find_part(parts, label), machine->default_threads);
        free(labels);
    } else {
        for (const preset_part *part = parts; part->flags; part++)
            add_part(&self, given, part, machine->default_threads);
    }

    if (!self.count && !given->name_count)
        die(EXIT_USAGE,
            "none of these cells can run across ranks; choose an exchange with --strategy");
    if (!self.count)
        die(EXIT_USAGE, "--name: no cell has that name; --list gives them");
    const size_t available = sj_available_memory();
    for (size_t i = 0; i < self.count; i++)
        check_cell(&self.cells[i], available);
    return self;
}

size_t sweep_next_change(const sweep *self, size_t first, axis_id end) {
    size_t next = first + 1;
    while (next < self->count && cells_agree(&self->cells[first], &self->cells[next], end))
        next++;
    return next;
}
