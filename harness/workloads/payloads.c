#include "workloads/payloads.h"

#include <stdatomic.h>

#include "support/allocator.h"
#include "support/parallel.h"
#include "support/random.h"
#include "workloads/oracle.h"

enum { GRAIN = 1 << 14 };

/* A payload is a series of 64-bit words, cut short at its width. They count up from this one in
 * steps of STEP, so that a word in the wrong place differs too. Padding is all zeros. */
#define STEP UINT64_C(0x9E3779B97F4A7C15)
SJ_INLINE uint64_t first_word(size_t table, uint32_t row) {
    return scramble((uint64_t)(table + 1) << 32 | row);
}

typedef struct {
    size_t table, first, width;
    char *bytes;
} generator;

static void write_rows(void *argument, size_t begin, size_t end) {
    const generator *self = argument;
    for (size_t row = begin; row < end; row++) {
        char *to = self->bytes + row * self->width;
        uint64_t word = first_word(self->table, label_of(self->first + row));
        size_t at = 0;
        for (; at + sizeof word <= self->width; at += sizeof word, word += STEP)
            sj_store(to + at, 0, sizeof word, word);
        if (at < self->width)
            sj_store(to + at, 0, self->width - at, word);
    }
}

void *payloads_generate(size_t table, size_t first, size_t rows, size_t width) {
    generator self = {table, first, width, bulk_allocate(rows * width)};
    parallel_for(rows, GRAIN, write_rows, &self);
    return self.bytes;
}

static uint64_t count_wrong(size_t table, const uint32_t *rows, size_t n, const char *bytes,
                            size_t width) {
    if (!rows || !bytes)
        return rows || bytes ? n : 0;
    uint64_t wrong = 0;
    for (size_t i = 0; i < n; i++, bytes += width) {
        const uint64_t present = 0 - (uint64_t)(rows[i] != SJ_NO_ROW), step = STEP & present;
        uint64_t word = first_word(table, rows[i]) & present, difference = 0;
        size_t at = 0;
        for (; at + sizeof word <= width; at += sizeof word, word += step)
            difference |= sj_load(bytes + at, 0, sizeof word) ^ word;
        if (at < width)
            difference |= sj_load(bytes + at, 0, width - at) ^
                          (word & sj_low_mask(8 * (unsigned)(width - at)));
        wrong += difference != 0;
    }
    return wrong;
}

typedef struct {
    const sj_result *result;
    size_t width, tables;
    _Atomic uint64_t wrong;
} checker;

/* The items are numbered as the result's payloads are. */
static void check_items(void *argument, size_t begin, size_t end) {
    checker *self = argument;
    const sj_result *result = self->result;
    for (size_t item = begin; item < end; item++) {
        const size_t table = item % self->tables;
        const char *bytes = result->payloads ? result->payloads[item] : NULL;
        if (result->joins) {
            const sj_column *rows = &result->rows.columns[item];
            self->wrong += count_wrong(table, (const uint32_t *)rows->values + rows->offset,
                                       rows->length, bytes, self->width);
        } else {
            const sj_pairs *pairs = &result->chunks[item / 2];
            self->wrong += count_wrong(table, table ? pairs->right : pairs->left, pairs->count,
                                       bytes, self->width);
        }
    }
}

uint64_t payloads_wrong(const sj_result *result, size_t width) {
    checker self = {result, width, .tables = result->joins ? result->rows.keys : 2};
    parallel_for(self.tables * (result->joins ? result->rows.chunks : result->chunk_count), 4,
                 check_items, &self);
    return self.wrong;
}
