/* One exercise for each primitive, on inputs shaped to reach its branches. The tests compare every
 * instruction set with the reference on them, and skewjoin-bench times them. */
#pragma once

#include "simd/primitives.h"

typedef struct fixture fixture;

typedef struct {
    const char *name;
    void (*run)(fixture *self);
    /* What it reads and writes for each row. One that handles keys takes both widths. */
    size_t keys, other_bytes;
} primitive_case;

/* Ended by one without a name. */
extern const primitive_case PRIMITIVE_CASES[];

/* Inputs for `batches` batches of n rows, in allocations with nothing to spare. */
fixture *fixture_create(const sj_primitives *simd, size_t width, size_t n, size_t batches,
                        uint64_t seed);
void fixture_destroy(fixture *self);
void fixture_run(fixture *self, const primitive_case *what, size_t batch);

/* Of everything that the last run produced. */
uint64_t fixture_digest(const fixture *self);
