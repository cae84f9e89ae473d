/* A sample of a side's codes. Which rows it takes depends only on the size of the side and of the
 * sample.
 *
 * The side is cut into even strata, and each gives a few consecutive rows from a pseudo-random
 * place. So sorted input is covered evenly, and periodic input cannot line up with the sample. */
#pragma once

#include "keys/encode.h"

/* The rows taken from each stratum: one cache line of 64-bit keys. */
enum { SJ_SAMPLE_STRETCH = 8 };

typedef struct {
    sj_batch batch;      /* the rows that have a key, in order; may be longer than SJ_BATCH */
    size_t sampled_rows; /* the rows sampled, including those that `batch` leaves out */
} sj_sample;

/* Samples about `wanted` rows, or the whole side if it is smaller. Empty if the join fails. */
sj_sample sj_sample_take(sj_encoder *encoder, const sj_codec *codec, sj_side side, size_t wanted,
                         sj_arena *arena);
