#include "keys/measure.h"

enum { MORSEL = 16 * SJ_BATCH };

typedef struct {
    const sj_codec *codec;
    sj_job *job;
    sj_side side;
    unsigned useful_bits; /* fields that take more in all are not worth narrowing */
    atomic_bool useless;  /* a thread has found that they do */
    sj_extent *extents;   /* [thread * codec->count + key] */
} measurement;

static void widen(sj_extent *seen, sj_int128 low, sj_int128 high) {
    seen->low = seen->any && seen->low < low ? seen->low : low;
    seen->high = seen->any && seen->high > high ? seen->high : high;
    seen->any = true;
}

static void measure_words(const sj_codec *codec, const sj_field *field, const sj_slice *slice,
                          sj_extent *seen) {
    uint64_t scratch[SJ_BATCH + SJ_SLACK];
    size_t width = 0, n = slice->count;
    const void *words = sj_slice_words(slice, sj_field_native_width(field), scratch, &width);
    if (slice->nullable) {
        n = codec->simd->compress(width, words, &slice->valid, n, scratch);
        words = scratch;
    }
    /* Flipping the sign bit makes signed order unsigned. */
    const uint64_t bias = field->is_signed ? UINT64_C(1) << (8 * width - 1) : 0;
    uint64_t bounds[2] = {UINT64_MAX, 0};
    codec->simd->range(width, words, n, bias, bounds);
    if (n)
        widen(seen, (sj_int128)bounds[0] - bias, (sj_int128)bounds[1] - bias);
}

static void measure_values(const sj_field *field, sj_slice *slice, sj_extent *seen) {
    sj_value values[SJ_BATCH];
    sj_slice_values(slice, values);
    size_t n = slice->nullable ? 0 : slice->count;
    if (slice->nullable)
        for (size_t i = 0; i < slice->count; i++) {
            values[n] = values[i];
            n += sj_bit(slice->valid.bytes, i);
        }
    if (field->form == SJ_FORM_BYTES)
        sj_text_measure(&seen->text, values, n);
    else
        for (size_t i = 0; i < n; i++)
            widen(seen, values[i].number, values[i].number);
}

/* The largest word of a field that is narrowed to this extent, or 0 if a word is too small. */
static uint64_t limit_for(const sj_field *field, const sj_extent *seen, bool *digits) {
    if (field->form == SJ_FORM_BYTES)
        return sj_text_limit(&seen->text, digits);
    const sj_uint128 span = (sj_uint128)seen->high - (sj_uint128)seen->low;
    return span < UINT64_MAX - 1 ? (uint64_t)span + 1 : 0;
}

static unsigned bits_for(const sj_field *field, const sj_extent *seen) {
    bool digits = false;
    const uint64_t limit = limit_for(field, seen, &digits);
    return (unsigned)sj_min(limit ? sj_bit_width(limit + field->null_is_value) : SJ_TOO_MANY_BITS,
                            field->bits);
}

unsigned sj_total_bits(const sj_codec *codec, const sj_extent *extents) {
    unsigned bits = 0;
    for (size_t key = 0; key < codec->count; key++)
        bits += extents ? bits_for(&codec->fields[key], &extents[key]) : codec->fields[key].bits;
    return bits;
}

static void measure_rows(measurement *self, size_t begin, size_t end, sj_extent *extents) {
    const sj_codec *codec = self->codec;
    const sj_source *source = &codec->sources[self->side];
    sj_slice slice;
    while (begin < end && !atomic_load_explicit(&self->useless, memory_order_relaxed)) {
        const sj_chunk_range range = sj_source_range(source, begin, end);
        for (size_t key = 0; key < codec->count; key++) {
            const sj_field *field = &codec->fields[key];
            sj_slice_open(&slice, &field->types[self->side], source, field->column, range);
            if (field->form == SJ_FORM_WORDS)
                measure_words(codec, field, &slice, &extents[key]);
            else
                measure_values(field, &slice, &extents[key]);
            if (!sj_codec_accept(codec, &slice, self->side, key))
                return;
        }
        if (sj_total_bits(codec, extents) > self->useful_bits)
            atomic_store_explicit(&self->useless, true, memory_order_relaxed);
        begin += range.count;
    }
}

static void measure_task(void *argument, unsigned thread) {
    measurement *self = argument;
    const size_t rows = self->codec->sources[self->side].rows, count = self->codec->count;
    sj_extent mine[SJ_MAX_KEYS];
    memcpy(mine, &self->extents[thread * count], count * sizeof *mine);
    for (size_t morsel = 0; !atomic_load(&self->useless) &&
                            sj_job_take(self->job, sj_divide_up(rows, MORSEL), &morsel);)
        measure_rows(self, morsel * MORSEL, sj_min(rows, (morsel + 1) * MORSEL), mine);
    memcpy(&self->extents[thread * count], mine, count * sizeof *mine);
}

void sj_extent_merge(sj_extent *extent, const sj_extent *other) {
    if (other->any)
        widen(extent, other->low, other->high);
    sj_text_merge(&extent->text, &other->text);
}

const sj_extent *sj_measure(const sj_codec *codec, unsigned useful_bits, sj_job *job,
                            sj_arena *arena) {
    measurement self = {.codec = codec, .job = job, .useful_bits = useful_bits};
    self.extents = sj_arena_zeroed(arena, job->threads * codec->count * sizeof(sj_extent));
    for (self.side = SJ_LEFT; self.side <= SJ_RIGHT; self.side++)
        if (codec->goal.measure[self.side] && !sj_job_step(job, measure_task, &self))
            return NULL;
    for (size_t i = codec->count; i < job->threads * codec->count; i++)
        sj_extent_merge(&self.extents[i % codec->count], &self.extents[i]);
    return self.useless || sj_total_bits(codec, self.extents) > useful_bits ? NULL : self.extents;
}

void sj_field_narrow(sj_field *field, const sj_extent *extent) {
    const unsigned bits = bits_for(field, extent);
    if (bits == field->bits)
        return;
    field->measured = true;
    field->bits = bits;
    field->packing.limit = limit_for(field, extent, &field->digits);
    field->packing.base = (uint64_t)extent->low;
    field->wide_base = extent->low;
    field->prefix = extent->text.prefix;
}
