#include "arrow/flatten.h"

#include "arrow/read.h"

enum { LONGEST_COPIED = 32 }; /* bytes of a fixed-size value */

typedef struct {
    sj_source source;
    sj_type type;
    size_t column;
    bool as_spans; /* point at the values instead of copying them */
    uint8_t *validity, *values;
} copier;

static void copy_value(const copier *self, const sj_slice *slice, size_t i, size_t row) {
    const sj_storage storage = self->type.values;
    const size_t at = slice->picked ? slice->picks[i] : slice->first + i;
    if (storage.layout == SJ_LAYOUT_BITS)
        self->values[row / 8] |= (uint8_t)(sj_bit(slice->column->values, at) << row % 8);
    else if (storage.width)
        memcpy(self->values + row * storage.width,
               sj_advance(slice->column->values, at, storage.width), storage.width);
}

/* False if the column is malformed. */
static bool copy_rows(const copier *self) {
    sj_slice slice;
    for (size_t row = 0; row < self->source.rows;) {
        sj_slice_open(&slice, &self->type, &self->source, self->column,
                      sj_source_range(&self->source, row, self->source.rows));
        if (self->as_spans)
            sj_slice_values(&slice, (sj_value *)self->values + row);
        if (slice.fault)
            return false;
        for (size_t i = 0; i < slice.count; i++, row++) {
            const bool valid = !slice.nullable || sj_bit(slice.valid.bytes, i);
            self->validity[row / 8] |= (uint8_t)(valid << row % 8);
            if (valid && !self->as_spans)
                copy_value(self, &slice, i, row);
        }
    }
    return true;
}

static const char *extension_of(const sj_column *column) {
    while (!column->extension && column->dictionary)
        column = column->dictionary;
    return column->extension;
}

bool sj_flatten(const sj_input *input, size_t column, sj_column *flat, sj_arena *arena) {
    const sj_column *first = &input->columns[column];
    *flat = *first;
    if (input->chunks == 1 && !first->dictionary)
        return true;
    copier self = {.column = column};
    sj_type_of(first, &self.type);
    const sj_storage storage = self.type.values;
    self.as_spans = sj_holds_bytes(storage) &&
                    (storage.layout != SJ_LAYOUT_FIXED || storage.width > LONGEST_COPIED);
    if (!sj_source_init(&self.source, input, arena))
        return false;
    const size_t rows = self.source.rows;
    self.validity = sj_arena_zeroed(arena, sj_divide_up(rows, 8));
    self.values = sj_arena_zeroed(arena, rows * (self.as_spans ? sizeof(sj_bytes) : storage.width));
    if (!self.validity || !self.values)
        return false;
    if (!copy_rows(&self)) {
        sj_fail(arena->budget->outcome, SJ_INVALID,
                "column %zu is malformed: an offset, view or dictionary index is out of bounds",
                column + 1);
        return false;
    }
    *flat = (sj_column){
        self.as_spans ? sj_spans_format(self.type.meaning) : sj_innermost(first)->format, rows,
        self.values, sj_source_may_hold_nulls(&self.source, column) ? self.validity : NULL,
        .extension = extension_of(first)};
    return true;
}
