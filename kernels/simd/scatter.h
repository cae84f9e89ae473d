/* The write-combining scatter. Rows wait in cached buffers and leave as whole lines, so that memory
 * is never read just to be overwritten. */
#pragma once

#include "simd/isa.h"

SJ_INLINE void copy_lines(void *to, const void *from, size_t bytes, bool streaming) {
    if (!streaming) {
        memcpy(to, from, bytes);
        return;
    }
    for (size_t at = 0; at < bytes; at += SJ_LINE)
        stream_line((char *)to + at, (const char *)from + at);
}

/* Moves a destination's full buffer to its block. */
SJ_INLINE void flush_combined(size_t width, sj_scatter *to, uint32_t destination) {
    const size_t first = (size_t)destination * SJ_COMBINE;
    to->next[destination] = (uint32_t)first;
    sj_tail *tail = &to->tails[destination];
    if (SJ_UNLIKELY(tail->rows == tail->rows_end) && !to->extend(to, destination))
        return;
    const sj_tail at = *tail;
    tail->codes += SJ_COMBINE * width;
    tail->rows += SJ_COMBINE;
    copy_lines(at.codes, sj_advance(to->codes, first, width), SJ_COMBINE * width, to->streaming);
    copy_lines(at.rows, to->rows + first, SJ_COMBINE * sizeof(uint32_t), to->streaming);
}

SJ_INLINE void scatter_row(size_t width, sj_scatter *to, sj_scatter buffers, sj_batch batch,
                           uint32_t destination, size_t i) {
    const uint32_t at = buffers.next[destination];
    buffers.next[destination] = at + 1;
    sj_store(buffers.codes, at, width, sj_load(batch.codes, i, width));
    buffers.rows[at] = batch.rows[i];
    if (SJ_UNLIKELY((at + 1) % SJ_COMBINE == 0))
        flush_combined(width, to, destination);
}

SJ_INLINE void scatter_body(size_t width, sj_scatter *to, sj_batch batch,
                            const uint32_t *destinations) {
    const sj_scatter buffers = *to; /* a copy, which the stores cannot alias */
    size_t i = 0;
    for (; i + UNROLL <= batch.count; i += UNROLL) {
        look_ahead(batch.ahead, i);
#pragma GCC unroll 4
        for (size_t j = 0; j < UNROLL; j++)
            scatter_row(width, to, buffers, batch, destinations[i + j], i + j);
    }
    for (; i < batch.count; i++)
        scatter_row(width, to, buffers, batch, destinations[i], i);
}

static void scatter(size_t width, sj_scatter *to, sj_batch batch, const uint32_t *destinations) {
    BY_WIDTH(scatter_body, width, to, batch, destinations);
}
