#include "arrow/read.h"

#include "arrow/decode.h"

SJ_INLINE void words_body(sj_layout layout, size_t width, const void *restrict values, size_t first,
                          const uint64_t *picks, size_t n, uint64_t *restrict out) {
    if (picks)
        for (size_t i = 0; i < n; i++)
            out[i] = word_at(layout, width, values, picks[i]);
    else
        for (size_t i = 0; i < n; i++)
            out[i] = word_at(layout, width, values, first + i);
}

SJ_INLINE void words_by_width(sj_layout layout, size_t width, const void *values, size_t first,
                              const uint64_t *picks, size_t n, uint64_t *out) {
    if (width == 8)
        words_body(layout, 8, values, first, picks, n, out);
    else if (width == 4)
        words_body(layout, 4, values, first, picks, n, out);
    else if (width == 2)
        words_body(layout, 2, values, first, picks, n, out);
    else
        words_body(layout, 1, values, first, picks, n, out);
}

void sj_read_words(sj_storage storage, const void *values, size_t first, const uint64_t *picks,
                   size_t n, uint64_t *out) {
    if (storage.layout == SJ_LAYOUT_SIGNED)
        words_by_width(SJ_LAYOUT_SIGNED, storage.width, values, first, picks, n, out);
    else if (storage.layout == SJ_LAYOUT_UNSIGNED)
        words_by_width(SJ_LAYOUT_UNSIGNED, storage.width, values, first, picks, n, out);
    else if (storage.layout == SJ_LAYOUT_FLOAT)
        words_by_width(SJ_LAYOUT_FLOAT, storage.width, values, first, picks, n, out);
    else if (storage.layout == SJ_LAYOUT_BOOL8)
        words_body(SJ_LAYOUT_BOOL8, 1, values, first, picks, n, out);
    else
        words_body(SJ_LAYOUT_BITS, 1, values, first, picks, n, out);
}

/* Sets picks[] to each row's run. Consecutive rows need only one search. */
static void read_runs(sj_slice *slice, size_t width) {
    const void *ends = slice->column->values;
    const size_t runs = slice->column->dictionary->length, n = slice->count;
    if (slice->picked) {
        for (size_t i = 0; i < n; i++)
            slice->picks[i] = run_at(width, ends, runs, slice->picks[i]);
        return;
    }
    for (size_t i = 0, run = run_at(width, ends, runs, slice->first); i < n; run++) {
        const size_t end = run < runs ? sj_min(run_end(width, ends, run) - slice->first, n) : n;
        while (i < end)
            slice->picks[i++] = run;
    }
}

/* Moves the slice from a column to that column's dictionary: picks[] becomes each row's position
 * there, and a row that picks a NULL entry becomes NULL. */
static void open_dictionary(sj_slice *slice, sj_storage indices) {
    const sj_column *dictionary = slice->column->dictionary;
    uint64_t positions[SJ_BATCH];
    if (indices.layout == SJ_LAYOUT_RUN_ENDS)
        read_runs(slice, indices.width);
    else
        sj_read_words(indices, slice->column->values, slice->first,
                      slice->picked ? memcpy(positions, slice->picks, sizeof positions) : NULL,
                      slice->count, slice->picks);
    if (!slice->nullable)
        sj_mask_fill(&slice->valid, true);
    /* The high bit stays set while 0 <= index < length; unlike a comparison, this vectorises. */
    uint64_t *const picks = slice->picks, in_range = UINT64_MAX;
    const size_t n = slice->count, length = dictionary->length, offset = dictionary->offset;
    for (size_t i = 0; i < n; i++)
        in_range &= ~picks[i] & (picks[i] - length);
    if (!(in_range >> 63))
        for (size_t i = 0; i < n; i++)
            if (picks[i] >= length) {
                if (sj_bit(slice->valid.bytes, i))
                    slice->fault = SJ_SLICE_MALFORMED;
                picks[i] = 0;
            }
    if (offset)
        for (size_t i = 0; i < n; i++)
            picks[i] += offset;
    slice->column = dictionary;
    slice->picked = true;
    slice->all_null |= dictionary->length == 0;
    if (!dictionary->validity || slice->all_null)
        return;
    slice->nullable = true;
    for (size_t i = 0; i < slice->count; i++)
        if (!sj_bit(dictionary->validity, slice->picks[i]))
            sj_mask_put(&slice->valid, i, false);
}

