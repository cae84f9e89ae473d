/* Picks the instruction-set layer that primitives.c is compiled against. Every layer has
 * bucket_slot and the stream_ functions; a vector layer also has LANES and the vec_ functions. */
#pragma once

#include "base/hash.h"
#include "simd/primitives.h"

#if defined(SJ_FOR_AVX2)
#include "simd/isa_avx2.h"
#elif defined(SJ_FOR_NEON)
#include "simd/isa_neon.h"
#else
#include "simd/isa_scalar.h"
#endif

/* The probe and scatter loops are unrolled by this many rows, and call look_ahead once for each
 * unrolled step. */
enum { UNROLL = 4 };

/* Prefetches the part of the next batch that corresponds to `row` of this one. */
SJ_INLINE void look_ahead(sj_ahead ahead, size_t row) {
    sj_prefetch(ahead.from, row * ahead.step);
}

/* Calls an always-inline body with a constant width. */
#define BY_WIDTH(body, width, ...) ((width) == 8 ? body(8, __VA_ARGS__) : body(4, __VA_ARGS__))
