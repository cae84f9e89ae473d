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
SJ_INLINE void write_slice(size_t width, const sj_type *type, const sj_slice *slice,
                           const sj_value *values, size_t row, char *to, bool *misfits) {
    for (size_t i = 0; i < slice->count; i++)
        if (!write_value(type, width, &values[i], to + (row + i) * width))
            misfits[row + i] |= !slice->nullable || sj_bit(slice->valid.bytes, i);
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

    sj_value values[SJ_BATCH];
    slice->fault = SJ_SLICE_OK;
    for (size_t row = 0; row < source->rows && !slice->fault; row += slice->count) {
        sj_slice_open(slice, &types[0], source, column, sj_source_range(source, row, source->rows));
        if (wanted.values.layout != SJ_LAYOUT_NONE) /* in the null type, no value fits */
            sj_slice_values(slice, values);
        if (width == 4)
            write_slice(4, &wanted, slice, values, row, to, misfits);
        else if (width == 8)
            write_slice(8, &wanted, slice, values, row, to, misfits);
        else
            write_slice(width, &wanted, slice, values, row, to, misfits);
        if (nullable)
            for (size_t i = 0, at = row; i < slice->count; i++, at++)
                validity[at / 8] |=
                    (uint8_t)((!slice->nullable || sj_bit(slice->valid.bytes, i)) << at % 8);
    }
    return true;
}