/* Completes a slice of `column` whose count, validity, and `first` or picks are set. */
SJ_INLINE void resolve(sj_slice *slice, const sj_type *type, const sj_column *column) {
    slice->type = type;
    slice->column = column;
    slice->all_null = type->values.layout == SJ_LAYOUT_NONE;
    slice->fault = SJ_SLICE_OK;
    for (size_t level = 0; slice->column->dictionary && !slice->all_null; level++)
        open_dictionary(slice, type->indices[level]);
    if (slice->all_null) {
        slice->nullable = true;
        sj_mask_fill(&slice->valid, false);
    }
}

void sj_slice_open(sj_slice *slice, const sj_type *type, const sj_source *source, size_t key,
                   sj_chunk_range range) {
    const sj_column *column = sj_source_column(source, range.chunk, key);
    slice->first = column->offset + range.first;
    slice->count = range.count;
    slice->nullable = column->validity != NULL;
    slice->picked = false;
    if (slice->nullable)
        sj_mask_load(&slice->valid, column->validity, slice->first, slice->count);
    resolve(slice, type, column);
}

void sj_slice_pick(sj_slice *slice, const sj_type *type, const sj_source *source, size_t key,
                   size_t chunk, const uint32_t *rows, size_t n) {
    const sj_column *column = sj_source_column(source, chunk, key);
    const size_t shift = column->offset - source->starts[chunk];
    slice->first = 0;
    slice->count = n;
    slice->nullable = column->validity != NULL;
    slice->picked = true;
    for (size_t i = 0; i < n; i++)
        slice->picks[i] = rows[i] + shift;
    if (slice->nullable)
        sj_mask_pick(&slice->valid, column->validity, slice->picks, n);
    resolve(slice, type, column);
}

const void *sj_slice_words(const sj_slice *slice, size_t native_width, uint64_t *scratch,
                           size_t *width) {
    const sj_storage storage = slice->type->values;
    *width = 8;
    if (slice->all_null)
        return memset(scratch, 0, slice->count * sizeof *scratch);
    if (!slice->picked && storage.layout != SJ_LAYOUT_FLOAT &&
        (storage.width == 8 || storage.width == native_width)) {
        *width = storage.width;
        return sj_advance(slice->column->values, slice->first, storage.width);
    }
    sj_read_words(storage, slice->column->values, slice->first, slice->picked ? slice->picks : NULL,
                  slice->count, scratch);
    return scratch;
}

SJ_INLINE size_t position(const sj_slice *slice, size_t i) {
    return slice->picked ? slice->picks[i] : slice->first + i;
}

SJ_INLINE void bytes_body(sj_layout layout, size_t width, sj_slice *restrict slice,
                          sj_value *restrict values) {
    const sj_column column = *slice->column;
    bool malformed = false;
    for (size_t i = 0; i < slice->count; i++) {
        sj_bytes bytes = bytes_at(layout, width, &column, position(slice, i));
        if (slice->nullable && !sj_bit(slice->valid.bytes, i))
            bytes = EMPTY;
        if (SJ_UNLIKELY(!bytes.data)) {
            malformed = true;
            bytes = EMPTY;
        }
        values[i].bytes = bytes;
    }
    if (malformed)
        slice->fault = SJ_SLICE_MALFORMED;
}

/* bytes_body for consecutive strings with offsets, the common case. All the offsets are checked at
 * once, without a branch for each, and bytes_body takes over if any is suspect. */
SJ_INLINE void plain_strings_body(size_t width, sj_slice *restrict slice,
                                  sj_value *restrict values) {
    const sj_column *column = slice->column;
    const void *offsets = sj_advance(column->values, slice->first, width);
    const uint8_t *data = column->data[0];
    const size_t n = slice->count;
    const uint64_t size = sj_load(column->values, column->offset + column->length, width);
    const uint64_t first = sj_load(offsets, 0, width), last = sj_load(offsets, n, width);
    uint64_t sizes = 0; /* a step backwards sets high bits; unlike a comparison, this vectorises */
    for (size_t i = 0; i < n; i++)
        sizes |= sj_load(offsets, i + 1, width) - sj_load(offsets, i, width);
    if (!data || last > size || first > last || ((size - first) | sizes) > UINT32_MAX) {
        bytes_body(SJ_LAYOUT_OFFSETS, width, slice, values);
        return;
    }
    for (size_t i = 0; i < n; i++) {
        const uint64_t begin = sj_load(offsets, i, width), end = sj_load(offsets, i + 1, width);
        sj_prefetch(offsets, (n + i) * width);
        values[i].bytes =
            (sj_bytes){data + begin, (uint32_t)(end - begin), (uint32_t)(size - begin)};
    }
}

