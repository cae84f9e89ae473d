/* Presets and scenarios, which are named sweeps. Each is a list of parts, and each part is a
 * command line of axes. The user's own flags override those of every part. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *label; /* may be NULL */
    const char *flags;
    const char *article; /* in a scenario: what the article reports, or NULL */
    double article_seconds;
} preset_part;

typedef struct {
    const char *name, *help;
    unsigned repetitions;
    const char *common;       /* flags for every part */
    const preset_part *parts; /* ended by a part without flags; NULL: time no joins */
    bool fixed_tuning;        /* ignore this machine's cache sizes */
    bool limits_only;         /* measure the machine's limits, and no primitives */
    bool scenario;
} preset;

/* NULL past the last. */
const preset *preset_at(size_t index);
const preset *scenario_at(size_t index);
