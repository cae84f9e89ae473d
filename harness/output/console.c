/* Prints a row for each cell, with a column for each varying axis, and estimates the time left. */
#include "output/console.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/fatal.h"
#include "support/interruption.h"
#include "support/ranks.h"
#include "support/standard_output.h"

enum { LINK_WIDTH = 10 };
#define LOGGED_PROGRESS_SECONDS 15.0
#define SCENARIO_ROW "%-17s %10s %-8s %8s %8s %9s %11s %12s  %s\n"
#define SWEEP_ROW "%11s %7s %11s %*s%9s %10s %12s  %s\n"

/* A number roughly in proportion to a cell's time, for the estimate of the time left. */
static double work_of(const cell *shape) {
    const double output = shape->at[AXIS_LEFT_ROWS] * shape->at[AXIS_DUPLICATES];
    const double width = 1 + shape->at[AXIS_PAYLOAD] / 12;
    const double rows = (shape->at[AXIS_LEFT_ROWS] + shape->at[AXIS_RIGHT_ROWS]) * width +
                        output * (0.25 * width + shape->at[AXIS_ROW_COST] / 3);
    return 2e6 + rows / fmin(shape->at[AXIS_DOP], shape->at[AXIS_THREADS]);
}

static void size_columns(console *self) {
    const cell *first = self->plan->cells;
    for (axis_id id = 0; id < AXIS_COUNT; id++) {
        bool varies = id == AXIS_STRATEGY;
        size_t width = strlen(AXES[id].flag);
        for (const cell *shape = first; shape < first + self->plan->count; shape++) {
            varies |= shape->at[id] != first->at[id];
            self->swept[id] |=
                shape > first && shape->part == shape[-1].part && shape->at[id] != shape[-1].at[id];
            width = sj_max(width, strlen(axis_format(&AXES[id], shape->at[id]).text));
        }
        /* A labelled cell's label is printed in place of the axes up to AXIS_STATISTICS, unless
         * they vary within it. */
        self->widths[id] = !varies ? 0
                           : first->part->label && id <= AXIS_STATISTICS && !self->swept[id]
                               ? -1
                               : (int)width;
    }
    for (const cell *shape = first; shape < first + self->plan->count; shape++) {
        self->work += work_of(shape);
        self->link_width = shape->at[AXIS_LINK] > 0 ? LINK_WIDTH : self->link_width;
        if (shape->part->label)
            self->label_width =
                (int)sj_max((size_t)self->label_width, strlen(shape->part->label) + 1);
    }
}

/* Prints the axes' columns of one row: the cell's values; or, if `shape` is NULL, the axes' names
 * if `names` and otherwise blanks. */
static void print_axes(const console *self, const cell *shape, bool names) {
    printf("%-*s", self->label_width, shape && shape->part->label ? shape->part->label : "");
    for (axis_id id = 0; id < AXIS_COUNT; id++) {
        const short_text value = shape ? axis_format(&AXES[id], shape->at[id]) : (short_text){""};
        if (self->widths[id] > 0)
            printf(AXES[id].kind == VALUE_NAME ? "%-*s " : "%*s ", self->widths[id],
                   names ? AXES[id].flag : value.text);
    }
}

void console_open(console *self, const sweep *plan, const sj_machine *machine,
                  unsigned repetitions) {
    *self = (console){
        .plan = plan, .began = sj_now(), .terminal = ranks_is_leader() && isatty(STDERR_FILENO)};
    self->last_report = self->began;
    self->seconds = must(calloc(plan->count, sizeof *self->seconds));
    size_columns(self);
    printf("%s: %u cores allowed on %u NUMA node%s. %zu cells, %u repetitions.\n",
           machine->cpu_model, machine->cores, machine->nodes, machine->nodes == 1 ? "" : "s",
           plan->count, repetitions);
    int column = printf("Fixed:");
    for (axis_id id = 0; id < AXIS_COUNT; id++) {
        if (self->widths[id] ||
            ((id == AXIS_TRANSPORT || id == AXIS_LINK) && plan->cells->at[id] == 0))
            continue;
        if (column > 76)
            column = printf("\n      ");
        column += printf(" %s=%s", AXES[id].flag, axis_format(&AXES[id], plan->cells->at[id]).text);
    }
    puts("\n");
    if (plan->cells->at[AXIS_TRANSPORT] == TRANSPORT_EMULATED)
        printf(
            "Times are measured on emulated links of %s. The hosts share this machine's cores.\n\n",
            axis_format(&AXES[AXIS_LINK], plan->cells->at[AXIS_LINK]).text);
    if (plan->cells->scenario) {
        puts("Work is the workers' measured time, summed. Exchanges, overload and comparisons are "
             "counted.\n");
        print_axes(self, NULL, true);
        printf(SCENARIO_ROW, "article", "ms", "", "speed-up", "work ms", "exchanges", "overload",
               "comparisons", "check");
    } else {
        print_axes(self, NULL, false);
        printf("%11s %7s %11s %*s%9s %10s %12s\n", "measured", "", "modelled", self->link_width,
               self->link_width ? "modelled " : "", "counted", "counted", "counted");
        print_axes(self, NULL, true);
        printf(SWEEP_ROW, "median ms", "range", "ms", self->link_width,
               self->link_width ? "link ms " : "", "overload", "copies", "output rows", "check");
    }
    console_progress(self);
}

