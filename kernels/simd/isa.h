/* Picks the layer that the template is written on. Every layer has bucket_slot and the stream_
 * functions; a vector layer also has LANES and the vec_ functions. */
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

/* The slow loops go through their rows in groups, and look ahead once in each. */
enum { GROUP = 4 };

SJ_INLINE void look_ahead(sj_ahead ahead, size_t row) {
    sj_prefetch(ahead.from, row * ahead.step);
}

/* Calls an always-inline body with a constant width. */
#define BY_WIDTH(body, width, ...) ((width) == 8 ? body(8, __VA_ARGS__) : body(4, __VA_ARGS__))
