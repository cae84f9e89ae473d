/* The template that Meson compiles once for each instruction set.
 *
 * Most primitives are a vector loop followed by a scalar one. The scalar loop finishes what does
 * not fill a vector; where LANES is undefined it does all the work, and is the reference. */
#include "simd/primitives.h"

#include "simd/codes.h"
#include "simd/emit.h"
#include "simd/lookup.h"
#include "simd/scatter.h"
#include "simd/select.h"
#include "simd/take.h"

const sj_primitives THIS_TABLE = {
    .isa = THIS_ISA,
    .hash = hash,
    .rebase = rebase,
    .pack = pack,
    .pack_views = pack_views,
    .range = range,
    .scale = scale,
    .route = route,
    .divert = divert,
    .iota = iota,
    .select = select_rows,
    .compress = compress,
    .equals = equals,
    .covers = covers,
    .scatter = scatter,
    .insert = insert,
    .probe = probe,
    .gather = gather,
    .expand = expand,
    .take = take,
    .deal = deal,
    .take_bits = take_bits,
    .stream = stream,
    .fence = stream_fence,
};
