#include "keys/sample.h"

#include "base/hash.h"

enum { RUNS_AHEAD = 8 }; /* the prefetch distance, in strata */

/* The first row that is sampled from stratum `run` of `runs`. */
static size_t run_start(size_t rows, size_t runs, size_t run) {
    const size_t first = sj_part_start(rows, run, runs);
    const size_t stratum = sj_part_start(rows, run + 1, runs) - first;
    const size_t places = stratum - sj_min(stratum, SJ_SAMPLE_RUN) + 1;
    return first + sj_scale(sj_mix32((uint32_t)run + 1), 1, (uint32_t)places);
}

sj_sample sj_sample_take(sj_encoder *encoder, const sj_codec *codec, sj_side side, size_t wanted,
                         sj_arena *arena) {
    const size_t rows = codec->sources[side].rows, width = codec->width;
    const size_t runs = sj_divide_up(sj_min(rows, wanted), SJ_SAMPLE_RUN);
    char *codes = sj_arena_allocate(arena, runs * SJ_SAMPLE_RUN * width);
    uint32_t *numbers = sj_arena_allocate(arena, runs * SJ_SAMPLE_RUN * sizeof *numbers);
    sj_sample sample = {.batch = sj_batch_of(codes, numbers, 0)};
    for (size_t run = 0; codes && numbers && run < runs; run++) {
        if (run + RUNS_AHEAD < runs)
            sj_encode_prefetch(codec, side, run_start(rows, runs, run + RUNS_AHEAD), SJ_SAMPLE_RUN);
        size_t row = run_start(rows, runs, run);
        const size_t end = sj_min(row + SJ_SAMPLE_RUN, sj_part_start(rows, run + 1, runs));
        sample.looked_at += end - row;
        while (row < end) {
            const sj_batch part = sj_encode(encoder, codec, side, &row, end, false).batch;
            memcpy(codes + sample.batch.count * width, part.codes, part.count * width);
            memcpy(numbers + sample.batch.count, part.rows, part.count * sizeof *numbers);
            sample.batch.count += part.count;
        }
    }
    return sample;
}
