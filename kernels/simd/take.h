/* Primitives that gather a column's values and bits by row number. */
#pragma once

#include "simd/isa.h"

/* What a loop is specialised on. */
typedef struct {
    size_t width;
    bool chunked, scattered, streaming;
} take_form;

SJ_INLINE const char *take_address(take_form form, sj_take from, size_t i) {
    if (form.scattered)
        __builtin_prefetch(sj_take_address(form.chunked, from, i + SJ_LEAD));
    return sj_take_address(form.chunked, from, i);
}

#ifdef LANES
/* The values from the i-th on, as many as fill a vector. Separate loads are as fast as a gather
 * instruction on recent CPUs, and several times faster on older ones. */
SJ_INLINE vec take_vector(take_form form, sj_take from, size_t i) {
    const size_t width = form.width, part = sj_max(width, sizeof(uint32_t));
    const void *parts[LANES];
    uint32_t words[LANES];
#pragma GCC unroll 8
    for (size_t p = 0; p < sizeof(vec) / part; p++) {
        if (width == part) {
            parts[p] = take_address(form, from, i++);
            continue;
        }
        words[p] = 0;
#pragma GCC unroll 4
        for (size_t byte = 0; byte < part; byte += width)
            words[p] |= (uint32_t)sj_load(take_address(form, from, i++), 0, width) << 8 * byte;
        parts[p] = &words[p];
    }
    return vec_of_parts(part, parts);
}
#endif

/* For a width that is a power of two, up to 16. */
SJ_INLINE void take_loop(take_form form, sj_take from, size_t n, char *to) {
    const size_t width = form.width;
    const uintptr_t only_base = from.bases[0]; /* a copy, which the stores cannot alias */
    from.bases = form.chunked ? from.bases : &only_base;
    size_t i = 0;
#ifdef LANES
    for (; i < n && form.streaming && (uintptr_t)(to + i * width) % SJ_LINE; i++)
        memcpy(to + i * width, take_address(form, from, i), width);
    for (const size_t per_line = SJ_LINE / width; i + per_line <= n; i += per_line) {
        if (!form.scattered)
            sj_prefetch(sj_take_address(form.chunked, from, i), from.ahead);
        char *line = to + i * width;
#pragma GCC unroll 4
        for (size_t at = 0; at < SJ_LINE; at += sizeof(vec)) {
            const vec values = take_vector(form, from, i + at / width);
            if (form.streaming)
                stream_vector(line + at, values);
            else
                vec_store(line + at, values);
        }
    }
#endif
    for (; i < n; i++)
        memcpy(to + i * width, take_address(form, from, i), width);
}

SJ_INLINE void take_narrow(size_t width, sj_take from, size_t n, char *to) {
    if (from.chunks && from.scattered)
        take_loop((take_form){width, true, true, from.streaming}, from, n, to);
    else if (from.chunks)
        take_loop((take_form){width, true, false, from.streaming}, from, n, to);
    else if (from.scattered)
        take_loop((take_form){width, false, true, from.streaming}, from, n, to);
    else
        take_loop((take_form){width, false, false, from.streaming}, from, n, to);
}

/* Copies a value of any width. A streaming copy needs `to` and the width aligned to 16. */
SJ_INLINE void copy_value(char *to, const char *value, size_t width, bool streaming) {
    enum { PIECE = 16 };
    if (width < PIECE) {
        memcpy(to, value, width);
    } else if (streaming && width % SJ_LINE == 0 && (uintptr_t)to % SJ_LINE == 0) {
        for (size_t at = 0; at < width; at += SJ_LINE)
            stream_line(to + at, value + at);
    } else if (streaming) {
        for (size_t at = 0; at < width; at += PIECE)
            stream_sixteen(to + at, value + at);
    } else { /* the last two pieces may overlap */
        for (size_t at = 0; at + PIECE < width; at += PIECE)
            memcpy(to + at, value + at, PIECE);
        memcpy(to + width - PIECE, value + width - PIECE, PIECE);
    }
}

/* Prefetches a value, or the memory `ahead` of it. */
SJ_INLINE void prefetch_value(const char *value, size_t width, size_t ahead) {
    for (size_t at = 0; at < width; at += SJ_LINE)
        sj_prefetch(value, ahead + at);
    if (width & (width - 1))
        sj_prefetch(value, ahead + width - 1);
}

/* How many values ahead to prefetch. */
SJ_INLINE size_t lead_for(sj_take from, size_t width) {
    return from.scattered ? sj_clamp(SJ_LEAD * SJ_LINE / 2 / width, 1, SJ_LEAD) : 0;
}

