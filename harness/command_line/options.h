/* The command line. */
#pragma once

#include "cells/axes.h"
#include "cells/presets.h"
#include "support/fatal.h"

typedef struct {
    const char *lists[AXIS_COUNT]; /* as typed, or NULL */
    const preset *preset;          /* or NULL */
    const char *out;               /* or NULL */
    const char *only;              /* labels of the preset's parts to run, or NULL */
    bool list, dump, explain;
    bool lockstep;      /* wait for a turn before each repetition */
    const char **names; /* if any, only the cells with these */
    size_t name_count;
    uint64_t seed;
    unsigned repetitions;
} options;

/* Exits for --help and --version, and on bad usage. */
options options_parse(int argc, char **argv);

bool options_select(const options *self, const char *name);
