/* A sample of a side's codes. Which rows it takes depends only on the side, its size and that of
 * the sample. The sides differ, or tables with the same keys in the same order would seem to match
 * too often.
 *
 * The side is cut into even strata, and each gives a few consecutive rows from a pseudo-random
 * place. So sorted input is covered evenly, and periodic input cannot line up with the sample. */
#include "keys/encode.h"

#include "base/hash.h"

enum { STRATA_AHEAD = 8 }; /* the prefetch distance, in strata */

/* The first row that is sampled from one of the strata. */
static size_t first_sampled(sj_side side, size_t rows, size_t strata, size_t stratum) {
    const size_t first = sj_part_start(rows, stratum, strata);
    const size_t length = sj_part_start(rows, stratum + 1, strata) - first;
    const size_t places = length - sj_min(length, SJ_SAMPLE_STRETCH) + 1;
    return first +
           sj_scale(sj_mix32((uint32_t)stratum + 1 + ((uint32_t)side << 31)), 1, (uint32_t)places);
}

sj_sample sj_sample_take(sj_encoder *encoder, const sj_codec *codec, sj_side side, size_t wanted,
                         sj_arena *arena) {
    const size_t rows = codec->sources[side].rows, width = codec->width;
    const size_t strata = sj_divide_up(sj_min(rows, wanted), SJ_SAMPLE_STRETCH);
    char *codes = sj_arena_allocate(arena, strata * SJ_SAMPLE_STRETCH * width);
    uint32_t *numbers = sj_arena_allocate(arena, strata * SJ_SAMPLE_STRETCH * sizeof *numbers);
    sj_sample sample = {.batch = sj_batch_of(codes, numbers, 0)};
    if (!codes || !numbers)
        return sample;
    for (size_t stratum = 0; stratum < strata; stratum++) {
        if (stratum + STRATA_AHEAD < strata)
            sj_encode_prefetch(codec, side,
                               first_sampled(side, rows, strata, stratum + STRATA_AHEAD),
                               SJ_SAMPLE_STRETCH);
        size_t row = first_sampled(side, rows, strata, stratum);
        const size_t end =
            sj_min(row + SJ_SAMPLE_STRETCH, sj_part_start(rows, stratum + 1, strata));
        sample.sampled_rows += end - row;
        while (row < end) {
            const sj_batch part = sj_encode(encoder, codec, side, &row, end, false);
            memcpy(codes + sample.batch.count * width, part.codes, part.count * width);
            memcpy(numbers + sample.batch.count, part.rows, part.count * sizeof *numbers);
            sample.batch.count += part.count;
        }
    }
    return sample;
}
