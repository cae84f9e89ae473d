/* Gathering columns from packed rows.
 *
 * The columns take turns on a block of rows, which stays in L1 meanwhile. Each prefetches its share
 * of the next block, so that memory is kept busy throughout. */
#include "gather/pack.h"

enum { BLOCK_ROWS = SJ_LEAD };

/* Some packed rows, which become the output's rows from `first` on. */
typedef struct {
    const sj_packed *packed;
    const sj_primitives *simd;
    const uint32_t *rows;
    size_t count, first;
    size_t prefetched; /* rows of the next block, so far */
} block;

/* Prefetches the next block's rows, up to this part of them. */
static void prefetch_share(block *self, size_t part, size_t parts) {
    const size_t stride = self->packed->stride;
    const size_t end = self->packed->far ? BLOCK_ROWS * part / parts : 0;
    const char *rows = self->packed->rows;
    const uint32_t *next = self->rows + self->count;
    if (SJ_LINE % stride == 0)
        for (size_t i = self->prefetched; i < end; i++)
            sj_prefetch(rows, next[i] * stride);
    else
        for (size_t i = self->prefetched; i < end; i++) {
            for (size_t line = 0; line < stride; line += SJ_LINE)
                sj_prefetch(rows, next[i] * stride + line);
            sj_prefetch(rows, next[i] * stride + stride - 1);
        }
    self->prefetched = end;
}

static void take_field(const block *self, size_t at, size_t width, void *to, bool streaming) {
    const uintptr_t base = (uintptr_t)self->packed->rows + at;
    const sj_take from = {
        &base, NULL, self->rows, width, self->packed->stride, .streaming = streaming};
    self->simd->take(&from, self->count, to);
}

/* The lowest bit of each of eight bytes. */
SJ_INLINE uint8_t bytes_to_bits(uint64_t bytes) {
    return (uint8_t)((bytes & UINT64_C(0x0101010101010101)) * UINT64_C(0x0102040810204080) >> 56);
}

static void unpack_flags(const block *self) {
    const sj_packed *packed = self->packed;
    uint64_t bytes[BLOCK_ROWS / 8] = {0};
    for (size_t f = 0; f < packed->flag_count; f++) {
        const sj_packed_field *flag = &packed->flags[f];
        const sj_column *whole = &flag->column->whole;
        if (f % 8 == 0)
            take_field(self, flag->at / 8, 1, bytes, false);
        uint8_t *to = (uint8_t *)(flag->of_validity ? whole->validity : whole->values);
        for (size_t i = 0; 8 * i < self->count; i++)
            to[self->first / 8 + i] = bytes_to_bits(bytes[i] >> f % 8);
    }
}

/* to[] has, for each value, where those of the morsel go. `done` of them are there already. */
static void unpack_block(block *self, char *const *to, size_t done) {
    const sj_packed *packed = self->packed;
    for (size_t v = 0; v < packed->value_count; v++) {
        const sj_gatherer *column = packed->values[v].column;
        const size_t width = sj_packed_width(column);
        prefetch_share(self, packed->values[v].at + width, packed->stride);
        take_field(self, packed->values[v].at, width, to[v] + done * width,
                   column->streaming && !sj_has_offsets(column));
    }
    prefetch_share(self, 1, 1);
    unpack_flags(self);
}

void sj_gather_packed(const sj_packed *packed, const sj_locations *locations, size_t first,
                      sj_thread *thread) {
    const size_t count = locations->count;
    sj_arena_reset(&thread->scratch);
    char **to = sj_arena_allocate(&thread->scratch, packed->value_count * sizeof *to);
    for (size_t v = 0; to && v < packed->value_count; v++) {
        const sj_gatherer *column = packed->values[v].column;
        to[v] = sj_has_offsets(column)
                    ? (char *)sj_strings_allocate(count, &thread->scratch)
                    : (char *)column->whole.values + first * sj_packed_width(column);
        if (!to[v])
            return;
    }
    if (!to)
        return;
    for (size_t done = 0; done < count; done += BLOCK_ROWS) {
        block rows = {packed, thread->output.sink->simd, locations->rows + done,
                      sj_min(count - done, BLOCK_ROWS), .first = first + done};
        unpack_block(&rows, to, done);
    }
    for (size_t v = 0; v < packed->value_count; v++)
        if (sj_has_offsets(packed->values[v].column))
            sj_copy_packed_strings(packed->values[v].column, (sj_string *)to[v], count, first);
}
