/* One exercise for each primitive, on inputs shaped to reach its branches. The tests compare every
 * instruction set with the reference on them, and skewjoin-bench times them. */
#pragma once

#include "simd/primitives.h"

typedef struct fixture fixture;

typedef struct {
    const char *name;
    void (*run)(fixture *self);
    /* The memory traffic for each row: `keys` keys or codes, and `other_bytes` besides. A case with
     * keys runs at both widths. */
    size_t keys, other_bytes;
} primitive_case;

/* The last case has no name. */
extern const primitive_case PRIMITIVE_CASES[];

/* Draws inputs for `batches` batches of n rows. Their allocations are exact, so that a sanitizer
 * sees any read past the end. */
fixture *fixture_create(const sj_primitives *simd, size_t width, size_t n, size_t batches,
                        uint64_t seed);
void fixture_destroy(fixture *self);
void fixture_run(fixture *self, const primitive_case *what, size_t batch);

/* A hash of everything that the last run produced. */
uint64_t fixture_digest(const fixture *self);
