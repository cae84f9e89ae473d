/* Decoding one value of any Arrow layout, inlined into the loops that read and compare keys. */
#pragma once

#include "arrow/read.h"

enum { INLINE_VIEW_BYTES = 12 }; /* Arrow keeps strings up to this size within their view */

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

/* The bits of a float of any width as a float64, with a single zero and a single NaN, so that equal
 * keys have equal words. */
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

/* A value of at most 64 bits, widened to a word. Here and below, `at` counts from the start of the
 * buffers, so it includes the column's offset. */
SJ_INLINE uint64_t word_at(sj_layout layout, size_t width, const void *values, size_t at) {
    if (layout == SJ_LAYOUT_BITS)
        return sj_bit(values, at);
    if (layout == SJ_LAYOUT_BOOL8)
        return sj_load(values, at, 1) != 0;
    const uint64_t bits = sj_load(values, at, width), sign = UINT64_C(1) << (8 * width - 1);
    if (layout == SJ_LAYOUT_FLOAT)
        return float_word(bits, width);
    return layout == SJ_LAYOUT_SIGNED ? (bits ^ sign) - sign : bits;
}

/* Reads n values as word_at does: those at picks[] or, if that is NULL, those from `first` on. */
void sj_read_words(sj_storage storage, const void *values, size_t first, const uint64_t *picks,
                   size_t n, uint64_t *out);

/* word_at for a storage that is known only at run time. */
SJ_INLINE uint64_t any_word_at(sj_storage storage, const void *values, size_t at) {
    if (storage.width == 8 && storage.layout != SJ_LAYOUT_FLOAT)
        return sj_load(values, at, 8);
    if (storage.width == 4 && storage.layout == SJ_LAYOUT_SIGNED)
        return word_at(SJ_LAYOUT_SIGNED, 4, values, at);
    uint64_t word = 0;
    sj_read_words(storage, values, at, NULL, 1, &word);
    return word;
}

SJ_INLINE uint64_t run_end(size_t width, const void *ends, size_t run) {
    return width == 2 ? sj_load(ends, run, 2) : sj_code_at(ends, run, width);
}

/* The run that holds row `at`; the number of runs if none does. */
SJ_INLINE size_t run_at(size_t width, const void *ends, size_t runs, size_t at) {
    size_t low = 0;
    for (size_t high = runs; low < high;) {
        const size_t middle = (low + high) / 2;
        if (run_end(width, ends, middle) <= at)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The stand-in for a value that can match nothing (see has_stand_ins in type.h). It has 39 digits,
 * so no decimal128 or 64-bit integer equals it. Different `bits` give different stand-ins, so that
 * an exchange does not take all such values for one popular key. */
SJ_INLINE sj_int128 stand_in(uint64_t bits) {
    return (sj_int128)INT64_MAX << 64 | bits;
}

/* whole_float, stored_number and read_number give a value as a 128-bit integer. If it is no such
 * integer, they give its stand-in and return false. */
SJ_INLINE bool whole_float(uint64_t word, sj_int128 *number) {
    double value = 0;
    memcpy(&value, &word, sizeof value);
    if (__builtin_fabs(value) < 0x1p63) {
        const bool whole = (double)(int64_t)value == value;
        *number = whole ? (int64_t)value : stand_in(word);
        return whole;
    }
    const bool fits = value >= -0x1p127 && value < 0x1p127; /* every float this large is whole */
    *number = fits ? (sj_int128)value : stand_in(word);
    return fits;
}

SJ_INLINE bool stored_number(const sj_type *type, const void *values, size_t at,
                             sj_int128 *number) {
    const sj_storage storage = type->values;
    if (storage.width <= 8) {
        const uint64_t word = any_word_at(storage, values, at);
        if (storage.layout == SJ_LAYOUT_FLOAT && type->meaning == SJ_MEANS_NUMBER)
            return whole_float(word, number);
        *number = storage.layout == SJ_LAYOUT_SIGNED ? (sj_int128)(int64_t)word : word;
        return true;
    }
    sj_int128 high = 0; /* the bits beyond the first 128 */
    memcpy(number, sj_advance(values, at, storage.width), sizeof *number);
    if (storage.width > sizeof *number)
        memcpy(&high, sj_advance(values, 2 * at + 1, sizeof high), sizeof high);
    else if (storage.layout == SJ_LAYOUT_SIGNED)
        return true;
    const bool fits = high == *number >> 127;
    *number = fits ? *number : stand_in((uint64_t)*number);
    return fits;
}

/* stored_number, converted to the unit that both sides are compared in. */
SJ_INLINE bool read_number(const sj_type *type, const void *values, size_t at, sj_int128 *number) {
    if (!stored_number(type, values, at, number))
        return false;
    const uint64_t low = (uint64_t)*number;
    if (type->factor == 1 || !__builtin_mul_overflow(*number, type->factor, number))
        return true;
    *number = stand_in(low);
    return false;
}

SJ_INLINE sj_int128 number_at(const sj_type *type, const void *values, size_t at) {
    sj_int128 number = 0;
    read_number(type, values, at, &number);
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
    if (layout == SJ_LAYOUT_SPANS)
        return ((const sj_bytes *)column->values)[at];
    if (layout == SJ_LAYOUT_FIXED)
        return checked_bytes(column->values, at * width, (at + 1) * width, end * width);
    return checked_bytes(column->data[0], sj_code_at(column->values, at, width),
                         sj_code_at(column->values, at + 1, width),
                         sj_code_at(column->values, end, width));
}
