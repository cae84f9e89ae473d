/* Comparing keys by value, given their row numbers. */
#include "arrow/decode.h"
#include "keys/codec.h"
#include "keys/sixteen.h"

enum { GATHERED = 512 }; /* rows that are fetched at a time */

/* The column and position that hold each row's value, for up to GATHERED rows. */
typedef struct {
    const sj_type *type;
    const sj_column *columns[GATHERED];
    size_t at[GATHERED]; /* from the start of the buffers */
    bool is_null[GATHERED];
} places;

/* Finds each row's chunk. The rows usually share the first one's, so that is tried before any
 * search. */
static void find_places(const sj_source *source, size_t key, const uint32_t *restrict rows,
                        size_t n, places *restrict found) {
    const size_t chunk = sj_source_chunk(source, rows[0]);
    const sj_column *column = sj_source_column(source, chunk, key);
    const uint32_t start = (uint32_t)source->starts[chunk], length = (uint32_t)column->length;
    const size_t offset = column->offset;
    uint32_t elsewhere = 0;
    for (size_t i = 0; i < n; i++) {
        elsewhere |= rows[i] - start >= length;
        found->columns[i] = column;
        found->at[i] = offset + (rows[i] - start);
    }
    if (!elsewhere)
        return;
    for (size_t i = 0; i < n; i++) {
        const size_t own = sj_source_chunk(source, rows[i]);
        found->columns[i] = sj_source_column(source, own, key);
        found->at[i] = found->columns[i]->offset + rows[i] - source->starts[own];
    }
}

static void note_nulls(places *found, size_t n) {
    for (size_t i = 0; i < n; i++) {
        const uint8_t *validity = found->columns[i]->validity;
        found->is_null[i] |= validity && !sj_bit(validity, found->at[i]);
    }
}

SJ_INLINE const void *slot_of(const places *found, size_t i, size_t width) {
    return sj_advance(found->columns[i]->values, found->at[i], width);
}

SJ_INLINE void prefetch_slot(const places *found, size_t i, size_t n, size_t width) {
    if (i + SJ_ROWS_AHEAD < n)
        sj_prefetch(found->columns[i + SJ_ROWS_AHEAD]->values,
                    found->at[i + SJ_ROWS_AHEAD] * width);
}

/* Moves each place from an index to the dictionary entry that it picks. The index under a NULL is
 * arbitrary, so a NULL row is left where it is. */
static void look_through_dictionary(places *found, sj_storage indices, size_t n) {
    for (size_t i = 0; i < n; i++) {
        prefetch_slot(found, i, n, indices.width);
        if (found->is_null[i])
            continue;
        const sj_column *column = found->columns[i], *dictionary = column->dictionary;
        const size_t index =
            indices.layout == SJ_LAYOUT_RUN_ENDS
                ? run_at(indices.width, column->values, dictionary->length, found->at[i])
                : any_word_at(indices, column->values, found->at[i]);
        found->columns[i] = dictionary;
        found->at[i] = index + dictionary->offset;
    }
}

/* Finds the rows' values in one field, through any dictionaries. Nothing is checked here: the rows
 * must have been read as a slice before, without a fault. */
static void locate(const sj_codec *codec, const sj_field *field, sj_side side, const uint32_t *rows,
                   size_t n, places *found) {
    found->type = &field->types[side];
    memset(found->is_null, found->type->values.layout == SJ_LAYOUT_NONE, n);
    find_places(&codec->sources[side], field->column, rows, n, found);
    if (field->null_is_value)
        note_nulls(found, n);
    for (size_t level = 0; level < found->type->levels; level++) {
        look_through_dictionary(found, found->type->indices[level], n);
        if (field->null_is_value)
            note_nulls(found, n);
    }
}

/* Decides the pairs that have a NULL, which differ unless both are NULL, and removes them from
 * `both`. Returns the number of pairs left; from[] gives their original positions. */
static size_t settle_nulls(places both[2], size_t n, uint16_t *from, bool *differ) {
    size_t kept = 0;
    for (size_t i = 0; i < n; i++) {
        differ[i] |= both[0].is_null[i] != both[1].is_null[i];
        for (size_t s = 0; s < 2; s++) {
            both[s].columns[kept] = both[s].columns[i];
            both[s].at[kept] = both[s].at[i];
        }
        from[kept] = (uint16_t)i;
        kept += !(both[0].is_null[i] | both[1].is_null[i]);
    }
    return kept;
}

SJ_INLINE void gather_body(sj_layout layout, size_t width, const places *found, size_t n,
                           sj_bytes *restrict values) {
    for (size_t i = 0; i < n; i++) {
        const sj_column *column = found->columns[i];
        sj_bytes bytes;
        prefetch_slot(found, i, n, width);
        if (layout == SJ_LAYOUT_OFFSETS) { /* the offsets were checked when first read */
            const uint64_t begin = sj_load(column->values, found->at[i], width);
            const uint32_t size =
                (uint32_t)(sj_load(column->values, found->at[i] + 1, width) - begin);
            bytes = size ? (sj_bytes){sj_advance(column->data[0], begin, 1), size, size} : EMPTY;
        } else {
            bytes = bytes_at(layout, width, column, found->at[i]);
        }
        values[i] = bytes;
    }
}

