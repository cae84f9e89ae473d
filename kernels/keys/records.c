#include "keys/records.h"

#include "base/hash.h"
#include "keys/sixteen.h"

enum { UNIT = sizeof(sixteen), MORSEL = 16 * SJ_BATCH };

/* The usual sizes get loops of their own. */
#define BY_SIZE(body, size, ...)                                                                   \
    ((size) == 16   ? body(16, __VA_ARGS__)                                                        \
     : (size) == 32 ? body(32, __VA_ARGS__)                                                        \
     : (size) == 48 ? body(48, __VA_ARGS__)                                                        \
                    : body(size, __VA_ARGS__))

typedef struct {
    size_t longest, total;
} lengths;

typedef struct {
    const sj_codec *codec;
    const sj_field *field;
    sj_side side;
    sj_job *job;
    lengths *seen; /* by thread */
} string_measurement;

static void measure_task(void *argument, unsigned thread) {
    const string_measurement *self = argument;
    const sj_source *source = &self->codec->sources[self->side];
    lengths seen = {0};
    sj_value values[SJ_BATCH];
    sj_slice slice;
    for (size_t morsel = 0; seen.longest < SJ_LARGEST_RECORD &&
                            sj_job_take(self->job, sj_divide_up(source->rows, MORSEL), &morsel);) {
        const size_t end = sj_min(source->rows, (morsel + 1) * MORSEL);
        for (size_t row = morsel * MORSEL; row < end; row += slice.count) {
            sj_slice_open(&slice, &self->field->types[self->side], source, self->field->column,
                          sj_source_range(source, row, end));
            sj_slice_values(&slice, values);
            for (size_t i = 0; i < slice.count; i++) {
                seen.longest = sj_max(seen.longest, values[i].bytes.size);
                seen.total += values[i].bytes.size;
            }
        }
    }
    self->seen[thread] = seen;
}

/* The bytes that a string field needs in a record: the longest string, and a last byte for the
 * length. 0 if most of that would be padding. */
static size_t measure_strings(string_measurement *self) {
    lengths all = {0};
    if (!sj_job_step(self->job, measure_task, self))
        return 0;
    for (unsigned t = 0; t < self->job->threads; t++) {
        all.longest = sj_max(all.longest, self->seen[t].longest);
        all.total += self->seen[t].total;
    }
    const size_t size = sj_round_up(all.longest + 1, UNIT);
    const size_t mean = all.total / sj_max(self->codec->sources[self->side].rows, 1);
    return size <= 2 * (mean + UNIT) ? size : 0;
}

/* Whether every value has exactly 16 bytes, as a binary UUID does, and so needs no length. */
static bool is_one_unit(const sj_field *field) {
    const sj_storage a = field->types[SJ_LEFT].values, b = field->types[SJ_RIGHT].values;
    return a.layout == SJ_LAYOUT_FIXED && b.layout == a.layout && a.width == UNIT &&
           b.width == UNIT;
}

/* 0 if the field cannot go into a record. */
static size_t size_in_record(string_measurement *strings, const sj_field *field) {
    if (field->null_is_value)
        return 0;
    if (field->form == SJ_FORM_WORDS)
        return sizeof(uint64_t);
    strings->field = field;
    return field->form == SJ_FORM_WIDE || is_one_unit(field) ? UNIT : measure_strings(strings);
}

void sj_records_plan(sj_codec *codec, sj_side side, sj_job *job, sj_arena *arena) {
    string_measurement strings = {codec, NULL, side, job,
                                  sj_arena_allocate(arena, job->threads * sizeof(lengths))};
    size_t size = 0;
    for (sj_field *field = codec->fields; field < codec->fields + codec->count; field++) {
        field->record_at = size;
        field->record_size = size_in_record(&strings, field);
        size += field->record_size;
        if (!field->record_size || size > SJ_LARGEST_RECORD)
            return;
    }
    codec->record_size = sj_round_up(size, UNIT);
    codec->recorded = side;
    codec->records = sj_arena_allocate(arena, codec->sources[side].rows * codec->record_size);
}

/* A probe string that is too long for the field is cut short. Its length byte then says `size`,
 * which no build string's does. */
