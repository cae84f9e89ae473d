/* The table on standard output, and progress on standard error. */
#pragma once

#include "command_line/sweep.h"
#include "measure/figures.h"

typedef struct {
    const sweep *plan;
    int widths[AXIS_COUNT]; /* 0: the axis is fixed, and stated once. -1: it has no column. */
    int label_width;
    int link_width; /* of the column of link times; 0 if no cell has a link */
    double began, last_report;
    double work, work_done;
    size_t cells_done;
    bool terminal;
    bool swept[AXIS_COUNT]; /* the axis varies within one part of the preset */
    double *seconds;        /* in a scenario: each finished cell's time */
} console;

void console_open(console *self, const sweep *plan, const sj_machine *machine,
                  unsigned repetitions);
void console_row(console *self, const trial *measured, const timing *timed);
void console_progress(console *self);
void console_close(console *self);
