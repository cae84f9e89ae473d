/* A sample of a side's rows that depends on their number alone.
 *
 * The side is cut into even strata, and each gives a short run from a pseudo-random place in it.
 * So sorted input is covered evenly, and periodic input cannot line up with the sample. */
#pragma once

#include "base/hash.h"

/* One cache line of 64-bit keys. */
enum { SJ_SAMPLE_RUN = 8 };

typedef struct {
    size_t begin, end;
} sj_row_range;

SJ_INLINE size_t sj_sample_runs(size_t rows, size_t wanted) {
    return sj_divide_up(sj_min(rows, wanted), SJ_SAMPLE_RUN);
}

SJ_INLINE sj_row_range sj_sample_run(size_t rows, size_t runs, size_t run) {
    const size_t first = sj_slice_start(rows, run, runs);
    const size_t stratum = sj_slice_start(rows, run + 1, runs) - first;
    const size_t length = sj_min(stratum, SJ_SAMPLE_RUN);
    const size_t begin =
        first + sj_scale(sj_mix32((uint32_t)run + 1), 1, (uint32_t)(stratum - length + 1));
    return (sj_row_range){begin, begin + length};
}
