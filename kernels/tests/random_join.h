/* Joins and chains of any shape, drawn from a string of bytes and checked against the model. */
#pragma once

#include "tests/columns.h"

enum { RANDOM_JOIN_BYTES = 448 };

/* Each tunes the context for its case, and returns NULL or what went wrong. */
const char *random_join(sj_context *context, const uint8_t *bytes, size_t size, size_t most_rows);
const char *random_chain(sj_context *context, const uint8_t *bytes, size_t size, size_t most_rows);
