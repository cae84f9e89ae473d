/* Pairing the two sides' columns into fields, and comparing keys by value. */
#include "keys/keys.h"

/* Bits that a domain needs to hold this type's values. */
static unsigned bits_in_domain(sj_storage storage, bool signed_domain) {
    if (storage.layout == SJ_LAYOUT_FLOAT)
        return 64;
    if (storage.layout == SJ_LAYOUT_BITS || storage.layout == SJ_LAYOUT_NONE)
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
    if (bits > 64 || field->types[SJ_LEFT].factor != field->types[SJ_RIGHT].factor) {
        field->form = SJ_FORM_WIDE;
        return;
    }
    field->form = SJ_FORM_WORDS;
    field->domain_bits = bits;
    field->bits = bits + field->null_is_value;
    field->packing = (sj_packing){.wrap = sj_low_mask(bits), .limit = sj_low_mask(bits)};
}

bool sj_keys_init(sj_keys *keys, const sj_input *const inputs[2], const size_t *columns,
                  size_t count, bool nulls_equal, const sj_primitives *simd, sj_arena *arena) {
    *keys = (sj_keys){
        .simd = simd, .outcome = arena->budget->outcome, .count = count, .hash_mask = UINT64_MAX};
    keys->fields = sj_arena_zeroed(arena, keys->count * sizeof *keys->fields);
    if (!keys->fields || !sj_source_init(&keys->sources[SJ_LEFT], inputs[SJ_LEFT], arena) ||
        !sj_source_init(&keys->sources[SJ_RIGHT], inputs[SJ_RIGHT], arena))
        return false;

    for (size_t key = 0; key < keys->count; key++) {
        sj_field *field = &keys->fields[key];
        field->column = columns ? columns[key] : key;
        field->null_is_value = nulls_equal;
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
            sj_type_of(&inputs[side]->columns[field->column], &field->types[side]);
            field->null_is_value = field->null_is_value &&
                                   sj_source_may_hold_nulls(&keys->sources[side], field->column);
        }
        if (!sj_types_reconcile(field->types)) {
            sj_fail(keys->outcome, SJ_BAD_TYPE,
                    "key %zu is %s on the left and %s on the right, which cannot be compared "
                    "exactly; cast one of them",
                    key + 1, field->types[SJ_LEFT].name, field->types[SJ_RIGHT].name);
            return false;
        }
        choose_form(field);
    }
    return true;
}

/* Whether values of type `given` would be encoded as those of the field's own type are. */
static bool fits(const sj_field *field, const sj_type *own, sj_type *given) {
    sj_type plain = *own;
    plain.factor = given->factor;
    sj_type both[2] = {plain, *given};
    const bool same_size =
        own->values.width == given->values.width && own->values.layout == given->values.layout;
    const bool alike = sj_types_reconcile(both) && own->scale == given->scale &&
                       (same_size || field->form != SJ_FORM_WORDS);
    given->factor = own->factor;
    return alike || own->meaning == SJ_MEANS_NOTHING || given->meaning == SJ_MEANS_NOTHING;
}

bool sj_keys_substitute(sj_keys *keys, sj_side side, const sj_input *input, sj_arena *arena) {
    sj_field *fields = sj_arena_allocate(arena, keys->count * sizeof *fields);
    for (size_t key = 0; fields && key < keys->count; key++) {
        const sj_type *own = &keys->fields[key].types[side];
        sj_type *given = &fields[key].types[side];
        fields[key] = keys->fields[key];
        sj_type_of(&input->columns[fields[key].column], given);
        if (!fits(&fields[key], own, given)) {
            sj_fail(keys->outcome, SJ_BAD_TYPE, "%s key %zu is %s, but its popular values are %s",
                    sj_side_name(side), key + 1, own->name, given->name);
            return false;
        }
        if (own->meaning == SJ_MEANS_NOTHING)
            *given = *own;
    }
    keys->fields = fields;
    return fields && sj_source_init(&keys->sources[side], input, arena);
}

bool sj_keys_accept(const sj_keys *keys, const sj_slice *slice, sj_side side, size_t key) {
    if (slice->malformed)
        sj_fail(keys->outcome, SJ_INVALID,
                "%s key %zu is malformed: an offset, view or dictionary index is out of bounds",
                sj_side_name(side), key + 1);
    return !slice->malformed;
}

bool sj_keys_any_null(const sj_keys *keys, sj_side side) {
    const sj_source *source = &keys->sources[side];
    sj_slice slice;
    for (size_t key = 0; key < keys->count; key++) {
        const sj_type *type = &keys->fields[key].types[side];
        const size_t rows =
            sj_source_may_hold_nulls(source, keys->fields[key].column) ? source->rows : 0;
        for (size_t row = 0; row < rows; row += slice.count) {
            sj_slice_open(&slice, type, source, keys->fields[key].column,
                          sj_source_stretch(source, row, rows));
            if (slice.nullable && sj_mask_count(&slice.valid, slice.count) < slice.count)
                return true;
        }
    }
    return false;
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
    sj_value values[SJ_GATHER];
    bool is_null[SJ_GATHER];
} gathered;

SJ_INLINE void compare(bool bytes, const gathered *a, const gathered *b, size_t n, size_t first,
                       sj_mask *differ) {
    for (size_t i = 0; i < n; i++) {
        for (size_t end = 0; bytes && end < 2 && i + SJ_GATHER_LEAD < n; end++) {
            const sj_bytes x = a->values[i + SJ_GATHER_LEAD].bytes,
                           y = b->values[i + SJ_GATHER_LEAD].bytes;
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
        for (size_t first = 0; first < n; first += SJ_GATHER) {
            const size_t count = sj_min(n - first, SJ_GATHER);
            for (size_t s = 0; s < 2; s++)
                sj_gather_values(&field->types[sides[s]], &keys->sources[sides[s]], field->column,
                                 rows[s] + first, count, both[s].values, both[s].is_null);
            if (field->form == SJ_FORM_BYTES)
                compare(true, &both[0], &both[1], count, first, differ);
            else
                compare(false, &both[0], &both[1], count, first, differ);
        }
    }
    return sj_mask_count(differ, n);
}
