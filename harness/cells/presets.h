/* Named sweeps. Each part is a command line of axes; the user's own flags override them all. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *label; /* may be NULL */
    const char *flags;
    const char *article; /* in a scenario: what its source reports, or NULL */
    double article_seconds;
} preset_part;

typedef struct {
    const char *name, *help;
    unsigned repetitions;
    const char *common;       /* flags for every part */
    const preset_part *parts; /* ended by one without flags. NULL: time the primitives instead. */
    bool fixed_tuning;        /* ignore this machine's cache sizes */
    bool limits_only;         /* of the machine, without the primitives */
    bool scenario;
} preset;

/* NULL past the last. */
const preset *preset_at(size_t index);
const preset *scenario_at(size_t index);
