/* The table of axes, and parsing and printing their values. */
#include "cells/axes.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "cells/key_types.h"

static const char *layout_name(size_t index) {
    static const char *const NAMES[] = {"spread", "dense", "sorted"};
    return index < SJ_COUNT(NAMES) ? NAMES[index] : NULL;
}

static const char *chain_name(size_t index) {
    static const char *const NAMES[] = {"none", "same-key", "padded"};
    return index < SJ_COUNT(NAMES) ? NAMES[index] : NULL;
}

static const char *statistics_name(size_t index) {
    static const char *const NAMES[] = {"exact", "none"};
    return index < SJ_COUNT(NAMES) ? NAMES[index] : NULL;
}

static const char *transport_name(size_t index) {
    static const char *const NAMES[] = {"threads", "mpi", "emulated"};
    return index < SJ_COUNT(NAMES) ? NAMES[index] : NULL;
}

const axis AXES[AXIS_COUNT] = {
    [AXIS_KEY] = {"key", VALUE_NAME, "int64", "type of the key", .own_names = key_type_name},
    [AXIS_GROUP_ROWS] = {"group-rows", VALUE_WHOLE, "1024",
                         "composite keys that share a first column", 1, 1e9},
    [AXIS_CHAIN] = {"chain", VALUE_NAME, "none", "join the result to a third table",
                    .own_names = chain_name},
    [AXIS_LAYOUT] = {"layout", VALUE_NAME, "spread", "key values and row order",
                     .own_names = layout_name},
    [AXIS_LEFT_ROWS] = {"left-rows", VALUE_WHOLE, "2M", "rows that hold the foreign key", 0,
                        (double)SJ_MAX_ROWS *SJ_MAX_DOP},
    [AXIS_RIGHT_ROWS] = {"right-rows", VALUE_WHOLE, "2M", "rows that it refers to", 1, INT32_MAX},
    [AXIS_DUPLICATES] = {"duplicates", VALUE_WHOLE, "1", "right rows for each key", 1, INT32_MAX},
    [AXIS_MATCH_RATE] = {"match-rate", VALUE_REAL, "1", "share of left keys that have a partner", 0,
                         1},
    [AXIS_RIGHT_SKEW] = {"right-skew", VALUE_REAL, "0", "Zipf exponent of the right key", 0, 10},
    [AXIS_SKEW] = {"skew", VALUE_REAL, "0", "Zipf exponent of the left key", 0, 10},
    [AXIS_HOT_FRACTION] = {"hot-fraction", VALUE_REAL, "0",
                           "share of left rows that hold one single key", 0, 1},
    [AXIS_NULL_FRACTION] = {"null-fraction", VALUE_REAL, "0", "share of left keys that are NULL", 0,
                            1},
    [AXIS_PAYLOAD] = {"payload", VALUE_WHOLE, "0", "bytes of other columns in each row", 0,
                      SJ_MAX_PAYLOAD},
    [AXIS_JOIN] = {"join", VALUE_NAME, "inner", "kind of join", .library_names = SJ_NAMES_KIND},
    [AXIS_BUILD] = {"build", VALUE_NAME, "auto", "side that is hashed",
                    .library_names = SJ_NAMES_BUILD},
    [AXIS_PLACED_BY] = {"placed-by", VALUE_WHOLE, "0",
                        "key columns by which both sides are already placed", 0, MOST_KEY_COLUMNS},
    [AXIS_STATISTICS] = {"statistics", VALUE_NAME, "exact", "what prpd is told of popular keys",
                         .own_names = statistics_name},
    [AXIS_ROW_COST] = {"row-cost", VALUE_WHOLE, "0",
                       "rounds of dependent arithmetic for each output row", 0, 1e6},
    [AXIS_TRANSPORT] = {"transport", VALUE_NAME, "threads",
                        "what carries the rows; skewjoin-bench-mpi and scripts/cluster set it",
                        .own_names = transport_name},
    [AXIS_LINK] = {"link", VALUE_WHOLE, "0",
                   "rate of each worker's link, such as 10gbit, for adaptive and the model", 0,
                   1e15, .is_rate = true},
    [AXIS_THREADS] = {"threads", VALUE_WHOLE, NULL, "pinned threads (default: the cores allowed)",
                      1, SJ_MAX_THREADS},
    [AXIS_DOP] = {"dop", VALUE_WHOLE, NULL, "workers (default: the threads)", 1, SJ_MAX_DOP},
    [AXIS_ALGORITHM] = {"algorithm", VALUE_NAME, "auto", "how rows are joined",
                        .library_names = SJ_NAMES_ALGORITHM},
    [AXIS_ISA] = {"isa", VALUE_NAME, "auto", "instruction set", .library_names = SJ_NAMES_ISA},
    [AXIS_STRATEGY] = {"strategy", VALUE_NAME, "naive,hybrid,remapped,shared", "where rows go",
                       .library_names = SJ_NAMES_STRATEGY},
};

