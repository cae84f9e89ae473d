/* A sample of a side's codes. Which rows it takes depends on their number alone.
 *
 * The side is cut into even strata, and each gives a short run from a pseudo-random place in it.
 * So sorted input is covered evenly, and periodic input cannot line up with the sample. */
#pragma once

#include "keys/encode.h"

/* One cache line of 64-bit keys. */
enum { SJ_SAMPLE_RUN = 8 };

typedef struct {
    sj_batch batch; /* the rows that have a key, in order; may be longer than SJ_BATCH */
    size_t looked_at;
} sj_sample;

/* Of about `wanted` rows, or all there are. Empty if the join fails. */
sj_sample sj_sample_take(sj_encoder *encoder, const sj_codec *codec, sj_side side, size_t wanted,
                         sj_arena *arena);