static void clear_progress(const console *self) {
    if (self->terminal)
        (void)fputs("\r\033[K", stderr);
}

static short_text number(const char *format, double value) {
    short_text out = {"-"};
    if (!isnan(value))
        (void)snprintf(out.text, sizeof out.text, format, value);
    return out;
}

/* A speed-up is over the first finished cell that has the same workload among those swept. */
static double base_seconds(const console *self, const cell *shape) {
    for (size_t i = 0;; i++) {
        bool agrees = self->seconds[i] > 0;
        for (axis_id id = 0; id <= AXIS_ROW_COST; id++)
            agrees &= !self->swept[id] || self->plan->cells[i].at[id] == shape->at[id];
        if (agrees || &self->plan->cells[i] == shape)
            return self->seconds[i];
    }
}

static void print_scenario(console *self, const trial *measured, const timing *timed,
                           const figures *sum) {
    const sj_stats *stats = &sum->worst->stats;
    const bool modelled =
        stats->exchanged && !cell_crosses_ranks(measured->shape) &&
        (measured->shape->at[AXIS_LINK] > 0 ||
         stats->dop > sj_min(stats->threads, sj_context_machine(measured->context)->cpus));
    const double seconds = modelled ? sum->modelled_seconds : timed->median;
    self->seconds[measured->shape - self->plan->cells] = seconds;
    short_text overloads;
    (void)snprintf(overloads.text, sizeof overloads.text,
                   measured->join_count > 1 ? "%.2f, %.2f" : "%.2f",
                   measured->joins[0].stats.overload, measured->joins[1].stats.overload);
    const char *article = measured->shape->part->article;
    printf(SCENARIO_ROW, article ? article : "-", number("%.1f", seconds * 1e3).text,
           modelled ? "modelled" : "measured",
           number("%.2fx", base_seconds(self, measured->shape) / seconds).text,
           number("%.0f", sum->work_seconds * 1e3).text,
           number("%.0f", (double)sum->exchanges).text, overloads.text,
           number("%.0f", (double)sum->comparisons).text, "ok");
}

void console_row(console *self, const trial *measured, const timing *timed) {
    const figures sum = figures_of(measured);
    const sj_stats *stats = &sum.worst->stats;
    clear_progress(self);
    print_axes(self, measured->shape, false);
    if (!trial_verified(measured))
        printf("FAILED: %s\n", measured->error.message);
    else if (measured->shape->scenario)
        print_scenario(self, measured, timed, &sum);
    else
        printf(SWEEP_ROW, number("%.3f", timed->median * 1e3).text,
               number("%.0f%%", (timed->most - timed->least) / timed->median * 100).text,
               number("%.3f", sum.modelled_seconds * 1e3).text, self->link_width,
               self->link_width ? number("%.1f ", sum.link_seconds * 1e3).text : "",
               number("%.2f", stats->exchanged ? stats->overload : NAN).text,
               number("%.0f", (double)sum.replicated_rows).text,
               number("%.0f", (double)measured->found.rows).text, "ok");
    self->work_done += work_of(measured->shape);
    self->cells_done++;
}

void console_progress(console *self) {
    standard_output_flush();
    const double now = sj_now();
    if (!ranks_is_leader() ||
        (!self->terminal && now - self->last_report < LOGGED_PROGRESS_SECONDS))
        return;
    self->last_report = now;
    clear_progress(self);
    (void)fprintf(stderr, "%zu of %zu cells", self->cells_done, self->plan->count);
    if (self->cells_done) {
        const long left = lround((now - self->began) * (self->work / self->work_done - 1));
        (void)fprintf(stderr, ", about %ld:%02ld left", left / 60, left % 60);
    }
    if (!self->terminal)
        (void)fputc('\n', stderr);
}

void console_close(console *self) {
    free(self->seconds);
    clear_progress(self);
    printf("\n%s%zu of %zu cells in %.1f s.\n", interruption_signal() ? "Interrupted: " : "",
           self->cells_done, self->plan->count, sj_now() - self->began);
    standard_output_flush();
}
