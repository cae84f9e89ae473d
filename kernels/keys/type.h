/* Arrow types: how their values are stored, what they mean, and which can be compared. */
#pragma once

#include "base/error.h"

typedef enum {
    SJ_LAYOUT_NONE, /* the null type */
    SJ_LAYOUT_BITS,
    SJ_LAYOUT_SIGNED,
    SJ_LAYOUT_UNSIGNED,
    SJ_LAYOUT_FLOAT,
    SJ_LAYOUT_FIXED, /* this one and the next two hold bytes */
    SJ_LAYOUT_OFFSETS,
    SJ_LAYOUT_VIEWS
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
    SJ_MEANS_DECIMAL256,
    SJ_MEANS_FLOAT,
    SJ_MEANS_STRING,
    SJ_MEANS_BINARY,
    SJ_MEANS_DATE,
    SJ_MEANS_TIME,
    SJ_MEANS_DURATION,
    SJ_MEANS_LOCAL_TIMESTAMP,
    SJ_MEANS_INSTANT
} sj_meaning;

typedef struct {
    char name[160];
    sj_meaning meaning;
    sj_storage values;
    sj_storage indices; /* SJ_LAYOUT_NONE unless dictionary-encoded */
    const char *extension;
    int scale;        /* a stored 1 stands for factor / 10^scale */
    sj_int128 factor; /* after sj_types_reconcile: what brings a value to the common unit */
} sj_type;

SJ_INLINE bool sj_holds_bytes(sj_storage storage) {
    return storage.layout >= SJ_LAYOUT_FIXED;
}

/* False if the column's type cannot be a key. The name is set either way. */
bool sj_type_of(const sj_column *column, sj_type *type);

/* False if the two cannot be compared exactly. */
bool sj_types_reconcile(sj_type types[2]);
