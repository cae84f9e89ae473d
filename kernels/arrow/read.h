/* Reading key values out of every Arrow layout, a stretch of rows at a time. */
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

/* Numbers are in the common unit. */
typedef union {
    sj_int128 number;
    sj_bytes bytes;
} sj_value;

typedef enum {
    SJ_SLICE_SOUND,
    SJ_SLICE_MALFORMED,   /* an offset, a view or an index is out of bounds */
    SJ_SLICE_INCOMPARABLE /* a value is no 128-bit integer, and its type has no stand-ins */
} sj_slice_fault;

/* One column of one stretch, with any dictionary looked through. */
typedef struct {
    const sj_type *type;
    const sj_column *column; /* that holds the values */
    size_t first, count;
    bool nullable; /* if not, `valid` is unset */
    bool blank;    /* all NULL, and there are no values to read */
    bool picked;   /* the values are at picks[], not from `first` on */
    sj_slice_fault fault;
    sj_mask valid;
    uint64_t picks[SJ_BATCH];
} sj_slice;

void sj_slice_open(sj_slice *slice, const sj_type *type, const sj_source *source, size_t key,
                   sj_stretch stretch);

/* For numbers of at most 64 bits, in the common unit already. Returns an array whose elements are
 * *width bytes: the column itself if that is 8 or `native_width`, or else `scratch`, extended by
 * sign. A float is the bits of its float64, with one zero and one NaN. Values under NULLs are
 * arbitrary. */
const void *sj_slice_words(const sj_slice *slice, size_t native_width, uint64_t *scratch,
                           size_t *width);

/* For a field that is not of SJ_FORM_WORDS. A NULL of fixed-size binary reads as empty, and any
 * other as an arbitrary value. May set slice->fault. */
void sj_slice_values(sj_slice *slice, sj_value *values);

/* What the next slice will probably read most of. `values` are this one's, if it holds bytes. */
sj_ahead sj_slice_ahead(const sj_slice *slice, const sj_value *values);