static const char SIZE_SUFFIXES[] = "KMG";
static const char *const RATE_UNITS[] = {"bit", "kbit", "mbit", "gbit", "tbit"};

const char *axis_name(const axis *self, size_t index) {
    return self->own_names ? self->own_names(index) : sj_name(self->library_names, index);
}

static bool parse_name(const axis *self, const char *text, double *value, sj_error *error) {
    for (size_t i = 0; axis_name(self, i); i++)
        if (strcmp(text, axis_name(self, i)) == 0) {
            *value = (double)i;
            return true;
        }
    sj_refuse(error, SJ_INVALID, "--%s: unknown name \"%.100s\"; choose from", self->flag, text);
    for (size_t i = 0; axis_name(self, i); i++)
        sj_error_append(error, "%s %s", i ? "," : "", axis_name(self, i));
    return false;
}

static bool parse_rate(const axis *self, const char *text, double *value, sj_error *error) {
    char *unit = NULL;
    const double number = strtod(text, &unit) + 0.0;
    for (size_t i = 0; unit != text && i < SJ_COUNT(RATE_UNITS); i++) {
        *value = round(number * pow(1000, (double)i));
        if ((!*unit || strcasecmp(unit, RATE_UNITS[i]) == 0) && (number == 0 || *value >= 1000) &&
            *value <= self->most)
            return true;
    }
    sj_refuse(error, SJ_INVALID, "--%s: \"%.100s\" is not a rate such as 200mbit or 10gbit",
              self->flag, text);
    return false;
}

bool axis_parse(const axis *self, const char *text, double *value, sj_error *error) {
    if (self->kind == VALUE_NAME)
        return parse_name(self, text, value, error);
    if (self->is_rate)
        return parse_rate(self, text, value, error);
    const bool whole = self->kind == VALUE_WHOLE;
    char *end = NULL;
    *value = strtod(text, &end) + 0.0; /* -0 becomes 0 */
    const char *suffix = whole && end != text && *end ? strchr(SIZE_SUFFIXES, toupper(*end)) : NULL;
    if (suffix) {
        *value = ldexp(*value, 10 * (int)(suffix - SIZE_SUFFIXES + 1));
        end++;
    }
    if (end != text && !*end && *value >= self->least && *value <= self->most &&
        (!whole || *value == floor(*value)))
        return true;
    sj_refuse(error, SJ_INVALID, "--%s: \"%.100s\" is not a %snumber from %.15g to %.15g",
              self->flag, text, whole ? "whole " : "", self->least, self->most);
    return false;
}

short_text axis_format(const axis *self, double value) {
    short_text out;
    if (self->kind == VALUE_NAME) {
        (void)snprintf(out.text, sizeof out.text, "%s", axis_name(self, (size_t)value));
        return out;
    }
    if (self->is_rate && value > 0) {
        size_t unit = 0;
        for (; unit + 1 < SJ_COUNT(RATE_UNITS) && fmod(value, 1000) == 0; unit++)
            value /= 1000;
        (void)snprintf(out.text, sizeof out.text, "%.15g%s", value, RATE_UNITS[unit]);
        return out;
    }
    /* Only axes with a range as large as a table's row count are printed with K, M or G. */
    char suffix[2] = "";
    if (self->most >= INT32_MAX)
        for (const char *next = SIZE_SUFFIXES; *next && value >= 1024 && fmod(value, 1024) == 0;
             next++) {
            value /= 1024;
            suffix[0] = *next;
        }
    (void)snprintf(out.text, sizeof out.text, "%.15g%s", value, suffix);
    return out;
}

bool axis_default(const axis *self, double *value) {
    sj_error error;
    return self->default_text && !strchr(self->default_text, ',') &&
           axis_parse(self, self->default_text, value, &error);
}

bool axis_at_default(const axis *self, double value) {
    double default_value = 0;
    return axis_default(self, &default_value) && value == default_value;
}

short_text axis_key(const axis *self) {
    short_text out = {{0}};
    for (size_t i = 0; self->flag[i]; i++)
        out.text[i] = (char)(self->flag[i] == '-' ? '_' : self->flag[i]);
    return out;
}

bool cells_agree(const cell *a, const cell *b, axis_id end) {
    for (axis_id id = 0; id < end; id++)
        if (a->at[id] != b->at[id])
            return false;
    return true;
}

void cell_name(const cell *self, char *name, size_t size) {
    size_t length =
        (size_t)snprintf(name, size, "%s", self->part->label ? self->part->label : "join");
    for (axis_id id = AXIS_COUNT; id-- > 0 && length < size;) {
        if (!axis_at_default(&AXES[id], self->at[id]))
            length +=
                (size_t)snprintf(name + length, size - length, "/%s:%s", axis_key(&AXES[id]).text,
                                 axis_format(&AXES[id], self->at[id]).text);
    }
}
