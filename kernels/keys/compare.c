/* Comparing keys by value, given their row numbers. */
#include "keys/decode.h"
#include "keys/keys.h"

/* Rows are fetched GATHERED at a time. Each loop over them prefetches for itself, LEAD rows ahead.
 */
enum { GATHERED = 512, LEAD = 24 };

SJ_INLINE bool null_at(const sj_column *column, size_t at) {
    return column->validity && !sj_bit(column->validity, at);
}

/* Where some rows' values are. */
typedef struct {
    const sj_column *columns[GATHERED];
    size_t at[GATHERED];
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
    if (i + LEAD < n)
        sj_prefetch(found->columns[i + LEAD]->values, found->at[i + LEAD] * width);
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

/* The rows must have been through a slice, and found well-formed. */
static void gather_values(const sj_type *type, const sj_source *source, size_t key,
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

/* A call to memcmp costs more than comparing a typical key. */
SJ_INLINE bool same_bytes(sj_bytes a, sj_bytes b) {
    if (a.size != b.size || a.size < 8 || a.size > 64)
        return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
    const size_t last = a.size - 8;
    uint64_t difference = sj_load(a.data + last, 0, 8) ^ sj_load(b.data + last, 0, 8);
    for (size_t at = 0; at < last; at += 8) {
        difference |= sj_load(a.data + at, 0, 8) ^ sj_load(b.data + at, 0, 8);
        __asm__("" : "+r"(difference)); /* too short a loop to vectorise */
    }
    return difference == 0;
}

typedef struct {
    sj_value values[GATHERED];
    bool is_null[GATHERED];
} gathered;

SJ_INLINE void compare(bool bytes, const gathered *a, const gathered *b, size_t n, size_t first,
                       sj_mask *differ) {
    for (size_t i = 0; i < n; i++) {
        for (size_t end = 0; bytes && end < 2 && i + LEAD < n; end++) {
            const sj_bytes x = a->values[i + LEAD].bytes, y = b->values[i + LEAD].bytes;
            sj_prefetch(x.data, end * (x.size - 1));
            sj_prefetch(y.data, end * (y.size - 1));
        }
        const bool same = SJ_UNLIKELY(a->is_null[i] | b->is_null[i])
                              ? a->is_null[i] == b->is_null[i]
                          : bytes ? same_bytes(a->values[i].bytes, b->values[i].bytes)
                                  : a->values[i].number == b->values[i].number;
        if (SJ_UNLIKELY(!same))
            sj_mask_put(differ, first + i, true);
    }
}

size_t sj_keys_differ(const sj_keys *keys, const sj_side sides[2], const uint32_t *const rows[2],
                      size_t n, sj_mask *differ) {
    gathered both[2];
    sj_mask_fill(differ, false);
    for (size_t key = 0; key < keys->count; key++) {
        const sj_field *field = &keys->fields[key];
        for (size_t first = 0; first < n; first += GATHERED) {
            const size_t count = sj_min(n - first, GATHERED);
            for (size_t s = 0; s < 2; s++)
                gather_values(&field->types[sides[s]], &keys->sources[sides[s]], field->column,
                              rows[s] + first, count, both[s].values, both[s].is_null);
            if (field->form == SJ_FORM_BYTES)
                compare(true, &both[0], &both[1], count, first, differ);
            else
                compare(false, &both[0], &both[1], count, first, differ);
        }
    }
    return sj_mask_count(differ, n);
}
