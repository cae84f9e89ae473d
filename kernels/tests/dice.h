/* The parts of a random test case, drawn from a string of bytes. The property tests give
 * pseudo-random bytes, and the fuzzer its own. */
#pragma once

#include "tests/columns.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint64_t state; /* for the rows, which are too many to take a byte each */
} dice;

/* A number from 0 to sides - 1; always 0 once the bytes have run out. */
size_t roll(dice *self, size_t sides);

#define PICK(dice, options) ((options)[roll(dice, SJ_COUNT(options))])

/* Chooses how one key is written in each of `tables` tables, so that any two can be joined. */
void roll_styles(dice *self, column_style (*styles)[MODEL_KEYS], size_t tables, size_t key);

/* The values that a key is drawn from: first + i * step, for i below `distinct`. */
typedef struct {
    sj_int128 first, step;
    size_t distinct;
} key_shape;

key_shape roll_shape(dice *self, size_t rows);

/* Draws a table. At most `most_hot` rows get a popular key, and at most as many values are NULL. */
model_table roll_table(dice *self, size_t rows, const key_shape *shapes, const column_style *styles,
                       size_t keys, size_t most_hot);
test_input roll_input(dice *self, const model_table *table, const column_style *styles,
                      size_t keys);

sj_options roll_options(dice *self, size_t keys);

/* Chooses the context's cache sizes and hash mask. Small caches make small inputs use partitions,
 * segments and filters, and a narrow mask forces hash collisions. */
void roll_tuning(dice *self, sj_context *context, size_t rows);
