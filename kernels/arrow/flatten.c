/* Turning a column into one chunk without dictionaries, so that row numbers can index it
 * directly. */

#include "arrow/read.h"

enum { LONGEST_COPIED = 32 }; /* bytes of a fixed-size value */

/* Copies the slice's i-th value to values[row]. */
static void copy_value(const sj_slice *slice, size_t i, uint8_t *values, size_t row) {
    const size_t width = slice->type->values.width;
    const size_t at = slice->picked ? slice->picks[i] : slice->first + i;
    if (slice->type->values.layout == SJ_LAYOUT_BITS)
        values[row / 8] |= (uint8_t)(sj_bit(slice->column->values, at) << row % 8);
    else if (width)
        memcpy(values + row * width, sj_advance(slice->column->values, at, width), width);
}

sj_column sj_decoded_type(const sj_column *column) {
    while (!column->extension && column->dictionary)
        column = column->dictionary;
    return (sj_column){sj_innermost(column)->format, .extension = column->extension};
}

bool sj_flatten(const sj_input *input, size_t column, sj_column *flat, sj_arena *arena) {
    const sj_column *first = &input->columns[column];
    *flat = *first;
    if (input->chunks == 1 && !first->dictionary)
        return true;
    sj_source source;
    if (!sj_source_init(&source, input, arena))
        return false;
    sj_type type;
    sj_type_of(first, &type);
    const sj_storage storage = type.values;
    /* Spans point at the values, instead of copying them. */
    const bool as_spans = sj_holds_bytes(storage) &&
                          (storage.layout != SJ_LAYOUT_FIXED || storage.width > LONGEST_COPIED);
    const size_t rows = source.rows;
    uint8_t *validity = sj_arena_zeroed(arena, sj_divide_up(rows, 8));
    uint8_t *values = sj_arena_zeroed(arena, rows * (as_spans ? sizeof(sj_bytes) : storage.width));
    if (!validity || !values)
        return false;

    sj_slice slice;
    for (size_t row = 0; row < rows;) {
        sj_slice_open(&slice, &type, &source, column, sj_source_range(&source, row, rows));
        if (as_spans)
            sj_slice_values(&slice, (sj_value *)values + row);
        if (slice.fault)
            return sj_fail(
                arena->budget->outcome, SJ_INVALID,
                "column %zu is malformed: an offset, view or dictionary index is out of bounds",
                column + 1);
        for (size_t i = 0; i < slice.count; i++, row++) {
            const bool valid = !slice.nullable || sj_bit(slice.valid.bytes, i);
            validity[row / 8] |= (uint8_t)(valid << row % 8);
            if (valid && !as_spans)
                copy_value(&slice, i, values, row);
        }
    }
    *flat = sj_decoded_type(first);
    flat->format = as_spans ? sj_spans_format(type.meaning) : flat->format;
    flat->length = rows;
    flat->values = values;
    flat->validity = sj_source_may_hold_nulls(&source, column) ? validity : NULL;
    return true;
}
