/* Payloads for random joins and chains, and checking those of their results. */
#pragma once

#include "base/base.h"

/* Every table's payload is a different window on the same bytes. */
typedef struct {
    char *bytes;
    const void *of_table[SJ_MAX_TABLES];
} test_payloads;

/* Gives the options payloads for tables of up to `rows` rows, of a width that `choice` picks, which
 * is 0 for half of all choices. Free self->bytes afterwards. */
void test_payloads_add(test_payloads *self, size_t choice, size_t rows, sj_options *options);

bool test_payloads_match(const sj_result *result, const sj_options *options);
