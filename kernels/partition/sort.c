/* Copies of a partition in a new order: sorted by code, or with the keys interleaved. */
#include <stdlib.h>

#include "base/hash.h"
#include "partition/reader.h"

typedef struct {
    uint32_t high, low, row; /* a code's high and low 32 bits, and its row */
} tuple;

static int compare_tuples(const void *first, const void *second) {
    const tuple *a = first, *b = second;
    if (a->low != b->low)
        return a->low < b->low ? -1 : 1;
    return a->row < b->row ? -1 : 1;
}

/* A stable radix sort on `high`. The passes are even in number, so the result is in `tuples`. */
static void sort_by_high_bits(tuple *tuples, tuple *spare, size_t n) {
    for (unsigned shift = 0; shift < 32; shift += 8) {
        uint32_t starts[257] = {0};
        for (size_t i = 0; i < n; i++)
            starts[(tuples[i].high >> shift & 255) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < n; i++)
            spare[starts[tuples[i].high >> shift & 255]++] = tuples[i];
        tuple *sorted = spare;
        spare = tuples;
        tuples = sorted;
    }
}

/* Sorts by `low` where different codes have the same high bits, which is rare. */
static void sort_ties(tuple *tuples, size_t n) {
    for (size_t begin = 0, end = 0; begin < n; begin = end) {
        bool mixed = false;
        for (; end < n && tuples[end].high == tuples[begin].high; end++)
            mixed |= tuples[end].low != tuples[begin].low;
        if (mixed)
            qsort(tuples + begin, end - begin, sizeof *tuples, compare_tuples);
    }
}

/* Sorts the rows by code, then copies every step-th one, wrapping round, to a new partition. `step`
 * must be coprime to the number of rows, so that each is copied once. */
static sj_partition reorder(sj_partition partition, size_t step, sj_arena *arena) {
    const size_t n = sj_partition_rows(partition), width = partition.partitioners->width;
    tuple *tuples = sj_arena_allocate(arena, 2 * n * sizeof *tuples);
    sj_partitioner *sorted = sj_arena_allocate(arena, sizeof *sorted);
    if (!tuples || !sorted ||
        !sj_partitioner_init(sorted, partition.partitioners->simd, width, 1, n, false, arena,
                             arena))
        return (sj_partition){.partitioners = partition.partitioners};

    sj_partition_reader reader = {.partition = partition};
    tuple *next = tuples;
    for (sj_batch batch; sj_partition_read(&reader, &batch);)
        for (size_t i = 0; i < batch.count; i++) {
            const uint64_t code = sj_code_at(batch.codes, i, width);
            *next++ = (tuple){sj_high_bits(code, width), (uint32_t)code, batch.rows[i]};
        }
    sort_by_high_bits(tuples, tuples + n, n);
    sort_ties(tuples, n);

    for (size_t first = 0, at = 0; first < n; first += SJ_BATCH) {
        sj_codes codes;
        uint32_t rows[SJ_BATCH];
        const size_t count = sj_min(n - first, SJ_BATCH);
        for (size_t i = 0; i < count; i++) {
            sj_set_code(&codes, i, width, (uint64_t)tuples[at].high << 32 | tuples[at].low);
            rows[i] = tuples[at].row;
            at = at + step < n ? at + step : at + step - n;
        }
        sj_partitioner_add(sorted, sj_batch_of(&codes, rows, count), NULL);
    }
    sj_partitioner_finish(sorted);
    return (sj_partition){.partitioners = sorted, .count = 1};
}

sj_partition sj_partition_sort(sj_partition partition, sj_arena *arena) {
    return reorder(partition, 1, arena);
}

static size_t common_divisor(size_t a, size_t b) {
    while (b) {
        const size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* A step of n divided by the golden ratio visits all regions of the sorted rows evenly, however few
 * steps are taken. */
sj_partition sj_partition_interleave(sj_partition partition, sj_arena *arena) {
    const size_t n = sj_partition_rows(partition);
    size_t step = sj_scale(SJ_GOLDEN, 1, (uint32_t)n);
    while (common_divisor(n, step) > 1)
        step++;
    return reorder(partition, step, arena);
}
