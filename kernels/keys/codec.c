/* Pairing the two sides' columns into fields. */
#include "keys/codec.h"

/* Bits that a domain needs to hold this type's values. */
static unsigned bits_in_domain(sj_storage storage, bool signed_domain) {
    if (storage.layout == SJ_LAYOUT_FLOAT)
        return 64;
    if (storage.layout == SJ_LAYOUT_BITS || storage.layout == SJ_LAYOUT_TRUTH ||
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

bool sj_codec_init(sj_codec *codec, const sj_input *const inputs[2], const size_t *columns,
                   size_t count, bool nulls_equal, const sj_primitives *simd, sj_arena *arena) {
    *codec = (sj_codec){
        .simd = simd, .outcome = arena->budget->outcome, .count = count, .hash_mask = UINT64_MAX};
    codec->fields = sj_arena_zeroed(arena, codec->count * sizeof *codec->fields);
    if (!codec->fields || !sj_source_init(&codec->sources[SJ_LEFT], inputs[SJ_LEFT], arena) ||
        !sj_source_init(&codec->sources[SJ_RIGHT], inputs[SJ_RIGHT], arena))
        return false;

    for (size_t key = 0; key < codec->count; key++) {
        sj_field *field = &codec->fields[key];
        field->column = columns ? columns[key] : key;
        field->null_is_value = nulls_equal;
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
            sj_type_of(&inputs[side]->columns[field->column], &field->types[side]);
            field->null_is_value = field->null_is_value &&
                                   sj_source_may_hold_nulls(&codec->sources[side], field->column);
        }
        if (!sj_types_reconcile(field->types)) {
            sj_fail(codec->outcome, SJ_BAD_TYPE,
                    "key %zu is %s on the left and %s on the right, which cannot be compared "
                    "exactly; cast one of them",
                    key + 1, field->types[SJ_LEFT].name, field->types[SJ_RIGHT].name);
            return false;
        }
        choose_form(field);
    }
    return true;
}

/* Has values of type `given` read as those of the field's own type are. False if they cannot be. */
static bool adapt(const sj_field *field, const sj_type *own, sj_type *given) {
    if (own->meaning == SJ_MEANS_NOTHING)
        *given = *own;
    if (given->meaning == SJ_MEANS_NOTHING)
        return true;
    sj_type both[2] = {*own, *given};
    both[0].factor = given->factor;
    const bool comparable = sj_types_reconcile(both) && own->scale == given->scale;
    const bool same_width = own->values.width == given->values.width;
    given->meaning = own->meaning;
    given->factor = own->factor;
    given->has_stand_ins = true; /* popular values are routed, and never compared */
    if (field->form == SJ_FORM_WORDS)
        return comparable && same_width && own->values.layout == given->values.layout;
    if (field->form == SJ_FORM_BYTES && own->meaning == SJ_MEANS_NUMBER) {
        given->values.layout = SJ_LAYOUT_FIXED;
        return comparable && same_width;
    }
    return comparable;
}

bool sj_codec_substitute(sj_codec *codec, sj_side side, const sj_input *input, sj_arena *arena) {
    sj_field *fields = sj_arena_allocate(arena, codec->count * sizeof *fields);
    for (size_t key = 0; fields && key < codec->count; key++) {
        const sj_type *own = &codec->fields[key].types[side];
        sj_type *given = &fields[key].types[side];
        fields[key] = codec->fields[key];
        fields[key].dictionary_words[side] = NULL;
        sj_type_of(&input->columns[fields[key].column], given);
        if (!adapt(&fields[key], own, given)) {
            sj_fail(codec->outcome, SJ_BAD_TYPE, "%s key %zu is %s, but its popular values are %s",
                    sj_side_name(side), key + 1, own->name, given->name);
            return false;
        }
    }
    codec->fields = fields;
    return fields && sj_source_init(&codec->sources[side], input, arena);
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
    return slice->fault == SJ_SLICE_SOUND;
}

bool sj_codec_any_null(const sj_codec *codec, sj_side side) {
    const sj_source *source = &codec->sources[side];
    sj_slice slice;
    for (size_t key = 0; key < codec->count; key++) {
        const sj_type *type = &codec->fields[key].types[side];
        const size_t rows =
            sj_source_may_hold_nulls(source, codec->fields[key].column) ? source->rows : 0;
        for (size_t row = 0; row < rows; row += slice.count) {
            sj_slice_open(&slice, type, source, codec->fields[key].column,
                          sj_source_stretch(source, row, rows));
            if (slice.nullable && sj_mask_count(&slice.valid, slice.count) < slice.count)
                return true;
        }
    }
    return false;
}
