#include "keys/encode.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/hash.h"
#include "keys/text.h"

static const sj_packing NO_PACKING = {.wrap = UINT64_MAX, .limit = UINT64_MAX};

/* An array of keys that still have `packing` to be applied. */
typedef struct {
    const void *keys;
    size_t width;
    sj_packing packing;
} raw_words;

static void hash_values(const sj_field *field, const sj_value *values, size_t n, uint64_t *words) {
    if (field->form == SJ_FORM_BYTES)
        for (size_t i = 0; i < n; i++) {
            sj_prefetch(values[i].bytes.data, SJ_BYTES_AHEAD);
            words[i] = XXH3_64bits(values[i].bytes.data, values[i].bytes.size);
        }
    else
        for (size_t i = 0; i < n; i++)
            words[i] = sj_mix64((uint64_t)(values[i].number >> 64)) + (uint64_t)values[i].number;
}

static void rebase_wide(const sj_field *field, const sj_value *values, size_t n, uint64_t *words) {
    for (size_t i = 0; i < n; i++) {
        const sj_uint128 distance = (sj_uint128)values[i].number - (sj_uint128)field->wide_base;
        words[i] = distance < field->packing.limit ? (uint64_t)distance : field->packing.limit;
    }
}

void sj_encode_values(const sj_codec *codec, const sj_field *field, const sj_value *values,
                      size_t n, uint64_t *words) {
    if (codec->hashed)
        hash_values(field, values, n, words);
    else if (field->form == SJ_FORM_WIDE)
        rebase_wide(field, values, n, words);
    else
        sj_text_pack(field->prefix, field->digits, field->packing.limit, values, n, words);
}

/* The open slice's values as words. If the codec hashes, unequal values may give equal words. */
static raw_words read_field(sj_encoder *self, const sj_codec *codec, const sj_field *field,
                            const uint64_t *dictionary_words) {
    sj_slice *slice = &self->slice;
    raw_words raw = {self->field_words, 8, field->packing};
    if (field->form == SJ_FORM_WORDS) {
        raw.keys =
            sj_slice_words(slice, sj_field_native_width(field), self->field_words, &raw.width);
        return raw;
    }
    if (dictionary_words && !slice->all_null) {
        for (size_t i = 0, n = slice->count, offset = slice->column->offset; i < n; i++)
            self->field_words[i] = dictionary_words[slice->picks[i] - offset];
    } else if (codec->hashed || field->form != SJ_FORM_BYTES ||
               !sj_text_pack_views(field->prefix, field->digits, field->packing.limit, slice,
                                   codec->simd, self->field_words)) {
        sj_slice_values(slice, self->values);
        sj_encode_values(codec, field, self->values, slice->count, self->field_words);
    }
    raw.packing = NO_PACKING;
    raw.packing.shift = field->packing.shift;
    return raw;
}

/* Adds a field to self->words. A packed field goes into its own bits. If the codec hashes, the
 * earlier fields are mixed first and this one is added to them. */
static void add_field(sj_encoder *self, const sj_codec *codec, const sj_field *field,
                      raw_words raw) {
    const sj_slice *slice = &self->slice;
    const size_t n = slice->count;
    const bool first = field == codec->fields;
    const bool has_null_values = field->null_is_value && slice->nullable;
    /* Such a field is prepared in a spare array, and added afterwards. */
    const bool apart = !first && (codec->hashed || has_null_values);

    uint64_t *words = apart ? self->codes.wide : self->words;
    if (first || apart)
        memset(words, 0, n * sizeof *words);
    codec->simd->pack(raw.width, raw.keys, n, &raw.packing, words);
    if (has_null_values) {
        const uint64_t null_word =
            codec->hashed ? sj_mix64(SJ_GOLDEN) : (field->packing.limit + 1) << raw.packing.shift;
        for (size_t i = 0; i < n; i++)
            words[i] = sj_bit(slice->valid.bytes, i) ? words[i] : null_word;
    }
    if (apart && codec->hashed)
        codec->simd->hash(8, self->words, n, self->words);
    if (apart)
        for (size_t i = 0; i < n; i++)
            self->words[i] += words[i];
}

/* Whether the key is a single field that make_codes can take as it is, without add_field. */
static bool needs_no_packing(const sj_codec *codec, raw_words raw) {
    const sj_field *field = codec->fields;
    return codec->count == 1 && !field->null_is_value &&
           raw.packing.wrap == sj_low_mask(8 * (unsigned)raw.width) &&
           (codec->width == 4 || raw.packing.limit == UINT64_MAX);
}

