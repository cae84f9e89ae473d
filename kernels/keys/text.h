/* Packing strings into a word, when what follows their common prefix is at most 7 bytes or 15
 * decimal digits. That covers most identifiers, which then join like integers. */
#pragma once

#include "arrow/read.h"
#include "simd/primitives.h"

enum { SJ_TEXT_BYTES = 7, SJ_TEXT_DIGITS = 15 };

/* What a set of strings has in common. A zeroed extent describes the empty set. */
typedef struct {
    sj_bytes prefix;
    uint32_t longest;
    uint32_t digits_from; /* past the prefix and this position, every byte is a digit */
} sj_text_extent;

/* Widen `extent` to cover n more strings, or the strings of another extent. */
void sj_text_measure(sj_text_extent *extent, const sj_value *values, size_t n);
void sj_text_merge(sj_text_extent *extent, const sj_text_extent *other);

/* The largest word that the measured strings can pack into, or 0 if they do not fit. Sets *digits
 * if they must be packed as digits. */
uint64_t sj_text_limit(const sj_text_extent *extent, bool *digits);

/* Packs each string into a word. A string that lacks the prefix, is too long, or has a non-digit
 * where `digits` is set, packs as 0. No other string does. */
void sj_text_pack(sj_bytes prefix, bool digits, uint64_t limit, const sj_value *values, size_t n,
                  uint64_t *words);

/* The same words for a slice, straight from its string views. False, with nothing done, unless it
 * has views, and every string that can be packed is short enough to lie within one. */
bool sj_text_pack_views(sj_bytes prefix, bool digits, uint64_t limit, const sj_slice *slice,
                        const sj_primitives *simd, uint64_t *words);