SJ_INLINE void offsets_body(size_t width, sj_slice *slice, sj_value *values) {
    if (slice->picked)
        bytes_body(SJ_LAYOUT_OFFSETS, width, slice, values);
    else
        plain_strings_body(width, slice, values);
}

/* Value i is no 128-bit integer. That is a fault unless it is NULL or may have a stand-in. */
static void note_incomparable(sj_slice *slice, size_t i) {
    if (!slice->type->has_stand_ins && (!slice->nullable || sj_bit(slice->valid.bytes, i)))
        slice->fault = SJ_SLICE_INCOMPARABLE;
}

/* Widens integers and floats of up to 64 bits, which need no change of unit, to 128-bit
 * integers. */
static void widen_words(sj_slice *restrict slice, sj_value *restrict values) {
    const sj_type *type = slice->type;
    const size_t n = slice->count;
    uint64_t scratch[SJ_BATCH];
    size_t width = 0;
    const void *words = sj_slice_words(slice, sizeof *scratch, scratch, &width);
    if (type->values.layout == SJ_LAYOUT_FLOAT) {
        for (size_t i = 0; i < n; i++)
            if (SJ_UNLIKELY(!whole_float(sj_load(words, i, 8), &values[i].number)))
                note_incomparable(slice, i);
    } else if (type->values.layout == SJ_LAYOUT_SIGNED) {
        for (size_t i = 0; i < n; i++)
            values[i].number = (int64_t)sj_load(words, i, 8);
    } else {
        for (size_t i = 0; i < n; i++)
            values[i].number = sj_load(words, i, 8);
    }
}

static void read_numbers(sj_slice *slice, sj_value *values) {
    const sj_type *type = slice->type;
    const sj_storage storage = type->values;
    if (storage.width <= 8 && type->factor == 1)
        widen_words(slice, values);
    else if (storage.width == sizeof *values && storage.layout == SJ_LAYOUT_SIGNED &&
             type->factor == 1 && !slice->picked)
        memcpy(values, sj_advance(slice->column->values, slice->first, sizeof *values),
               slice->count * sizeof *values);
    else
        for (size_t i = 0; i < slice->count; i++)
            if (!read_number(type, slice->column->values, position(slice, i), &values[i].number))
                note_incomparable(slice, i);
}

void sj_slice_values(sj_slice *slice, sj_value *values) {
    const sj_storage storage = slice->type->values;
    if (slice->all_null)
        for (size_t i = 0; i < slice->count; i++)
            values[i].bytes = EMPTY;
    else if (storage.layout == SJ_LAYOUT_VIEWS)
        bytes_body(SJ_LAYOUT_VIEWS, 16, slice, values);
    else if (storage.layout == SJ_LAYOUT_FIXED)
        bytes_body(SJ_LAYOUT_FIXED, storage.width, slice, values);
    else if (storage.layout == SJ_LAYOUT_OFFSETS && storage.width == 4)
        offsets_body(4, slice, values);
    else if (storage.layout == SJ_LAYOUT_OFFSETS)
        offsets_body(8, slice, values);
    else if (storage.layout == SJ_LAYOUT_SPANS)
        bytes_body(SJ_LAYOUT_SPANS, sizeof(sj_bytes), slice, values);
    else
        read_numbers(slice, values);
}

sj_ahead sj_slice_ahead(const sj_slice *slice, const sj_value *values) {
    const sj_storage storage = slice->type->values;
    if (slice->all_null || slice->picked || storage.layout == SJ_LAYOUT_BITS || storage.width == 0)
        return (sj_ahead){(const char *)NO_BYTES, 0};
    const sj_bytes *last = &values[slice->count - 1].bytes;
    if (storage.layout == SJ_LAYOUT_OFFSETS)
        return (sj_ahead){(const char *)last->data + last->size, last->size};
    return (sj_ahead){sj_advance(slice->column->values, slice->first + slice->count, storage.width),
                      storage.width};
}
