/* The options that the command line gives. */
#pragma once

#include "cells/axes.h"
#include "cells/presets.h"
#include "support/fatal.h"

typedef struct {
    const char *lists[AXIS_COUNT]; /* each axis's values as typed, or NULL */
    const preset *preset;          /* or NULL */
    const char *out;               /* or NULL */
    const char *labels;            /* --cell: the labels of the preset's parts to run, or NULL */
    bool list, dump, explain;
    bool lockstep;      /* wait for a line of input before each repetition */
    const char **names; /* --name: if there are any, only these cells run */
    size_t name_count;
    uint64_t seed;
    unsigned repetitions;
} options;

/* Exits for --help and --version, and on bad usage. */
options options_parse(int argc, char **argv);

/* Whether --name lets the cell with this name run. */
bool options_select_name(const options *self, const char *name);
