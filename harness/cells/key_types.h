/* The values of --key. The generator draws a number for each row's key, and a key type writes that
 * number as column values. Different numbers give different keys. */
#pragma once

#include "base/base.h"

enum { MOST_KEY_COLUMNS = 2 };

typedef struct {
    uint32_t number;
    bool spread; /* over the type's whole range, instead of counting up from 0 */
    uint32_t group_rows;
    uint64_t stream; /* chooses how numbers are spread */
} key_value;

typedef struct {
    const char *format; /* Arrow's */
    size_t width;       /* in bytes; for text, of the longest value */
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
