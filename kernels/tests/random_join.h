/* A join of any shape, drawn from a string of bytes and checked against the model. The property
 * test feeds it pseudo-random bytes, and the fuzzer its own. */
#pragma once

#include "tests/columns.h"

enum { RANDOM_JOIN_BYTES = 112 };

/* Tunes the context for the case. Returns NULL, or what went wrong. */
const char *random_join(sj_context *context, const uint8_t *bytes, size_t size, size_t most_rows);