SJ_INLINE void take_wide(size_t width, sj_take from, size_t n, char *to) {
    const bool streaming = from.streaming && (width | (uintptr_t)to) % 16 == 0;
    const size_t lead = lead_for(from, width);
    for (size_t i = 0; i < n; i++) {
        prefetch_value(sj_take_address(from.chunks, from, i + lead), width, from.ahead);
        copy_value(to + i * width, sj_take_address(from.chunks, from, i), width, streaming);
    }
}

/* The copying hides the wait for a popular destination's tail, which the row before has changed. */
SJ_INLINE size_t deal_body(size_t width, size_t parts, sj_deal what, size_t i, size_t n) {
    const sj_take from = what.from;
    const size_t lead = lead_for(from, width);
    for (; i < n; i++) {
        sj_slot_tail *tail = &what.tails[what.destinations[i]];
        const sj_slot_tail at = *tail;
        if (SJ_UNLIKELY(at.slot == at.end))
            break;
        tail->bytes = at.bytes + parts * width;
        tail->origins = at.origins + 1;
        tail->slot = at.slot + 1;
        *at.origins = what.origins[i];
        what.slots[i] = at.slot;
        sj_prefetch(at.origins, SJ_LINE);
        if (!from.streaming)
            prefetch_value(at.bytes, parts * width, 4 * (size_t)SJ_LINE);
        sj_take part = from;
        for (size_t p = 0; p < parts; p++, part.bases += what.chunk_count) {
            prefetch_value(sj_take_address(from.chunks, part, i + lead), width, from.ahead);
            copy_value(at.bytes + p * width, sj_take_address(from.chunks, part, i), width,
                       from.streaming);
        }
    }
    return i;
}

static size_t deal(const sj_deal *what, size_t first, size_t n) {
    const size_t width = what->parts == 1 ? what->from.width : 0;
    if (width == 64)
        return deal_body(64, 1, *what, first, n);
    if (width == 32)
        return deal_body(32, 1, *what, first, n);
    if (width == 16)
        return deal_body(16, 1, *what, first, n);
    if (width == 8)
        return deal_body(8, 1, *what, first, n);
    return deal_body(what->from.width, what->parts, *what, first, n);
}

static void take(const sj_take *from, size_t n, void *to) {
    if (from->width == 16)
        take_narrow(16, *from, n, to);
    else if (from->width == 8)
        take_narrow(8, *from, n, to);
    else if (from->width == 4)
        take_narrow(4, *from, n, to);
    else if (from->width == 2)
        take_narrow(2, *from, n, to);
    else if (from->width == 1)
        take_narrow(1, *from, n, to);
    else if (from->width == 32)
        take_wide(32, *from, n, to);
    else if (from->width == 64)
        take_wide(64, *from, n, to);
    else
        take_wide(from->width, *from, n, to);
}

/* Ascending rows are often so close that eight of them lie within one word of the bitmap. */
SJ_INLINE bool take_close_bits(sj_bitmap from, const uint32_t *rows, uint8_t *to) {
#ifdef LANES
    const size_t first = rows[0] + from.shift;
    if (first / 8 + sizeof(uint32_t) > from.size)
        return false;
    const vec word = vec_splat((uint32_t)sj_load(from.bytes + first / 8, 0, 4));
    const vec start = vec_splat(rows[0] - (uint32_t)(first % 8)), last_bit = vec_splat(31);
    unsigned within = 0, bits = 0;
    for (size_t part = 0; part < 8; part += LANES) {
        const vec places = vec_sub(vec_load(rows + part), start);
        const vec top = vec_shift_right(vec_shift_left(word, vec_sub(last_bit, places)), 31);
        within |= vec_bits(vec_equal(vec_min(places, last_bit), places)) << part;
        bits |= vec_bits(vec_equal(top, vec_splat(1))) << part;
    }
    *to = (uint8_t)bits;
    return within == UINT8_MAX;
#else
    (void)from, (void)rows, *to = 0;
    return false;
#endif
}

SJ_INLINE uint8_t take_few_bits(sj_bitmap from, const uint32_t *rows, size_t n) {
    unsigned bits = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < n; i++)
        bits |= (unsigned)sj_bit(from.bytes, rows[i] + from.shift) << i;
    return (uint8_t)bits;
}

static void take_bits(sj_bitmap from, const uint32_t *rows, size_t n, uint8_t *to) {
    size_t i = 0;
    for (; i + 8 <= n; i += 8)
        if (!take_close_bits(from, rows + i, to + i / 8))
            to[i / 8] = take_few_bits(from, rows + i, 8);
    if (i < n)
        to[i / 8] = take_few_bits(from, rows + i, n - i);
}