SJ_INLINE void write_strings(size_t size, const sj_value *values, size_t n, size_t stride,
                             char *to) {
    /* The bytes from window + SJ_LARGEST_RECORD - k on have their first k set. */
    uint8_t window[2 * SJ_LARGEST_RECORD] = {0};
    memset(window, 0xFF, SJ_LARGEST_RECORD);
    for (size_t i = 0; i < n; i++, to += stride) {
        const sj_bytes string = values[i].bytes;
        const size_t length = sj_min(string.size, size);
        sj_prefetch(string.data, SJ_BYTES_AHEAD);
        if (i + SJ_ROWS_AHEAD < n) /* in case the strings are scattered */
            sj_prefetch(values[i + SJ_ROWS_AHEAD].bytes.data, 0);
        if (SJ_UNLIKELY(string.room < size))
            memcpy(memset(to, 0, size), string.data, length);
        else
            for (size_t at = 0; at < size; at += UNIT)
                store_sixteen(to + at, load_sixteen(string.data + at) &
                                           load_sixteen(window + SJ_LARGEST_RECORD - length + at));
        to[size - 1] = (char)length;
    }
}

void sj_records_write(const sj_codec *codec, const sj_field *field, sj_slice *slice,
                      sj_value *values, uint64_t *words, char *to) {
    const size_t n = slice->count, stride = codec->record_size, size = field->record_size;
    /* The last field zeroes the padding after it. */
    if (field == codec->fields + codec->count - 1 && field->record_at + size < stride)
        for (size_t i = 0; i < n; i++)
            sj_store(to + (i + 1) * stride - sizeof *words, 0, sizeof *words, 0);
    to += field->record_at;
    if (field->form == SJ_FORM_WORDS) {
        size_t width = 0;
        const void *numbers = sj_slice_words(slice, sizeof *words, words, &width);
        for (size_t i = 0; i < n; i++)
            sj_store(to + i * stride, 0, 8, sj_load(numbers, i, 8));
        return;
    }
    sj_slice_values(slice, values);
    if (field->form == SJ_FORM_WIDE)
        for (size_t i = 0; i < n; i++)
            memcpy(to + i * stride, &values[i].number, sizeof values->number);
    else if (is_one_unit(field))
        for (size_t i = 0; i < n; i++) /* a NULL has no bytes */
            store_sixteen(to + i * stride,
                          values[i].bytes.size ? load_sixteen(values[i].bytes.data) : (sixteen){0});
    else
        BY_SIZE(write_strings, size, values, n, stride, to);
}

/* One wide multiplication for each 16 bytes, which is half of what XXH3 would take. Both factors
 * are added to the product, because a factor of zero would otherwise hide the other one. The words
 * are mixed again on their way to becoming codes. */
SJ_INLINE void hash_body(size_t size, const char *records, size_t n, uint64_t *words) {
    uint64_t masks[SJ_LARGEST_RECORD / 8];
    for (size_t w = 0; w < SJ_COUNT(masks); w++)
        masks[w] = sj_mix64(SJ_GOLDEN + w);
    for (size_t i = 0; i < n; i++, records += size) {
        uint64_t sum = 0;
        for (size_t w = 0; w < size / 8; w += 2) {
            const uint64_t a = sj_load(records, w, 8) ^ masks[w];
            const uint64_t b = sj_load(records, w + 1, 8) ^ masks[w + 1];
            const sj_uint128 product = (sj_uint128)a * b;
            sum += ((uint64_t)product ^ (uint64_t)(product >> 64)) + a + b;
        }
        words[i] = sum;
    }
}

void sj_records_hash(const sj_codec *codec, const char *records, size_t n, uint64_t *words) {
    BY_SIZE(hash_body, codec->record_size, records, n, words);
}

SJ_INLINE void differ_body(size_t size, const char *kept, sj_records own, const uint32_t *own_rows,
                           const uint32_t *kept_rows, size_t n, sj_mask *differ) {
    for (size_t i = 0; i < n; i++) {
        if (i + SJ_ROWS_AHEAD < n) {
            sj_prefetch(kept, kept_rows[i + SJ_ROWS_AHEAD] * size);
            if (size > 2 * UNIT)
                sj_prefetch(kept, kept_rows[i + SJ_ROWS_AHEAD] * size + size - 1);
        }
        const char *a = own.bytes + (own_rows[i] - own.first_row) * size;
        const char *b = kept + kept_rows[i] * size;
        sixteen difference = {0};
        for (size_t at = 0; at < size; at += UNIT)
            difference |= load_sixteen(a + at) ^ load_sixteen(b + at);
        if (SJ_UNLIKELY(!is_zero(difference)))
            sj_mask_put(differ, i, true);
    }
}

size_t sj_verify(const sj_codec *codec, const sj_side sides[2], const sj_records *records,
                 const uint32_t *const rows[2], size_t n, sj_mask *differ) {
    if (!codec->records || !records)
        return sj_keys_differ(codec, sides, rows, n, differ);
    sj_mask_fill(differ, false);
    BY_SIZE(differ_body, codec->record_size, codec->records, *records, rows[0], rows[1], n, differ);
    return sj_mask_count(differ, n);
}
