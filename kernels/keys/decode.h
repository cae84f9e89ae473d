/* Decoding one value of any Arrow layout, for the loops of read.c and compare.c. */
#pragma once

#include "keys/read.h"

enum { INLINE_VIEW_BYTES = 12 };

static const uint8_t NO_BYTES[1];
#define EMPTY ((sj_bytes){NO_BYTES, 0, 0})

static inline double from_float16(uint64_t bits) {
    const unsigned exponent = (bits >> 10) & 31;
    const uint64_t fraction = bits & 1023;
    double magnitude = fraction ? __builtin_nan("") : __builtin_inf();
    if (exponent < 31)
        magnitude = (double)(exponent ? (fraction + 1024) << (exponent - 1) : fraction) * 0x1p-24;
    return bits >> 15 ? -magnitude : magnitude;
}

SJ_INLINE uint64_t float_word(uint64_t bits, size_t width) {
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } value = {bits};
    if (width < 8)
        value.wide = width == 4 ? value.narrow : from_float16(bits);
    const uint64_t magnitude = value.bits << 1, infinity = UINT64_C(0x7FF) << 53;
    return magnitude == 0 ? 0 : magnitude > infinity ? UINT64_MAX : value.bits;
}

/* `at` counts from the start of the buffers, here and below. */
SJ_INLINE uint64_t word_at(sj_layout layout, size_t width, const void *values, size_t at) {
    if (layout == SJ_LAYOUT_BITS)
        return sj_bit(values, at);
    const uint64_t bits = sj_load(values, at, width), sign = UINT64_C(1) << (8 * width - 1);
    if (layout == SJ_LAYOUT_FLOAT)
        return float_word(bits, width);
    return layout == SJ_LAYOUT_SIGNED ? (bits ^ sign) - sign : bits;
}

/* n values from `first` on, or at picks[]. */
void sj_read_words(sj_storage storage, const void *values, size_t first, const uint64_t *picks,
                   size_t n, uint64_t *out);

SJ_INLINE uint64_t any_word_at(sj_storage storage, const void *values, size_t at) {
    if (storage.width == 8 && storage.layout != SJ_LAYOUT_FLOAT)
        return sj_load(values, at, 8);
    if (storage.width == 4 && storage.layout == SJ_LAYOUT_SIGNED)
        return word_at(SJ_LAYOUT_SIGNED, 4, values, at);
    uint64_t word = 0;
    sj_read_words(storage, values, at, NULL, 1, &word);
    return word;
}

SJ_INLINE sj_int128 number_at(const sj_type *type, const void *values, size_t at) {
    sj_int128 number = 0;
    if (type->values.width == 16) {
        memcpy(&number, sj_advance(values, at, 16), 16);
    } else {
        const uint64_t word = any_word_at(type->values, values, at);
        number = type->values.layout == SJ_LAYOUT_SIGNED ? (sj_int128)(int64_t)word : word;
    }
    /* Only one side is scaled, and the other holds at most 38 digits. So a value that overflows
     * has no partner, and any number of 39 digits can stand for it. */
    if (type->factor != 1 && __builtin_mul_overflow(number, type->factor, &number))
        number = (sj_int128)(~(sj_uint128)0 >> 1);
    return number;
}

/* The byte readers return data = NULL for a value that does not lie within its buffer. */
SJ_INLINE sj_bytes checked_bytes(const uint8_t *buffer, uint64_t begin, uint64_t end,
                                 uint64_t buffer_size) {
    if (SJ_UNLIKELY(begin > end || end > buffer_size || end - begin > UINT32_MAX || !buffer))
        return begin == end ? EMPTY : (sj_bytes){0};
    return (sj_bytes){buffer + begin, (uint32_t)(end - begin),
                      (uint32_t)sj_min(buffer_size - begin, UINT32_MAX)};
}

SJ_INLINE sj_bytes view_at(const sj_column *column, size_t at) {
    const uint8_t *view = sj_advance(column->values, at, 16);
    const uint64_t size = sj_load(view, 0, 4), buffer = sj_load(view, 2, 4);
    if (size <= INLINE_VIEW_BYTES)
        return checked_bytes(view, 4, 4 + size, (column->offset + column->length - at) * 16);
    if (SJ_UNLIKELY(buffer >= column->data_count))
        return (sj_bytes){0};
    const uint64_t begin = sj_load(view, 3, 4);
    return checked_bytes(column->data[buffer], begin, begin + size,
                         (uint64_t)column->data_sizes[buffer]);
}

SJ_INLINE sj_bytes bytes_at(sj_layout layout, size_t width, const sj_column *column, size_t at) {
    const size_t end = column->offset + column->length;
    if (layout == SJ_LAYOUT_VIEWS)
        return view_at(column, at);
    if (layout == SJ_LAYOUT_FIXED)
        return checked_bytes(column->values, at * width, (at + 1) * width, end * width);
    return checked_bytes(column->data[0], sj_code_at(column->values, at, width),
                         sj_code_at(column->values, at + 1, width),
                         sj_code_at(column->values, end, width));
}