/* The last step: narrows the words to 32 bits if the codes have no more, and mixes them. */
static void make_codes(sj_encoder *self, const sj_codec *codec, raw_words raw, size_t n) {
    const sj_primitives *simd = codec->simd;
    if (codec->width == 4 && (raw.width == 8 || codec->fields->measured || codec->dense_bits)) {
        simd->rebase(raw.width, raw.keys, n, raw.packing.base,
                     (uint32_t)sj_min(raw.packing.limit, UINT32_MAX),
                     codec->dense_bits ? 32 - codec->dense_bits : 0, self->codes.narrow);
        raw.keys = &self->codes;
    }
    if (!codec->dense_bits)
        simd->hash(codec->width, raw.keys, n, &self->codes);
    if (SJ_UNLIKELY(codec->goal.hash_mask != UINT64_MAX) && codec->hashed)
        for (size_t i = 0; i < n; i++)
            self->codes.wide[i] &= codec->goal.hash_mask;
}

sj_batch sj_encode(sj_encoder *encoder, const sj_codec *codec, sj_side side, size_t *row,
                   size_t end, bool want_null_rows) {
    const sj_primitives *simd = codec->simd;
    const sj_source *source = &codec->sources[side];
    const sj_chunk_range range = sj_source_range(source, *row, end);
    const uint32_t first_row = (uint32_t)*row;
    const size_t n = range.count;
    *row += n;

    sj_batch batch = sj_batch_of(&encoder->codes, encoder->rows, 0);
    encoder->null_count = 0;
    /* The recorded side's records are kept. The other side's last for one batch. */
    char *records = codec->records ? encoder->record_bytes : NULL;
    if (records && side == codec->recorded)
        records = codec->records + first_row * codec->record_size;
    encoder->records = (sj_records){records, first_row};
    raw_words raw = {encoder->words, 8, NO_PACKING};
    sj_mask valid;
    bool nullable = false;
    sj_mask_fill(&valid, true);
    for (size_t key = 0; key < codec->count; key++) {
        const sj_field *field = &codec->fields[key];
        sj_slice_open(&encoder->slice, &field->types[side], source, field->column, range);
        const uint64_t *const *by_chunk = field->dictionary_words[side];
        if (records)
            sj_records_write(codec, field, &encoder->slice, encoder->values, encoder->field_words,
                             records);
        else
            raw = read_field(encoder, codec, field, by_chunk ? by_chunk[range.chunk] : NULL);
        if (!sj_codec_accept(codec, &encoder->slice, side, key))
            return batch;
        if (key == 0 && (records || !codec->hashed))
            batch.ahead = sj_slice_ahead(&encoder->slice, encoder->values);
        if (encoder->slice.nullable && !field->null_is_value) {
            sj_mask_and(&valid, &encoder->slice.valid);
            nullable = true;
        }
        if (!records && !needs_no_packing(codec, raw)) {
            add_field(encoder, codec, field, raw);
            raw = (raw_words){encoder->words, 8, NO_PACKING};
        }
    }
    if (records)
        sj_records_hash(codec, records, n, encoder->words);

    batch.count = nullable ? sj_mask_count(&valid, n) : n;
    encoder->null_count = n - batch.count;
    if (encoder->null_count) {
        simd->select(&valid, first_row, n, encoder->rows);
        simd->compress(raw.width, raw.keys, &valid, n, encoder->words);
        raw.keys = encoder->words;
        /* Fewer rows must now prefetch the whole of the next batch. */
        batch.ahead.step = batch.ahead.step * n / sj_max(batch.count, 1);
        sj_mask_invert(&valid);
        if (want_null_rows)
            simd->select(&valid, first_row, n, encoder->null_rows);
    } else {
        simd->iota(first_row, n, encoder->rows);
    }
    make_codes(encoder, codec, raw, batch.count);
    return batch;
}

void sj_encode_prefetch(const sj_codec *codec, sj_side side, size_t row, size_t count) {
    const sj_source *source = &codec->sources[side];
    const sj_chunk_range range = sj_source_range(source, row, sj_min(row + count, source->rows));
    for (size_t key = 0; key < codec->count; key++) {
        const sj_type *type = &codec->fields[key].types[side];
        const sj_column *column = sj_source_column(source, range.chunk, codec->fields[key].column);
        const size_t first = column->offset + range.first;
        const size_t width = column->dictionary ? type->indices->width : type->values.width;
        sj_prefetch(column->values, first * width);
        sj_prefetch(column->values, (first + range.count) * width - 1);
        sj_prefetch(column->validity ? column->validity : column->values, first / 8);
    }
}
