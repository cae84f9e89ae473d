#include "keys/read.h"

enum { INLINE_VIEW_BYTES = 12 };

static const uint8_t NO_BYTES[1];
#define EMPTY ((sj_bytes){NO_BYTES, 0, 0})

static double from_float16(uint64_t bits) {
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

static void read_words(sj_storage storage, const void *values, size_t first, const uint64_t *picks,
                       size_t n, uint64_t *out) {
    if (storage.layout == SJ_LAYOUT_SIGNED)
        words_by_width(SJ_LAYOUT_SIGNED, storage.width, values, first, picks, n, out);
    else if (storage.layout == SJ_LAYOUT_UNSIGNED)
        words_by_width(SJ_LAYOUT_UNSIGNED, storage.width, values, first, picks, n, out);
    else if (storage.layout == SJ_LAYOUT_FLOAT)
        words_by_width(SJ_LAYOUT_FLOAT, storage.width, values, first, picks, n, out);
    else
        words_body(SJ_LAYOUT_BITS, 1, values, first, picks, n, out);
}

SJ_INLINE uint64_t any_word_at(sj_storage storage, const void *values, size_t at) {
    if (storage.width == 8 && storage.layout != SJ_LAYOUT_FLOAT)
        return sj_load(values, at, 8);
    if (storage.width == 4 && storage.layout == SJ_LAYOUT_SIGNED)
        return word_at(SJ_LAYOUT_SIGNED, 4, values, at);
    uint64_t word = 0;
    read_words(storage, values, at, NULL, 1, &word);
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

/* Turns indices into positions in the dictionary, whose own NULLs are NULLs too. */
static void open_dictionary(sj_slice *slice) {
    const sj_column *dictionary = slice->column->dictionary;
    read_words(slice->type->indices, slice->column->values, slice->first, NULL, slice->count,
               slice->picks);
    if (!slice->nullable)
        sj_mask_fill(&slice->valid, true);
    for (size_t i = 0; i < slice->count; i++) {
        if (SJ_UNLIKELY(slice->picks[i] >= dictionary->length)) {
            slice->malformed |= sj_bit(slice->valid.bytes, i);
            slice->picks[i] = 0;
        }
        slice->picks[i] += dictionary->offset;
    }
    slice->column = dictionary;
    slice->picked = true;
    slice->blank |= dictionary->length == 0;
    if (!dictionary->validity || slice->blank)
        return;
    slice->nullable = true;
    for (size_t i = 0; i < slice->count; i++)
        if (!sj_bit(dictionary->validity, slice->picks[i]))
            sj_mask_put(&slice->valid, i, false);
}

void sj_slice_open(sj_slice *slice, const sj_type *type, const sj_source *source, size_t key,
                   sj_stretch stretch) {
    const sj_column *column = sj_source_column(source, stretch.chunk, key);
    slice->type = type;
    slice->column = column;
    slice->first = column->offset + stretch.first;
    slice->count = stretch.count;
    slice->nullable = column->validity != NULL;
    slice->blank = type->values.layout == SJ_LAYOUT_NONE;
    slice->picked = slice->malformed = false;
    if (slice->nullable)
        sj_mask_load(&slice->valid, column->validity, slice->first, slice->count);
    if (column->dictionary)
        open_dictionary(slice);
    if (slice->blank) {
        slice->nullable = true;
        sj_mask_fill(&slice->valid, false);
    }
}

const void *sj_slice_words(const sj_slice *slice, size_t native_width, uint64_t *scratch,
                           size_t *width) {
    const sj_storage storage = slice->type->values;
    *width = 8;
    if (slice->blank)
        return memset(scratch, 0, slice->count * sizeof *scratch);
    if (!slice->picked && storage.layout != SJ_LAYOUT_FLOAT &&
        (storage.width == 8 || storage.width == native_width)) {
        *width = storage.width;
        return sj_advance(slice->column->values, slice->first, storage.width);
    }
    read_words(storage, slice->column->values, slice->first, slice->picked ? slice->picks : NULL,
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
    slice->malformed |= malformed;
}

/* The common case of bytes_body, with the checks summed up instead of branched on. */
SJ_INLINE void plain_strings_body(size_t width, sj_slice *restrict slice,
                                  sj_value *restrict values) {
    const sj_column *column = slice->column;
    const void *offsets = sj_advance(column->values, slice->first, width);
    const uint8_t *data = column->data[0];
    const size_t n = slice->count;
    const uint64_t size = sj_load(column->values, column->offset + column->length, width);
    const uint64_t first = sj_load(offsets, 0, width), last = sj_load(offsets, n, width);
    bool odd = !data || last > size || first > last || size - first > UINT32_MAX;
    for (size_t i = 0; i < n; i++)
        odd |= sj_load(offsets, i, width) > sj_load(offsets, i + 1, width);
    if (odd) {
        bytes_body(SJ_LAYOUT_OFFSETS, width, slice, values);
        return;
    }
    for (size_t i = 0; i < n; i++) {
        const uint64_t begin = sj_load(offsets, i, width), end = sj_load(offsets, i + 1, width);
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

void sj_slice_values(sj_slice *slice, sj_value *values) {
    const sj_storage storage = slice->type->values;
    if (slice->blank)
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
    else if (storage.width == sizeof *values && slice->type->factor == 1 && !slice->picked)
        memcpy(values, sj_advance(slice->column->values, slice->first, sizeof *values),
               slice->count * sizeof *values);
    else
        for (size_t i = 0; i < slice->count; i++)
            values[i].number = number_at(slice->type, slice->column->values, position(slice, i));
}

sj_ahead sj_slice_ahead(const sj_slice *slice, const sj_value *values) {
    const sj_storage storage = slice->type->values;
    if (slice->blank || slice->picked || storage.layout == SJ_LAYOUT_BITS || storage.width == 0)
        return (sj_ahead){(const char *)NO_BYTES, 0};
    const sj_bytes *last = &values[slice->count - 1].bytes;
    if (storage.layout == SJ_LAYOUT_OFFSETS)
        return (sj_ahead){(const char *)last->data + last->size, last->size};
    return (sj_ahead){sj_advance(slice->column->values, slice->first + slice->count, storage.width),
                      storage.width};
}

SJ_INLINE bool null_at(const sj_column *column, size_t at) {
    return column->validity && !sj_bit(column->validity, at);
}

/* Where some rows' values are. */
typedef struct {
    const sj_column *columns[SJ_GATHER];
    size_t at[SJ_GATHER];
} places;

/* Neighbouring rows often share a chunk, so the last one is tried first. */
static void find_places(const sj_source *source, size_t key, const uint32_t *rows, size_t n,
                        places *restrict found, bool *restrict is_null) {
    const sj_column *column = NULL;
    sj_column copy = {0};
    size_t start = 0;
    for (size_t i = 0; i < n; i++) {
        if (SJ_UNLIKELY(rows[i] - start >= copy.length)) {
            const size_t chunk = sj_source_chunk(source, rows[i]);
            column = sj_source_column(source, chunk, key);
            copy = *column;
            start = source->starts[chunk];
        }
        const size_t at = copy.offset + rows[i] - start;
        found->columns[i] = column;
        found->at[i] = at;
        is_null[i] = null_at(&copy, at);
    }
}

SJ_INLINE void prefetch_place(const places *found, size_t i, size_t n, size_t width) {
    if (i + SJ_GATHER_LEAD < n)
        sj_prefetch(found->columns[i + SJ_GATHER_LEAD]->values,
                    found->at[i + SJ_GATHER_LEAD] * width);
}

static void look_through_dictionary(sj_storage indices, size_t n, places *found, bool *is_null) {
    for (size_t i = 0; i < n; i++) {
        prefetch_place(found, i, n, indices.width);
        if (is_null[i])
            continue;
        const sj_column *dictionary = found->columns[i]->dictionary;
        found->at[i] =
            any_word_at(indices, found->columns[i]->values, found->at[i]) + dictionary->offset;
        found->columns[i] = dictionary;
        is_null[i] = null_at(dictionary, found->at[i]);
    }
}

/* These rows have passed the checks already, and nothing reads past their ends. */
SJ_INLINE void gather_bytes(sj_layout layout, size_t width, const places *found, size_t n,
                            const bool *is_null, sj_value *restrict values) {
    for (size_t i = 0; i < n; i++) {
        prefetch_place(found, i, n, width);
        values[i].bytes = EMPTY;
        if (is_null[i])
            continue;
        const sj_column *column = found->columns[i];
        sj_bytes bytes;
        if (layout == SJ_LAYOUT_OFFSETS) {
            const uint64_t begin = sj_load(column->values, found->at[i], width);
            const uint32_t size =
                (uint32_t)(sj_load(column->values, found->at[i] + 1, width) - begin);
            bytes = size ? (sj_bytes){sj_advance(column->data[0], begin, 1), size, size} : EMPTY;
        } else {
            bytes = bytes_at(layout, width, column, found->at[i]);
        }
        values[i].bytes = bytes;
    }
}

void sj_gather_values(const sj_type *type, const sj_source *source, size_t key,
                      const uint32_t *rows, size_t n, sj_value *values, bool *is_null) {
    const sj_storage storage = type->values;
    const bool encoded = type->indices.layout != SJ_LAYOUT_NONE;
    if (storage.layout == SJ_LAYOUT_NONE) {
        memset(is_null, true, n);
        memset(values, 0, n * sizeof *values);
        return;
    }
    places found;
    find_places(source, key, rows, n, &found, is_null);
    if (encoded)
        look_through_dictionary(type->indices, n, &found, is_null);

    if (storage.layout == SJ_LAYOUT_VIEWS)
        gather_bytes(SJ_LAYOUT_VIEWS, 16, &found, n, is_null, values);
    else if (storage.layout == SJ_LAYOUT_FIXED)
        gather_bytes(SJ_LAYOUT_FIXED, storage.width, &found, n, is_null, values);
    else if (storage.layout == SJ_LAYOUT_OFFSETS && storage.width == 4)
        gather_bytes(SJ_LAYOUT_OFFSETS, 4, &found, n, is_null, values);
    else if (storage.layout == SJ_LAYOUT_OFFSETS)
        gather_bytes(SJ_LAYOUT_OFFSETS, 8, &found, n, is_null, values);
    else
        for (size_t i = 0; i < n; i++) {
            prefetch_place(&found, i, n, storage.width);
            values[i].number =
                is_null[i] ? 0 : number_at(type, found.columns[i]->values, found.at[i]);
        }
}
