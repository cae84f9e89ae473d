/* How a key's number is written in each type. Different numbers give different keys. */
#pragma once

#include "base/base.h"

enum { MOST_KEY_COLUMNS = 2 };

typedef struct {
    uint32_t number;
    bool spread; /* over the type's whole range, instead of counting up from 0 */
    uint32_t group_rows;
    uint64_t stream;
} key_value;

typedef struct {
    const char *format;
    size_t width; /* for text, the longest */
    bool text;
    /* Returns the bytes written. */
    size_t (*write)(key_value key, char *out);
} key_column;

typedef struct {
    const char *name;
    size_t count;
    key_column columns[MOST_KEY_COLUMNS];
} key_type;

/* The index of int64. */
enum { KEY_INT64 = 1 };

const key_type *key_type_at(size_t index);

/* NULL past the last. */
const char *key_type_name(size_t index);
