/* Verifying a join's result without using any of the library's join code.
 *
 * The checksum of a result is the sum of f(left row) * g(right row) modulo 2^64, for two scrambling
 * functions. It does not depend on order, and it factors by key, so the expected answer follows
 * from the generator's key numbers in time proportional to the input, however many pairs there are.
 */
#pragma once

#include "base/base.h"

#define NO_KEY UINT32_MAX

typedef struct {
    uint64_t rows, checksum;
} digest;

/* The parts from which each kind of join's result is put together. In all parts but `pairs`, an
 * output row names a row of one side only. */
typedef struct {
    digest pairs, left_matched, left_unmatched, left_null, right_unmatched;
} oracle;

/* What names a row in a result: its number, in a table that one process can hold. A table that lies
 * on several ranks may be longer, and its labels then repeat. */
SJ_INLINE uint32_t label_of(size_t row) {
    return (uint32_t)(row < SJ_NO_ROW ? row : row % SJ_NO_ROW);
}

/* The key numbers of this rank's rows of a table, which begin at row `first`. */
typedef struct {
    uint32_t *numbers;
    size_t first, count;
} numbered_rows;

/* The right's numbers are below `keys`; the left's may be any, or NO_KEY for NULL. In a chain,
 * `third` gives each right row's one partner in the third table, whose factor multiplies the right
 * row's. */
oracle oracle_solve(numbered_rows left, numbered_rows right, size_t keys, const uint32_t *third);
digest oracle_answer(const oracle *self, sj_kind kind);

/* Of the results of all the ranks. */
digest digest_of(const sj_result *result);