static void gather_bytes(const places *found, size_t n, sj_bytes *values) {
    const sj_storage storage = found->type->values;
    if (storage.layout == SJ_LAYOUT_VIEWS)
        gather_body(SJ_LAYOUT_VIEWS, 16, found, n, values);
    else if (storage.layout == SJ_LAYOUT_FIXED)
        gather_body(SJ_LAYOUT_FIXED, storage.width, found, n, values);
    else if (storage.layout == SJ_LAYOUT_SPANS)
        gather_body(SJ_LAYOUT_SPANS, sizeof(sj_bytes), found, n, values);
    else if (storage.width == 4)
        gather_body(SJ_LAYOUT_OFFSETS, 4, found, n, values);
    else
        gather_body(SJ_LAYOUT_OFFSETS, 8, found, n, values);
}

/* A call to memcmp costs more than comparing a typical key. */
SJ_INLINE bool same_bytes(sj_bytes a, sj_bytes b) {
    if (a.size != b.size || a.size < 8 || a.size > 128)
        return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
    if (a.size < sizeof(sixteen))
        return !((sj_load(a.data, 0, 8) ^ sj_load(b.data, 0, 8)) |
                 (sj_load(a.data + a.size - 8, 0, 8) ^ sj_load(b.data + a.size - 8, 0, 8)));
    const size_t last = a.size - sizeof(sixteen);
    sixteen difference = load_sixteen(a.data + last) ^ load_sixteen(b.data + last);
    for (size_t at = 0; at < last; at += sizeof(sixteen))
        difference |= load_sixteen(a.data + at) ^ load_sixteen(b.data + at);
    return is_zero(difference);
}

static void compare_bytes(const places both[2], size_t n, bool *restrict differ) {
    sj_bytes values[2][GATHERED];
    gather_bytes(&both[0], n, values[0]);
    gather_bytes(&both[1], n, values[1]);
    for (size_t i = 0; i < n; i++) {
        for (size_t s = 0; s < 2 && i + SJ_ROWS_AHEAD < n; s++) {
            const sj_bytes next = values[s][i + SJ_ROWS_AHEAD];
            sj_prefetch(next.data, 0);
            sj_prefetch(next.data, (size_t)next.size - 1);
        }
        differ[i] |= !same_bytes(values[0][i], values[1][i]);
    }
}

SJ_INLINE void compare_slots(size_t width, const places both[2], size_t n, bool *restrict differ) {
    for (size_t i = 0; i < n; i++) {
        prefetch_slot(&both[0], i, n, width);
        prefetch_slot(&both[1], i, n, width);
        differ[i] |= memcmp(slot_of(&both[0], i, width), slot_of(&both[1], i, width), width) != 0;
    }
}

/* The width of the values if equal bits mean equal values and the reverse; otherwise 0. */
static size_t plain_width(const sj_type *a, const sj_type *b) {
    const sj_layout layout = a->values.layout;
    if (layout != b->values.layout || a->values.width != b->values.width || a->factor != b->factor)
        return 0;
    const bool is_integer = layout == SJ_LAYOUT_SIGNED || layout == SJ_LAYOUT_UNSIGNED;
    return is_integer || layout == SJ_LAYOUT_FIXED ? a->values.width : 0;
}

static void compare(const sj_field *field, const places both[2], size_t n, bool *differ) {
    const size_t width = plain_width(both[0].type, both[1].type);
    if (width == 4)
        compare_slots(4, both, n, differ);
    else if (width == 8)
        compare_slots(8, both, n, differ);
    else if (width == 16)
        compare_slots(16, both, n, differ);
    else if (field->form == SJ_FORM_BYTES)
        compare_bytes(both, n, differ);
    else
        for (size_t i = 0; i < n; i++)
            differ[i] |= number_at(both[0].type, both[0].columns[i]->values, both[0].at[i]) !=
                         number_at(both[1].type, both[1].columns[i]->values, both[1].at[i]);
}

static void compare_nullable(const sj_field *field, places both[2], size_t n, bool *differ) {
    uint16_t from[GATHERED];
    bool values_differ[GATHERED] = {false};
    const size_t kept = settle_nulls(both, n, from, differ);
    compare(field, both, kept, values_differ);
    for (size_t i = 0; i < kept; i++)
        differ[from[i]] |= values_differ[i];
}

size_t sj_keys_differ(const sj_codec *codec, const sj_side sides[2], const uint32_t *const rows[2],
                      size_t n, sj_mask *mask) {
    bool differ[SJ_BATCH] = {false};
    places both[2];
    for (const sj_field *field = codec->fields; field < codec->fields + codec->count; field++)
        for (size_t first = 0; first < n; first += GATHERED) {
            const size_t count = sj_min(n - first, GATHERED);
            for (size_t s = 0; s < 2; s++)
                locate(codec, field, sides[s], rows[s] + first, count, &both[s]);
            if (field->null_is_value)
                compare_nullable(field, both, count, differ + first);
            else
                compare(field, both, count, differ + first);
        }
    sj_mask_fill(mask, false);
    for (size_t i = memchr(differ, true, n) ? 0 : n; i < n; i++)
        sj_mask_put(mask, i, differ[i]);
    return sj_mask_count(mask, n);
}
