/* Reading key values out of every Arrow layout, one slice at a time. */
#pragma once

#include "arrow/source.h"
#include "arrow/type.h"
#include "base/bitmap.h"

/* How far ahead to prefetch scattered keys, and strings that lie end to end. Each loop prefetches
 * for itself, because a CPU drops prefetches that come in a burst. */
enum { SJ_ROWS_AHEAD = 64, SJ_BYTES_AHEAD = 2048 };

typedef struct {
    const uint8_t *data;
    uint32_t size;
    uint32_t room; /* bytes that may be read from `data` on; at least `size` */
} sj_bytes;

/* One key value. A number is in the common unit: the one that both sides are compared in. */
typedef union {
    sj_int128 number;
    sj_bytes bytes;
} sj_value;

typedef enum {
    SJ_SLICE_OK,
    SJ_SLICE_MALFORMED,   /* an offset, a view or an index is out of bounds */
    SJ_SLICE_INCOMPARABLE /* a value is no 128-bit integer, and its type has no stand-ins */
} sj_slice_fault;

/* A slice: one column's values for a batch, with any dictionaries resolved. */
typedef struct {
    const sj_type *type;
    const sj_column *column; /* holds the values: the innermost dictionary, if there are any */
    size_t first, count;
    bool nullable; /* if false, no row is NULL and `valid` is not filled in */
    bool all_null; /* all NULL, and there are no values to read */
    bool picked;   /* the values are at picks[], not from `first` on */
    sj_slice_fault fault;
    sj_mask valid;
    uint64_t picks[SJ_BATCH];
} sj_slice;

/* Opens column `key` for the rows of `range`. May set slice->fault. */
void sj_slice_open(sj_slice *slice, const sj_type *type, const sj_source *source, size_t key,
                   sj_chunk_range range);

/* The same for up to a batch of any rows of one chunk. */
void sj_slice_pick(sj_slice *slice, const sj_type *type, const sj_source *source, size_t key,
                   size_t chunk, const uint32_t *rows, size_t n);

/* Reads numbers of at most 64 bits that need no change of unit. Returns an array of *width-byte
 * elements: the column's own buffer if it holds consecutive integers of 8 or `native_width` bytes,
 * or else `scratch`, with each value widened to 8. A float becomes the bits of its float64, with
 * one zero and one NaN. Values under NULLs are arbitrary. */
const void *sj_slice_words(const sj_slice *slice, size_t native_width, uint64_t *scratch,
                           size_t *width);

/* Reads the values as 128-bit numbers or as bytes, for keys that sj_slice_words cannot read. A NULL
 * of fixed-size binary reads as empty, and any other NULL as an arbitrary value. May set
 * slice->fault. */
void sj_slice_values(sj_slice *slice, sj_value *values);

/* The memory to prefetch for the next slice. If this slice holds strings, `values` must be its
 * values, since the next strings follow the last of them. */
sj_ahead sj_slice_ahead(const sj_slice *slice, const sj_value *values);

/* ---- Flattening (flatten.c) ---- */

/* An empty column of the type that this one's values have, without any dictionaries. */
sj_column sj_decoded_type(const sj_column *column);

/* Copies the column only if it is chunked or encoded, and then at most 32 bytes a row. Strings and
 * longer values are pointed at, since many rows may share one. On failure the join has failed. */
bool sj_flatten(const sj_input *input, size_t column, sj_column *flat, sj_arena *arena);
