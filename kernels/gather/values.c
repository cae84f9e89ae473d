/* Gathering one stretch of values of a fixed width, or of bits. */
#include "arrow/decode.h"
#include "gather/column.h"

/* A chunk without a validity bitmap has no NULLs. */
SJ_INLINE unsigned bit_of(const sj_input_chunk *chunk, bool of_validity, uint32_t row) {
    const uint8_t *bits = of_validity ? chunk->column->validity : chunk->column->values;
    return !bits || sj_bit(bits, row + chunk->shift);
}

void sj_gather_bits(const sj_gatherer *gatherer, bool of_validity, const sj_locations *locations,
                    sj_stretch stretch, uint8_t *to) {
    const uint32_t *rows = locations->rows + stretch.first;
    if (stretch.chunk != SJ_MISS) {
        const sj_input_chunk *chunk = &gatherer->chunks[stretch.chunk];
        const sj_column *column = chunk->column;
        const sj_bitmap from = {of_validity ? column->validity : column->values,
                                sj_divide_up(column->offset + column->length, 8), chunk->shift};
        if (from.bytes)
            gatherer->team->sink.simd->take_bits(from, rows, stretch.count, to);
        else
            memset(to, 0xFF, sj_divide_up(stretch.count, 8));
        return;
    }
    const sj_input_chunk *all = gatherer->chunks;
    const uint32_t *chunks = locations->chunks + stretch.first;
    for (size_t first = 0; first < stretch.count; first += 8) {
        unsigned byte = 0;
#pragma GCC unroll 8
        for (size_t i = first; i < sj_min(first + 8, stretch.count); i++)
            byte |= bit_of(&all[chunks[i]], of_validity, rows[i]) << i % 8;
        to[first / 8] = (uint8_t)byte;
    }
}

/* A view is its size, then 4 bytes of the string, and then either the rest or its buffer and
 * offset. */
SJ_INLINE void renumber_view(uint32_t *view, uint32_t first_buffer) {
    view[2] += first_buffer & (0U - (view[0] > INLINE_VIEW_BYTES));
}

static void renumber_buffers(const sj_gatherer *self, const sj_locations *locations,
                             sj_stretch stretch, uint32_t *restrict views) {
    if (stretch.chunk == SJ_MISS) {
        const uint32_t *chunks = locations->chunks + stretch.first;
        for (size_t i = 0; i < stretch.count; i++)
            renumber_view(views + 4 * i, self->chunks[chunks[i]].first_buffer);
        return;
    }
    const uint32_t first_buffer = self->chunks[stretch.chunk].first_buffer;
    for (size_t i = 0; i < stretch.count; i++)
        renumber_view(views + 4 * i, first_buffer);
}

static void renumber_entries(const sj_gatherer *self, const sj_locations *locations,
                             sj_stretch stretch, const void *indices, void *to) {
    uint64_t words[SJ_BATCH];
    const size_t width = self->output->storage.width;
    sj_read_words(self->storage, indices, 0, NULL, stretch.count, words);
    for (size_t i = 0; i < stretch.count; i++) {
        const sj_input_chunk *chunk = &self->chunks[sj_chunk_of(locations, stretch, i)];
        const bool in_range = chunk->entries && words[i] < chunk->column->dictionary->length;
        /* The index under a NULL is arbitrary. */
        if (SJ_UNLIKELY(!in_range && bit_of(chunk, true, locations->rows[stretch.first + i])))
            sj_gatherer_fail(self, "is malformed: a dictionary index is out of bounds");
        const uint32_t entry = in_range ? chunk->entries[words[i]] : 0;
        if (width == 4)
            sj_store(to, i, 4, entry);
        else
            sj_store(to, i, width, entry);
    }
}

static void take_values(const sj_gatherer *self, const sj_locations *locations, sj_stretch stretch,
                        void *to, bool streaming) {

    sj_take from = sj_take_from(locations, stretch, self->bases, self->storage.width);
    from.scattered = self->scattered && !stretch.dense;
    from.ahead = stretch.dense ? SJ_BYTES_AHEAD : 0;
    from.streaming = streaming;
    self->team->sink.simd->take(&from, stretch.count, to);
}

void sj_gather_values(const sj_gatherer *gatherer, const sj_locations *locations,
                      sj_stretch stretch, void *to, bool streaming) {
    /* Few enough that reading the next part overlaps with writing this one. */
    enum { PART = 64 };
    if (!gatherer->rewrites) {
        take_values(gatherer, locations, stretch, to, streaming);
        return;
    }
    _Alignas(SJ_LINE) uint32_t taken[4 * PART];
    const size_t width = gatherer->output->storage.width;
    for (size_t done = 0; done < stretch.count; done += PART) {
        const sj_stretch part = sj_stretch_part(stretch, done, PART);
        char *out = (char *)to + done * width;
        take_values(gatherer, locations, part, taken, false);
        if (gatherer->whole.dictionary) {
            renumber_entries(gatherer, locations, part, taken, out);
            continue;
        }
        renumber_buffers(gatherer, locations, part, taken);
        if (streaming)
            gatherer->team->sink.simd->stream((uint32_t *)out, taken, 4 * part.count);
        else
            memcpy(out, taken, part.count * width);
    }
}
