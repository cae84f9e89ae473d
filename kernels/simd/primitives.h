/* The batch primitives: one table of functions for each instruction set.
 *
 * `width` is the size of a key or code, 4 or 8. `n` is at most SJ_BATCH unless stated. Inputs are
 * read up to n only; outputs need SJ_SLACK spare elements. Every table gives identical results. */
#pragma once

#include "base/bitmap.h"
#include "simd/layouts.h"

typedef struct {
    sj_isa isa;

    /* -- Keys to codes, codes to positions (codes.h) -- */
    /* sj_mix32 or sj_mix64 of each key. */
    void (*hash)(size_t width, const void *keys, size_t n, void *codes);
    /* min(key - base, limit) << shift, subtracting modulo the width. */
    void (*rebase)(size_t width, const void *keys, size_t n, uint64_t base, uint32_t limit,
                   unsigned shift, uint32_t *out);
    /* words[i] |= min((key - base) & wrap, limit) << shift. */
    void (*pack)(size_t width, const void *keys, size_t n, const sj_packing *how, uint64_t *words);
    /* The word of each string view; 0 if the string lacks the prefix or is too long. */
    void (*pack_views)(const void *views, size_t n, const sj_view_packing *how, uint64_t *words);
    /* Widens [bounds[0], bounds[1]] to hold every key ^ bias. */
    void (*range)(size_t width, const void *keys, size_t n, uint64_t bias, uint64_t bounds[2]);
    /* sj_scale of each code's high bits, rounded down to a multiple of `stride`, a power of two. */
    void (*scale)(size_t width, const void *codes, size_t n, uint32_t factor, uint32_t range,
                  uint32_t stride, uint32_t *out);
    /* Each code's destination: partition * dop + worker. */
    void (*route)(size_t width, const void *codes, size_t n, uint32_t partitions, uint32_t dop,
                  uint32_t *out);

    /* Changes the destination of each row that has the code, and returns their number. */
    size_t (*divert)(size_t width, sj_batch batch, const sj_diversion *to, uint32_t *destinations);

    /* -- Selection (select.h). Those that return a size return the number selected. -- */
    /* out[i] = first + i. */
    void (*iota)(uint32_t first, size_t n, uint32_t *out);
    /* Lists first + i for each set bit i of the mask. */
    size_t (*select)(const sj_mask *mask, uint32_t first, size_t n, uint32_t *rows);
    /* Keeps the values whose bit is set. `out` may be `values`. */
    size_t (*compress)(size_t width, const void *values, const sj_mask *mask, size_t n, void *out);
    /* Sets the mask to which values equal `wanted`. */
    size_t (*equals)(const uint32_t *values, size_t n, uint32_t wanted, sj_mask *mask);
    /* Sets the mask to which Bloom filter words hold the pattern of their code. */
    size_t (*covers)(size_t width, const uint32_t *words, const void *codes, size_t n,
                     sj_mask *mask);

    /* -- Partitioning (scatter.h) -- */
    /* Appends row i of the batch to destinations[i]. */
    void (*scatter)(size_t width, sj_scatter *to, sj_batch batch, const uint32_t *destinations);

    /* -- Tables (lookup.h). Positions need `lead` or SJ_LEAD readable elements past n. -- */
    /* Gives each new code batch.rows[i] as its value or, without rows, the next number from
     * `first_id`. found[i] is the code's value, old or new. Returns the number of new codes. */
    size_t (*insert)(size_t width, sj_bucket_span span, const uint32_t *positions, sj_batch batch,
                     uint32_t first_id, uint32_t *found);
    /* Searches one bucket for each code. found[i] is its value, SJ_MISS or SJ_OVERFLOWED. */
    void (*probe)(size_t width, void *buckets, const uint32_t *positions, size_t lead,
                  sj_batch batch, uint32_t *found);
    /* array[sj_scale(code's high bits, factor, range)] for each code. */
    void (*gather)(size_t width, const uint32_t *array, uint32_t factor, uint32_t range,
                   sj_batch batch, uint32_t *out);

    /* -- Output (emit.h) -- */
    /* Writes up to `room` pairs, and returns how many. */
    size_t (*expand)(sj_expansion *from, size_t room, uint32_t *rows, uint32_t *partners);
    /* Copies n values, bypassing the cache; n has no limit and `to` needs no slack. `fence` makes
     * the copy visible to other threads. */
    void (*stream)(uint32_t *to, const uint32_t *from, size_t n);
    void (*fence)(void);

    /* -- Payload (take.h) -- */
    /* Gathers any n values, with no slack. */
    void (*take)(const sj_take *from, size_t n, void *to);
    /* Deals the payloads from `first` on, up to n or the first whose destination is full. Returns
     * where it has stopped. They may be streamed only if they are whole lines. */
    size_t (*deal)(const sj_deal *what, size_t first, size_t n);
    /* Gathers the bits of any n rows, into whole bytes. */
    void (*take_bits)(sj_bitmap from, const uint32_t *rows, size_t n, uint8_t *to);
} sj_primitives;

/* NULL if this build or CPU lacks the instruction set. SJ_ISA_AUTO gives the best. */
const sj_primitives *sj_primitives_for(sj_isa isa);
