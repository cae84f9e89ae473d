#include "join/tuning.h"

#include <math.h>

enum {
    ROWS_WORTH_A_THREAD = 48 << 10, /* about as many are joined in the time it takes to wake one */
    DENSE_CELLS_PER_ROW = 8,        /* at which an array is as large as a hash table */
    MOST_DENSE_BITS = 31,
    COMBINING_BYTES = 512, /* one partition's write-combining buffers, rounded up */
    CHEAP_FAN_OUT = 64,
};

/* Other threads and the streams of rows leave a table about this much of L3. */
static size_t room_for_table(sj_caches caches) {
    return caches.l3 / 8 * 3;
}

/* A table up to this size is so quick to probe that partitioning can never pay. */
static size_t near_bytes(sj_caches caches) {
    return 4 * caches.l2;
}

bool sj_tune_is_far(sj_caches caches, size_t table_bytes) {
    return table_bytes > near_bytes(caches);
}

bool sj_tune_is_in_memory(sj_caches caches, size_t table_bytes) {
    return table_bytes > room_for_table(caches);
}

sj_side sj_build_side(sj_build asked, const uint64_t rows[2]) {
    if (asked == SJ_BUILD_AUTO)
        return rows[SJ_LEFT] < rows[SJ_RIGHT] ? SJ_LEFT : SJ_RIGHT;
    return asked == SJ_BUILD_LEFT ? SJ_LEFT : SJ_RIGHT;
}

size_t sj_tune_threads(size_t rows) {
    return sj_max(rows / ROWS_WORTH_A_THREAD, 1);
}

unsigned sj_tune_dense_bits(size_t build_rows) {
    const size_t most_cells = sj_max(build_rows * DENSE_CELLS_PER_ROW, SJ_BATCH);
    return (unsigned)sj_min(sj_bit_width(most_cells) - 1, MOST_DENSE_BITS);
}

unsigned sj_tune_partition_bits(sj_caches caches, size_t table_bytes, unsigned workers) {
    /* The best table for probing fills half of L2, and leaves the rest to the rows that stream
     * past. But partitioning slows down once its open cache lines outgrow L1, beyond CHEAP_FAN_OUT,
     * and that costs more than probing a table of a few L2s does. It slows down far more once its
     * buffers outgrow the cache, which sets the most partitions. */
    const size_t best = sj_divide_up(table_bytes, sj_max(caches.l2 / 2, 1));
    const size_t bearable = sj_divide_up(table_bytes, 4 * caches.l2);
    const size_t most = sj_max(4 * caches.l2 / COMBINING_BYTES, CHEAP_FAN_OUT);
    const size_t fan_out = sj_clamp(sj_min(best, CHEAP_FAN_OUT), bearable, most);
    return sj_bit_width(sj_divide_up(sj_max(fan_out, 1), workers) - 1);
}

bool sj_tune_not_worth_sampling(sj_caches caches, size_t table_bytes, size_t probe_rows) {
    return !sj_tune_is_far(caches, table_bytes) && probe_rows < caches.l2 / 4;
}

bool sj_tune_one_table(sj_caches caches, sj_table_costs costs) {
    /* Costs, in units of what it takes to partition one row: a lookup that goes to memory,
     * following a group to its run, building a cache line of the table or sharing it between cores,
     * and putting a pair back in order. */
    const double miss = 2.5, run_found = 2, line_written = 2, line_shared = 2, reordered = 2;
    if (!sj_tune_is_far(caches, costs.bytes))
        return true;
    /* Behind a filter, lookups are too rare to hold a table in L3 against the stream of rows. */
    const double room = costs.filtered ? 0 : (double)room_for_table(caches);
    const double bytes = (double)costs.bytes, near = (double)near_bytes(caches);
    const double cached = fmin(fmax(room, near), bytes), missing = (1 - cached / bytes) * miss;
    /* `new_lines` comes from a small sample. Where such a sample repeats cache lines, the whole
     * side repeats far more of them, so the share is squared. With runs, a lookup reads three
     * lines, the bucket, the group and the run, and prefetching hides those misses less well. */
    const double lookup =
        costs.new_lines * (costs.runs ? 3 * missing + run_found : costs.new_lines * missing);
    const double build = ((bytes - near) * line_written + (cached - near) * line_shared) / SJ_LINE;
    return (bytes <= cached || costs.bytes <= costs.input_bytes) &&
           costs.lookups * lookup + build < costs.lookups * (0.85 + costs.ordered * reordered);
}

/* Following overflowed buckets takes about a sixth of a lookup's time. Doubling the buckets once
 * ends nine in ten overflows, which pays if the table stays near L2 and each line has many lookups.
 */
unsigned sj_tune_spare_bits(sj_caches caches, size_t table_bytes, size_t lookups) {
    enum { LOOKUPS_PER_LINE = 16 };
    if (table_bytes / SJ_LINE * LOOKUPS_PER_LINE > lookups || table_bytes > caches.l2 * 5 / 4)
        return 0;
    return table_bytes <= caches.l2 / 4 ? 2 : 1;
}

bool sj_tune_try_filter(sj_caches caches, size_t filter_bytes, size_t build_rows,
                        size_t probe_rows) {
    return filter_bytes <= caches.l3 / 4 && probe_rows >= 4 * build_rows;
}

/* Testing a row against the filter costs nearly as much as looking it up in a cached table, and
 * half as much as partitioning it and then looking it up. */
bool sj_tune_keep_filter(sj_caches caches, size_t table_bytes, double share_passed) {
    return share_passed < (table_bytes <= room_for_table(caches) ? 0.3 : 0.5);
}

bool sj_tune_streaming(sj_caches caches, size_t bytes) {
    return bytes > caches.l3 / 8;
}
