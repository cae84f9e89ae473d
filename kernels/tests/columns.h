/* Writing a model table as Arrow columns, as awkwardly as Arrow allows: with offsets, with rubbish
 * under NULLs, and in buffers without a byte to spare. */
#pragma once

#include "tests/model.h"

typedef struct {
    const char *format;    /* an integer, a decimal of scale 2, "f", "g", "u", "U" or "vu" */
    unsigned dictionaries; /* how many, nested one within the other */
    const char *prefix;    /* of each string, before its number */
    unsigned base;         /* in which the number is written, 2 to 36 */
    bool runs;             /* run-end encoded, around any dictionaries */
    bool whole;            /* a float is the number itself, and not a quarter of it */
} column_style;

#define PLAIN_INT64 ((const column_style[]){{.format = SJ_INT64}, {.format = SJ_INT64}})

/* Wraps `value` into the range that the format holds exactly. */
sj_int128 fit_to_format(const char *format, sj_int128 value);

typedef struct {
    sj_input input;
    void **blocks; /* the allocations behind `input` */
    size_t block_count;
} test_input;

/* Chunks have about `chunk_rows` rows, and some are empty. 0 means one chunk. */
test_input test_input_create(const model_table *table, const column_style *styles, size_t keys,
                             size_t chunk_rows);
void test_input_release(test_input *self);
