/* Arrow types: how their values are stored, what they mean, and which can be compared. */
#pragma once

#include "base/error.h"

typedef enum {
    SJ_LAYOUT_NONE, /* the null type */
    SJ_LAYOUT_BITS,
    SJ_LAYOUT_BOOL8, /* a byte that is true unless it is zero */
    SJ_LAYOUT_SIGNED,
    SJ_LAYOUT_UNSIGNED,
    SJ_LAYOUT_FLOAT,
    SJ_LAYOUT_RUN_ENDS, /* in place of indices: the row at which each run ends */
    SJ_LAYOUT_FIXED,    /* this layout and those below hold bytes */
    SJ_LAYOUT_OFFSETS,
    SJ_LAYOUT_VIEWS,
    SJ_LAYOUT_SPANS /* an sj_bytes for each row, pointing into another column's buffers */
} sj_layout;

typedef struct {
    sj_layout layout;
    size_t width; /* bytes of a value, an offset or a view */
} sj_storage;

/* Only values of the same meaning are ever compared. */
typedef enum {
    SJ_MEANS_NOTHING,
    SJ_MEANS_BOOLEAN,
    SJ_MEANS_NUMBER,
    SJ_MEANS_FLOAT,
    SJ_MEANS_STRING,
    SJ_MEANS_BINARY,
    SJ_MEANS_DATE,
    SJ_MEANS_TIME,
    SJ_MEANS_DURATION,
    SJ_MEANS_LOCAL_TIMESTAMP,
    SJ_MEANS_INSTANT,
    SJ_MEANS_MONTHS,
    SJ_MEANS_DAYS_AND_TIME,
    SJ_MEANS_MONTHS_DAYS_AND_TIME
} sj_meaning;

/* The most dictionaries and run-end encodings that may lie between a row and its value. */
enum { SJ_MOST_LEVELS = 4 };

typedef struct {
    char name[160]; /* for messages */
    sj_meaning meaning;
    sj_storage values;
    sj_storage indices[SJ_MOST_LEVELS]; /* the outermost first */
    size_t levels;                      /* of `indices` in use */
    const char *extension;              /* empty if there is none */
    int scale;                          /* a stored 1 stands for factor / 10^scale */
    bool full_range; /* a number may be any 128-bit integer, and not only one of up to 38 digits */

    /* Set by sj_types_reconcile. */
    sj_int128 factor; /* multiplies a value into the unit that both sides are compared in */
    /* Numbers are compared as 128-bit integers. A value that is no such integer, such as 0.5,
     * matches nothing, so it is replaced by a stand-in: an integer that the other side's type
     * cannot hold. If that type can hold every integer there are no stand-ins, and such a value
     * fails the join. */
    bool has_stand_ins;
} sj_type;

SJ_INLINE bool sj_holds_bytes(sj_storage storage) {
    return storage.layout >= SJ_LAYOUT_FIXED;
}

/* The column that holds the values: the innermost dictionary, or `column` itself. */
SJ_INLINE const sj_column *sj_innermost(const sj_column *column) {
    while (column->dictionary)
        column = column->dictionary;
    return column;
}

/* The format of a column whose `values` are the ends of its runs, one for each entry of its
 * `dictionary`; NULL unless `ends_format` is one that Arrow allows for run ends. */
const char *sj_runs_format(const char *ends_format);

/* The format of SJ_LAYOUT_SPANS for strings or binaries. It is known by its address, so that no
 * format from outside can make the library follow pointers. */
const char *sj_spans_format(sj_meaning meaning);

/* Parses a column's type. False if it cannot be a key; type->name is set either way. */
bool sj_type_of(const sj_column *column, sj_type *type);

/* Adjusts the left and right types of a key so that their values are read in comparable form. False
 * if they cannot be compared exactly. */
bool sj_types_reconcile(sj_type types[2]);

/* ---- Extension types (extension.c) ---- */

/* Sets *extension to the name and parameters of the extension in a field's metadata, as one
 * printable string that the caller frees, or to NULL if there is no extension. The parameters are
 * part of the type: periods of days are not periods of months. False if out of memory. */
bool sj_read_extension(const char *metadata, char **extension);
