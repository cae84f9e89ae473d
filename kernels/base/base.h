/* Constants and small helpers that every folder uses. */
#pragma once

#include <string.h>

#include "skewjoin/skewjoin.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __SIZEOF_POINTER__ != 8
#error "skewjoin needs a 64-bit little-endian target"
#endif

/* For bodies that are specialised on a constant argument, such as the width of a code. */
#define SJ_INLINE static inline __attribute__((always_inline))
#define SJ_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define SJ_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    /* Rows that move through the stages together: few enough for their arrays to stay in L1. */
    SJ_BATCH = 1024,
    /* Vector code may write this many elements past the end of its output. */
    SJ_SLACK = 16,
    SJ_LINE = 64, /* bytes in a cache line */
};

__extension__ typedef __int128 sj_int128;
__extension__ typedef unsigned __int128 sj_uint128;

/* For loops that the compiler would not vectorise with sj_load. */
typedef uint64_t sj_unaligned64 __attribute__((aligned(1), may_alias));

/* Memory that the next batch will come from. A loop that is busy with this batch prefetches it,
 * `step` bytes for each of its own rows, so that waiting and working overlap. */
typedef struct {
    const char *from;
    size_t step;
} sj_ahead;

/* Encoded rows: a 32- or 64-bit code for each key, and the row that it came from. */
typedef struct {
    const void *codes;
    const uint32_t *rows;
    size_t count;
    sj_ahead ahead;
} sj_batch;

typedef union {
    uint32_t narrow[SJ_BATCH + SJ_SLACK];
    uint64_t wide[SJ_BATCH + SJ_SLACK];
} sj_codes;

/* The positions from `begin` to `end - 1`. */
typedef struct {
    size_t begin, end;
} sj_range;

SJ_INLINE size_t sj_min(size_t a, size_t b) {
    return a < b ? a : b;
}

SJ_INLINE size_t sj_max(size_t a, size_t b) {
    return a > b ? a : b;
}

SJ_INLINE size_t sj_clamp(size_t value, size_t low, size_t high) {
    return sj_min(sj_max(value, low), high);
}

SJ_INLINE size_t sj_divide_up(size_t value, size_t unit) {
    return (value + unit - 1) / unit;
}

SJ_INLINE size_t sj_round_up(size_t value, size_t unit) {
    return sj_divide_up(value, unit) * unit;
}

/* Bits needed to write `value`. */
SJ_INLINE unsigned sj_bit_width(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

SJ_INLINE uint64_t sj_low_mask(unsigned bits) {
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

/* Where part `index` begins when `total` items are cut into `parts` even parts. */
SJ_INLINE size_t sj_part_start(size_t total, size_t index, size_t parts) {
    return total * index / parts;
}

SJ_INLINE sj_side sj_other(sj_side side) {
    return side == SJ_LEFT ? SJ_RIGHT : SJ_LEFT;
}

/* Element i of an array of `width`-byte unsigned integers, which need not be aligned. */
SJ_INLINE uint64_t sj_load(const void *array, size_t i, size_t width) {
    if (width == 4) { /* in the form that compilers vectorise */
        uint32_t narrow;
        memcpy(&narrow, (const char *)array + i * width, sizeof narrow);
        return narrow;
    }
    uint64_t value = 0;
    /* Without optimisation, GCC would warn of wider loads in branches that are never taken. */
    memcpy(&value, (const char *)array + i * width, sj_min(width, sizeof value));
    return value;
}

SJ_INLINE void sj_store(void *array, size_t i, size_t width, uint64_t value) {
    memcpy((char *)array + i * width, &value, width);
}

SJ_INLINE const void *sj_advance(const void *array, size_t elements, size_t width) {
    return (const char *)array + elements * width;
}

/* sj_load and sj_store for a width, 4 or 8, that is known only at run time. */
SJ_INLINE uint64_t sj_code_at(const void *codes, size_t i, size_t width) {
    return width == 8 ? sj_load(codes, i, 8) : sj_load(codes, i, 4);
}

SJ_INLINE void sj_set_code(void *codes, size_t i, size_t width, uint64_t code) {
    if (width == 8)
        sj_store(codes, i, 8, code);
    else
        sj_store(codes, i, 4, code);
}

/* A batch with nothing further to prefetch. */
/* Copies n row numbers from position `first` on. If `from` is NULL, they are all SJ_NO_ROW. */
SJ_INLINE void sj_copy_rows(uint32_t *to, const uint32_t *from, size_t first, size_t n) {
    if (from)
        memcpy(to, from + first, n * sizeof *to);
    else
        memset(to, 0xFF, n * sizeof *to);
}

SJ_INLINE sj_batch sj_batch_of(const void *codes, const uint32_t *rows, size_t count) {
    return (sj_batch){codes, rows, count, {codes, 0}};
}

/* Prefetches base + bytes. The sum is an integer one, so it need not lie within any object. */
SJ_INLINE void sj_prefetch(const void *base, size_t bytes) {
    __builtin_prefetch(
        (const void *)((uintptr_t)base + bytes)); // NOLINT(performance-no-int-to-ptr)
}
