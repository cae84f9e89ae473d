#include "arrow/cast.h"

bool sj_needs_cast(const sj_type *from, const sj_type *to) {
    const sj_storage have = from->values, want = to->values;
    const bool same_unit = from->scale == to->scale && from->factor == to->factor;
    if (from->meaning == SJ_MEANS_NOTHING || to->meaning == SJ_MEANS_BOOLEAN ||
        (same_unit && have.layout == want.layout && have.width == want.width))
        return false;
    if (sj_holds_bytes(want))
        return want.layout == SJ_LAYOUT_FIXED;
    if (have.layout == SJ_LAYOUT_FLOAT || want.layout == SJ_LAYOUT_FLOAT)
        return have.layout != want.layout;
    /* Narrower integers are widened as they are read. */
    return !same_unit || have.width >= want.width || want.width > sizeof(uint64_t) ||
           (have.layout == SJ_LAYOUT_SIGNED && want.layout == SJ_LAYOUT_UNSIGNED);
}

/* The next three functions return whether the value fits, and write it only if it does. */
static bool write_float(sj_int128 number, char *to) {
    const double value = (double)number;
    const bool exact = value < 0x1p127 && (sj_int128)value == number;
    if (exact)
        memcpy(to, &value, sizeof value);
    return exact;
}

SJ_INLINE bool write_integer(sj_int128 number, bool is_signed, size_t width, char *to) {
    const sj_int128 beyond = number >> sj_min(8 * width - is_signed, 127);
    const sj_int128 extended[2] = {number, number >> 127};
    const bool fits = beyond == 0 || (is_signed && beyond == -1);
    if (fits)
        memcpy(to, extended, width);
    return fits;
}

SJ_INLINE bool write_value(const sj_type *type, size_t width, const sj_value *value, char *to) {
    const sj_layout layout = type->values.layout;
    if (layout == SJ_LAYOUT_FIXED)
        return value->bytes.size == width && memcpy(to, value->bytes.data, width);
    if (layout == SJ_LAYOUT_FLOAT)
        return write_float(value->number, to);
    if (layout == SJ_LAYOUT_NONE || (type->factor != 1 && value->number % type->factor))
        return false;
    return write_integer(type->factor == 1 ? value->number : value->number / type->factor,
                         layout == SJ_LAYOUT_SIGNED, width, to);
}

/* `row` is the slice's first. */
static void write_slice(const sj_type *type, size_t width, sj_slice *slice, size_t row, char *to,
                        bool *misfits) {
    sj_value values[SJ_BATCH];
    if (type->values.layout != SJ_LAYOUT_NONE) /* in the null type, no value fits */
        sj_slice_values(slice, values);
    for (size_t i = 0; i < slice->count; i++) {
        char *place = to + (row + i) * width;
        if (!(width == 8 ? write_value(type, 8, &values[i], place)
                         : write_value(type, width, &values[i], place)))
            misfits[row + i] |= !slice->nullable || sj_bit(slice->valid.bytes, i);
    }
}

/* The common cast, from int64 to int32, in a loop that vectorises. False if some value does not
 * fit, which is left to write_slice. */
static bool narrow_slice(const sj_slice *slice, int32_t *to) {
    uint64_t scratch[SJ_BATCH], beyond = 0;
    size_t width = 0;
    const char *words = sj_slice_words(slice, sizeof(uint64_t), scratch, &width);
    const size_t count = slice->count;
    for (size_t i = 0; i < count; i++) {
        const uint64_t word = sj_code_at(words, i, sizeof word);
        beyond |= (word + (UINT64_C(1) << 31)) >> 32;
        to[i] = (int32_t)word;
    }
    return !beyond;
}

bool sj_cast(const sj_source *source, size_t column, const sj_type types[2], sj_column *flat,
             bool *misfits, sj_slice *slice, sj_arena *arena) {
    const sj_type wanted = types[1];
    const size_t width =
        wanted.values.layout == SJ_LAYOUT_FLOAT ? sizeof(double) : wanted.values.width;
    const bool nullable = sj_source_may_hold_nulls(source, column);
    char *to = sj_arena_zeroed(arena, source->rows * width);
    uint8_t *validity = nullable ? sj_arena_zeroed(arena, sj_divide_up(source->rows, 8)) : NULL;
    if (!to || (nullable && !validity))
        return false;
    *flat = (sj_column){"", source->rows, to, validity};

    const bool narrows = types[0].values.layout == SJ_LAYOUT_SIGNED && types[0].values.width == 8 &&
                         wanted.values.layout == SJ_LAYOUT_SIGNED && width == 4 &&
                         types[0].factor == 1 && wanted.factor == 1;
    slice->fault = SJ_SLICE_OK;
    for (size_t row = 0; row < source->rows && !slice->fault; row += slice->count) {
        sj_slice_open(slice, &types[0], source, column, sj_source_range(source, row, source->rows));
        if (!narrows || slice->fault || slice->all_null ||
            !narrow_slice(slice, (int32_t *)to + row))
            write_slice(&wanted, width, slice, row, to, misfits);

        if (nullable)
            for (size_t i = 0, at = row; i < slice->count; i++, at++)
                validity[at / 8] |=
                    (uint8_t)((!slice->nullable || sj_bit(slice->valid.bytes, i)) << at % 8);
    }
    return true;
}
