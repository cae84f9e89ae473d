/* Verification that owes nothing to the kernels.
 *
 * The checksum of a result is the sum of f(left row) * g(right row) modulo 2^64, for two scrambling
 * functions. It does not depend on order, and it factors by key, so the right answer follows from
 * the generator's key numbers in time proportional to the input, however many pairs there are. */
#pragma once

#include "base/base.h"

#define NO_KEY UINT32_MAX

typedef struct {
    uint64_t rows, checksum;
} digest;

/* The disjoint parts that results are made of. All but `pairs` are rows without a partner. */
typedef struct {
    digest pairs, left_matched, left_unmatched, left_null, right_unmatched;
} oracle;

/* Right rows have numbers below `keys`. Left rows have any, or NO_KEY for NULL. In a chain,
 * `third` gives each right row's one partner in the third table, which multiplies its factor. */
oracle oracle_solve(const uint32_t *left, size_t left_rows, const uint32_t *right,
                    size_t right_rows, size_t keys, const uint32_t *third);
digest oracle_answer(const oracle *self, sj_kind kind);

digest digest_of(const sj_result *result);
