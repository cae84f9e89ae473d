/* The record of a run, which becomes the result file. docs/results.md has the format. */
#pragma once

#include <jansson.h>

#include "command_line/options.h"
#include "measure/timing.h"

typedef struct {
    const options *given;
    json_t *context;
    json_t *benchmarks; /* an array of entries for each case */
    size_t case_count;
} record;

/* Exits if --out names a file that cannot be written. From here on, Ctrl-C is only noted. */
void record_open(record *self, const options *given, const sj_machine *machine);

/* Times the cases and adds their entries to the record, which then owns them. If the run is
 * interrupted, returns false and adds nothing. */
bool record_time(record *self, const gbench_case *cases, size_t count, timing *timings);

/* A cell's axes as a JSON object. */
json_t *record_axes(const cell *shape);

/* Adds the members of `fields` to each of a case's entries, and releases `fields`. */
void record_describe(const timing *timed, json_t *fields);

/* Writes the file, if one was asked for and anything finished. */
void record_close(record *self);
