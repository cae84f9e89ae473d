/* Planning a codec: from the types of both sides, and then from a summary of their values. */
#include "keys/codec.h"

#include "keys/encode.h"
#include "keys/measure.h"

/* The bits that this type's values need in a word, which is signed if either side's type is. */
static unsigned bits_in_domain(sj_storage storage, bool signed_domain) {
    if (storage.layout == SJ_LAYOUT_FLOAT)
        return 64;
    if (storage.layout == SJ_LAYOUT_BITS || storage.layout == SJ_LAYOUT_BOOL8 ||
        storage.layout == SJ_LAYOUT_NONE)
        return 1;
    return 8 * (unsigned)storage.width + (signed_domain && storage.layout == SJ_LAYOUT_UNSIGNED);
}

static void choose_form(sj_field *field) {
    const sj_storage a = field->types[SJ_LEFT].values, b = field->types[SJ_RIGHT].values;
    field->bits = SJ_TOO_MANY_BITS;
    if (sj_holds_bytes(a) || sj_holds_bytes(b)) {
        field->form = SJ_FORM_BYTES;
        return;
    }
    field->is_signed = a.layout == SJ_LAYOUT_SIGNED || b.layout == SJ_LAYOUT_SIGNED;
    const unsigned bits =
        (unsigned)sj_max(bits_in_domain(a, field->is_signed), bits_in_domain(b, field->is_signed));
    const bool floats_as_integers = field->types[SJ_LEFT].meaning == SJ_MEANS_NUMBER &&
                                    (a.layout == SJ_LAYOUT_FLOAT || b.layout == SJ_LAYOUT_FLOAT);
    if (bits > 64 || floats_as_integers ||
        field->types[SJ_LEFT].factor != field->types[SJ_RIGHT].factor) {
        field->form = SJ_FORM_WIDE;
        return;
    }
    field->form = SJ_FORM_WORDS;
    field->domain_bits = bits;
    field->bits = bits + field->null_is_value;
    field->packing = (sj_packing){.wrap = sj_low_mask(bits), .limit = sj_low_mask(bits)};
}

/* Pairs the two sides' columns into fields, each with the bits that its types need. */
static bool init_fields(sj_codec *codec, const size_t *columns, sj_arena *arena) {
    const sj_input *const *inputs = codec->goal.inputs;
    codec->fields = sj_arena_zeroed(arena, codec->count * sizeof *codec->fields);
    if (!codec->fields || !sj_source_init(&codec->sources[SJ_LEFT], inputs[SJ_LEFT], arena) ||
        !sj_source_init(&codec->sources[SJ_RIGHT], inputs[SJ_RIGHT], arena))
        return false;

    for (size_t key = 0; key < codec->count; key++) {
        sj_field *field = &codec->fields[key];
        field->column = columns ? columns[key] : key;
        field->null_is_value = codec->goal.nulls_equal;
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
            sj_type_of(&inputs[side]->columns[field->column], &field->types[side]);
            field->null_is_value &= codec->goal.expects_nulls ||
                                    sj_source_may_hold_nulls(&codec->sources[side], field->column);
        }
        if (!sj_types_reconcile(field->types))
            return sj_fail(
                codec->outcome, SJ_BAD_TYPE,
                "key %zu is %s on the left and %s on the right, which cannot be compared "
                "exactly; cast one of them",
                key + 1, field->types[SJ_LEFT].name, field->types[SJ_RIGHT].name);
        choose_form(field);
    }
    return true;
}

/* Measuring pays only if it reaches the next better kind of code: exact instead of hashed, 32 bits
 * instead of 64, or dense instead of mixed. */
static void narrow_fields(sj_codec *codec, sj_job *job, sj_arena *arena) {
    const unsigned bits = sj_total_bits(codec, NULL);
    const unsigned useful_bits = bits > 64 ? 64 : bits > 32 ? 32 : codec->goal.dense_bits;
    const sj_extent *extents =
        bits > codec->goal.measure_above ? sj_measure(codec, useful_bits, job, arena) : NULL;
    if (extents)
        for (size_t key = 0; key < codec->count; key++)
            sj_field_narrow(&codec->fields[key], &extents[key]);
}

/* Settles the kind of code, and each field's place in the packed word: the first is highest. */
static void lay_out_codes(sj_codec *codec) {
    unsigned bits = sj_total_bits(codec, NULL);
    codec->hashed = bits > 64;
    codec->width = bits > 32 ? 8 : 4;
    codec->dense_bits = bits <= codec->goal.dense_bits ? bits : 0;
    if (codec->hashed)
        return;
    for (size_t key = 0; key < codec->count; key++) {
        bits -= codec->fields[key].bits;
        codec->fields[key].packing.shift = bits;
    }
}

sj_codec *sj_codec_plan(const sj_codec_goal *goal, const size_t *columns, size_t count, sj_job *job,
                        sj_arena *arena) {
    sj_codec *codec = sj_arena_allocate(arena, sizeof *codec);
    if (!codec)
        return NULL;
    *codec = (sj_codec){*goal, goal->simd, &job->outcome, .count = count};
    if (!init_fields(codec, columns, arena))
        return NULL;
    narrow_fields(codec, job, arena);
    lay_out_codes(codec);
    if (codec->hashed && goal->wants_records)
        sj_records_plan(codec, goal->measure[SJ_LEFT] ? SJ_LEFT : SJ_RIGHT, job, arena);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        sj_encode_dictionaries(codec, side, job->threads, arena);
    return sj_failed(&job->outcome) ? NULL : codec;
}

const sj_codec *sj_codec_for_columns(const sj_codec *codec, const size_t *columns, size_t count,
                                     sj_job *job, sj_arena *arena) {
    bool all_in_order = count == codec->count;
    for (size_t key = 0; key < count; key++)
        all_in_order &= !columns || columns[key] == key;
    return all_in_order ? codec : sj_codec_plan(&codec->goal, columns, count, job, arena);
}

bool sj_codec_accept(const sj_codec *codec, const sj_slice *slice, sj_side side, size_t key) {
    if (slice->fault == SJ_SLICE_MALFORMED)
        sj_fail(codec->outcome, SJ_INVALID,
                "%s key %zu is malformed: an offset, view or dictionary index is out of bounds",
                sj_side_name(side), key + 1);
    else if (slice->fault == SJ_SLICE_INCOMPARABLE)
        sj_fail(codec->outcome, SJ_BAD_TYPE,
                "%s key %zu is %s, and holds a value that cannot be compared exactly with %s; "
                "cast one of them",
                sj_side_name(side), key + 1, slice->type->name,
                codec->fields[key].types[sj_other(side)].name);
    return slice->fault == SJ_SLICE_OK;
}

bool sj_codec_any_null(const sj_codec *codec, sj_side side) {
    const sj_source *source = &codec->sources[side];
    sj_slice slice;
    for (size_t key = 0; key < codec->count; key++) {
        const sj_type *type = &codec->fields[key].types[side];
        const size_t column = codec->fields[key].column;
        const size_t rows = sj_source_may_hold_nulls(source, column) ? source->rows : 0;
        for (size_t row = 0; row < rows; row += slice.count) {
            sj_slice_open(&slice, type, source, column, sj_source_range(source, row, rows));
            if (slice.nullable && sj_mask_count(&slice.valid, slice.count) < slice.count)
                return true;
        }
    }
    return false;
}
