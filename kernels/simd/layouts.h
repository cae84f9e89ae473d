/* The memory layouts that the primitives work on. */
#pragma once

#include "base/base.h"

/* What a lookup can give besides a value. No row or group is numbered this high. */
#define SJ_MISS UINT32_MAX
#define SJ_OVERFLOWED (UINT32_MAX - 1) /* not in this bucket, but perhaps in the next */

/* How one key column is packed into a word: min((key - base) & wrap, limit) << shift. */
typedef struct {
    uint64_t base, wrap, limit;
    unsigned shift;
} sj_packing;

/* How to pack strings that lie within their Arrow views, as keys/text.h does. */
typedef struct {
    uint64_t prefix[2], prefix_mask[2]; /* as the two halves of a view */
    unsigned skipped;                   /* the size of the prefix */
    unsigned most; /* bytes that may follow it: at most 7, and at most 12 with the prefix */
} sj_view_packing;

/* One cache line of distinct codes and their values: four 64-bit codes or seven 32-bit ones.
 *
 * A lookup takes values[first slot that equals the code], or values[slot count] if none does, so
 * it needs no branch. That last value is SJ_MISS until the bucket overflows, then SJ_OVERFLOWED.
 * An empty bucket is all ones. Slots fill in order, so a code that equals an empty slot finds its
 * own slot first or else SJ_MISS: no code is reserved. */
typedef struct {
    _Alignas(SJ_LINE) union {
        uint32_t narrow[8];
        uint64_t wide[4];
    } codes;
    uint32_t values[8];
} sj_bucket;

SJ_INLINE unsigned sj_bucket_slots(size_t width) {
    return width == 8 ? 4 : 7;
}

/* The complement of the number of slots in use, kept in a word that the width leaves over. */
SJ_INLINE uint32_t *sj_bucket_fill_word(sj_bucket *bucket, size_t width) {
    return width == 8 ? &bucket->values[7] : &bucket->codes.narrow[7];
}

/* How many rows ahead a bucket is prefetched. SJ_LEAD hides a miss of L2 when most rows hit;
 * SJ_LONG_LEAD hides a miss of every cache. */
enum { SJ_LEAD = 64, SJ_LONG_LEAD = 256 };

/* A bucket's position counts 8-byte words, the largest unit that an address mode can scale by. */
enum { SJ_BUCKET_STRIDE = sizeof(sj_bucket) / sizeof(uint64_t) };

SJ_INLINE sj_bucket *sj_bucket_at(void *buckets, size_t position) {
    return (sj_bucket *)((uint64_t *)buckets + position);
}

/* The buckets of one segment, from position `begin` up to `end`. An overflow wraps round within
 * them. */
typedef struct {
    void *buckets;
    uint32_t begin, end;
} sj_bucket_span;

/* The build rows that share a key. */
typedef struct {
    uint32_t first_row;
    uint32_t count;
    uint32_t start; /* where their run of row numbers begins */
} sj_group;

/* The state of `expand`, which turns matched probe rows into pairs and can resume in the middle of
 * a run. */
typedef struct {
    const sj_group *groups;
    const uint32_t *runs;       /* SJ_SLACK elements past the last run are readable */
    const uint32_t *ids, *rows; /* each matched probe row's group, and its row number */
    size_t count;
    size_t next, done; /* the probe row in progress, and its pairs written so far */
    bool far;          /* the groups and runs are worth prefetching */
} sj_expansion;

/* Rows are gathered per destination and written out this many at a time, as whole cache lines. */
enum { SJ_COMBINE = 32 };

/* The unwritten end of a destination's current block. */
typedef struct {
    char *codes;
    uint32_t *rows;
    uint32_t *rows_end;
} sj_tail;

/* The write-combining buffers of a scatter, and where each destination's rows go from there. */
typedef struct sj_scatter {
    /* Destination d gathers at indices d * SJ_COMBINE to next[d] - 1 of `codes` and `rows`. */
    uint32_t *next;
    void *codes;
    uint32_t *rows;
    sj_tail *tails;
    /* Gives a full tail room for SJ_COMBINE more rows. On failure, those rows are dropped. */
    bool (*extend)(struct sj_scatter *scatter, uint32_t destination);
    bool streaming; /* bypass the cache, which the output will not fit */
} sj_scatter;

/* Values to gather. Value i is at bases[chunks[i]] + rows[i] * stride. Both arrays may be read
 * SJ_LEAD elements past the last value. */
typedef struct {
    const uintptr_t *bases;
    const uint32_t *chunks; /* NULL: all are 0 */
    const uint32_t *rows;
    size_t width, stride;
    bool scattered; /* each value is worth prefetching */
    size_t ahead;   /* if not: so many bytes past the values are, since the rows ascend */
    bool streaming; /* the values are written past the cache */
} sj_take;

/* The unwritten end of a destination's current run of slots, in a store of payloads. */
typedef struct {
    char *bytes;
    uint32_t *origins;
    uint32_t slot, end;
    size_t taken; /* the slots of all its runs */
} sj_slot_tail;

/* Payloads to copy to their destinations' next slots. */
typedef struct {
    sj_take from; /* their first part; each further one has its bases `chunk_count` later */
    size_t parts, chunk_count;
    const uint32_t *origins, *destinations;
    sj_slot_tail *tails;
    uint32_t *slots; /* is given each one's slot */
} sj_deal;

/* Where a popular key's rows go: to destination base + (first + i) % workers, where i is below
 * `count`, and is chosen by the row's number. */
typedef struct {
    uint64_t code;
    uint32_t base, first, count, workers;
} sj_diversion;

/* Bits to gather. That of a row is number row + shift, modulo 2^64. */
typedef struct {
    const uint8_t *bytes;
    size_t size, shift;
} sj_bitmap;

/* `chunked` says whether from.chunks is set. */
SJ_INLINE const char *sj_take_address(bool chunked, sj_take from, size_t i) {
    const uintptr_t base = from.bases[chunked ? from.chunks[i] : 0];
    return (const char *)(base + from.rows[i] * from.stride); // NOLINT(performance-no-int-to-ptr)
}
