/* Strings that fit in a word: what follows their common prefix is at most 7 bytes, or at most 15
 * decimal digits. That covers most codes and identifiers, which then join like integers. */
#pragma once

#include "arrow/read.h"

enum { SJ_TEXT_BYTES = 7, SJ_TEXT_DIGITS = 15 };

/* What a set of strings has in common. Zeroed, it describes none. */
typedef struct {
    sj_bytes prefix;
    uint32_t longest;
    uint32_t digits_from; /* past the prefix and this position, every byte is a digit */
} sj_text_extent;

void sj_text_measure(sj_text_extent *extent, const sj_value *values, size_t n);
void sj_text_merge(sj_text_extent *extent, const sj_text_extent *other);

/* The largest word that these strings pack into, or 0 if they do not fit. */
uint64_t sj_text_limit(const sj_text_extent *extent, bool *digits);

/* A string that is unlike the measured ones packs as 0, and no other does. */
void sj_text_pack(sj_bytes prefix, bool digits, uint64_t limit, const sj_value *values, size_t n,
                  uint64_t *words);
