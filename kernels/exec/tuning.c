#include "exec/tuning.h"

enum {
    ROWS_WORTH_A_THREAD = 48 << 10, /* about what joins in the time it takes to wake one */
    DENSE_CELLS_PER_ROW = 8,        /* at which an array is as large as a hash table */
    MOST_DENSE_BITS = 31,
    COMBINING_BYTES = 512, /* one destination's buffers, rounded up */
    LEAST_FAN_OUT = 16,
};

static unsigned floor_log2(size_t value) {
    return sj_bit_width(sj_max(value, 1)) - 1;
}

unsigned sj_tune_threads(size_t rows, unsigned most) {
    return (unsigned)sj_clamp(rows / ROWS_WORTH_A_THREAD, 1, most);
}

unsigned sj_tune_dense_bits(size_t build_rows) {
    return (unsigned)sj_min(floor_log2(sj_max(build_rows * DENSE_CELLS_PER_ROW, SJ_BATCH)),
                            MOST_DENSE_BITS);
}

unsigned sj_tune_partition_bits(sj_caches caches, size_t table_bytes, unsigned workers) {
    /* A table should leave half of L2 to the rows that stream through it. */
    const size_t wanted = sj_divide_up(sj_max(table_bytes / workers, 1), sj_max(caches.l2 / 2, 1));
    /* The scatter's buffers should stay in L2 too. Tables in L3 are the lesser evil, up to a point.
     */
    const size_t fan_out = sj_max(caches.l2 / COMBINING_BYTES, LEAST_FAN_OUT);
    const size_t most = sj_clamp(wanted * workers / 8, fan_out, 4 * fan_out) / workers;
    return (unsigned)sj_min(sj_bit_width(wanted - 1), floor_log2(most));
}

bool sj_tune_one_table(sj_caches caches, const sj_keys *keys, size_t table_bytes) {
    /* Verifying reads the probe side's columns again, which is cheap only in their own order. */
    return keys->hashed || table_bytes <= sj_max(caches.l3 / 4, caches.l2);
}

bool sj_tune_try_filter(sj_caches caches, size_t table_bytes, size_t filter_bytes,
                        size_t build_rows, size_t probe_rows) {
    return table_bytes > 2 * caches.l2 && filter_bytes <= caches.l3 / 4 &&
           probe_rows >= 2 * build_rows;
}

bool sj_tune_streaming(sj_caches caches, size_t bytes) {
    return bytes > caches.l3 / 8;
}
