/* The primitive that gathers a column's values by row number. */
#pragma once

#include "simd/isa.h"

SJ_INLINE void take_one(size_t width, bool chunked, bool scattered, bool streaming, sj_take from,
                        size_t i, char *to) {
    if (scattered)
        __builtin_prefetch(sj_take_address(chunked, from, i + SJ_LEAD));
    if (streaming)
        stream_value(to + i * width, sj_take_address(chunked, from, i), width);
    else
        memcpy(to + i * width, sj_take_address(chunked, from, i), width);
}

SJ_INLINE void take_loop(size_t width, bool chunked, bool scattered, bool streaming, sj_take from,
                         size_t n, char *to) {
    const uintptr_t only_base = from.bases[0]; /* a copy, which the stores cannot alias */
    from.bases = chunked ? from.bases : &only_base;
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++)
        take_one(width, chunked, scattered, streaming, from, i, to);
}

SJ_INLINE void take_body(size_t width, bool streaming, sj_take from, size_t n, char *to) {
    if (from.chunks && from.scattered)
        take_loop(width, true, true, streaming, from, n, to);
    else if (from.chunks)
        take_loop(width, true, false, streaming, from, n, to);
    else if (from.scattered)
        take_loop(width, false, true, streaming, from, n, to);
    else
        take_loop(width, false, false, streaming, from, n, to);
}

SJ_INLINE void take_streamable(size_t width, sj_take from, size_t n, char *to) {
    if (from.streaming)
        take_body(width, true, from, n, to);
    else
        take_body(width, false, from, n, to);
}

static void take(const sj_take *from, size_t n, void *to) {
    if (from->width == 16)
        take_streamable(16, *from, n, to);
    else if (from->width == 8)
        take_streamable(8, *from, n, to);
    else if (from->width == 4)
        take_streamable(4, *from, n, to);
    else if (from->width == 2)
        take_body(2, false, *from, n, to);
    else if (from->width == 1)
        take_body(1, false, *from, n, to);
    else if (from->width % 16 == 0)
        take_streamable(from->width, *from, n, to);
    else
        take_body(from->width, false, *from, n, to);
}
