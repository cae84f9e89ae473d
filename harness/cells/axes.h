/* The axes of the sweep, and the cell, which is one value for each axis. AXES is the only list of
 * them: flags, help, cell names, the console's table and the result file all read it. */
#pragma once

#include "base/error.h"
#include "cells/presets.h"

/* The order matters, because the sweep varies later axes faster. The axes before AXIS_JOIN shape
 * the data, so each workload is generated only once. The axes after it say how to run the join.
 * Cells that differ only in AXIS_ALGORITHM or later axes have their repetitions interleaved. */
typedef enum {
    AXIS_KEY,
    AXIS_GROUP_ROWS,
    AXIS_CHAIN,
    AXIS_LAYOUT,
    AXIS_LEFT_ROWS,
    AXIS_RIGHT_ROWS,
    AXIS_DUPLICATES,
    AXIS_MATCH_RATE,
    AXIS_RIGHT_SKEW,
    AXIS_SKEW,
    AXIS_HOT_FRACTION,
    AXIS_NULL_FRACTION,
    AXIS_PAYLOAD,
    AXIS_JOIN,
    AXIS_BUILD,
    AXIS_PLACED_BY,
    AXIS_STATISTICS,
    AXIS_ROW_COST,
    AXIS_TRANSPORT,
    AXIS_LINK,
    AXIS_THREADS,
    AXIS_DOP,
    AXIS_ALGORITHM,
    AXIS_ISA,
    AXIS_STRATEGY,
    AXIS_COUNT
} axis_id;

typedef enum { LAYOUT_SPREAD, LAYOUT_DENSE, LAYOUT_SORTED } layout;

/* A chain's second join is on the right side's key (same-key), or on another of the right side's
 * columns (padded). */
typedef enum { CHAIN_NONE, CHAIN_SAME_KEY, CHAIN_PADDED } chain_shape;
typedef enum { STATISTICS_EXACT, STATISTICS_NONE } statistics;

/* What carries the rows. Emulated hosts are those of scripts/cluster, and use MPI too. */
typedef enum { TRANSPORT_THREADS, TRANSPORT_MPI, TRANSPORT_EMULATED } transport;

typedef enum { VALUE_NAME, VALUE_WHOLE, VALUE_REAL } value_kind;

typedef struct {
    const char *flag; /* without the dashes */
    value_kind kind;
    const char *default_text; /* as it would be typed; NULL: it depends on the machine */
    const char *help;
    double least, most;     /* the range of a number */
    sj_names library_names; /* for VALUE_NAME, unless there is `own_names` */
    const char *(*own_names)(size_t index);
    bool is_rate; /* in bits a second, and written as tc does: 200mbit */
} axis;

extern const axis AXES[AXIS_COUNT];

/* One point of the sweep. The value of a VALUE_NAME axis is the index of the name. */
typedef struct {
    double at[AXIS_COUNT];
    const preset_part *part; /* the part of a preset that the cell came from */
    const char *scenario;    /* or NULL */
    uint64_t seed;
} cell;

enum { MOST_JOINS = 2 };

SJ_INLINE size_t cell_join_count(const cell *self) {
    return self->at[AXIS_CHAIN] == CHAIN_NONE ? 1 : MOST_JOINS;
}

SJ_INLINE bool cell_crosses_ranks(const cell *self) {
    return self->at[AXIS_TRANSPORT] != TRANSPORT_THREADS;
}

typedef struct {
    char text[48];
} short_text;

/* The names that a VALUE_NAME axis takes. Returns NULL past the last. */
const char *axis_name(const axis *self, size_t index);
bool axis_parse(const axis *self, const char *text, double *value, sj_error *error);
short_text axis_format(const axis *self, double value);

/* Returns false if the axis has no single default: if its default is a list, or depends on the
 * machine. A cell's name leaves out an axis that is at its single default. So a new axis must have
 * one, under which joins run as they did before, and a default must never change. */
bool axis_default(const axis *self, double *value);
bool axis_at_default(const axis *self, double value);

/* The axis's name in JSON and in cell names: its flag, with underscores for dashes. */
short_text axis_key(const axis *self);

/* Whether two cells agree on every axis before `end`. */
bool cells_agree(const cell *a, const cell *b, axis_id end);

enum { LONGEST_NAME = 512 };

/* The name identifies a cell in comparisons and histories. It lists only the axes that are not at
 * their default, so that a new axis renames no earlier result. */
void cell_name(const cell *self, char *name, size_t size);
