/* The reference layer: no vectors. */
#pragma once

#include "simd/cached_stores.h"
#include "simd/layouts.h"

#define THIS_ISA SJ_ISA_SCALAR
#define THIS_TABLE sj_primitives_scalar

/* The first slot that holds `code`, or the slot count. */
SJ_INLINE size_t bucket_slot(size_t width, const sj_bucket *bucket, uint64_t code) {
    const unsigned slots = sj_bucket_slots(width);
    unsigned equal = 1U << slots;
#pragma GCC unroll 7
    for (unsigned slot = 0; slot < slots; slot++)
        equal |= (unsigned)(sj_load(&bucket->codes, slot, width) == code) << slot;
    return (unsigned)__builtin_ctz(equal);
}
