#include "keys/flatten.h"

#include "keys/read.h"

typedef struct {
    sj_source source;
    sj_type type;
    size_t column;
    uint8_t *validity, *values, *text;
    size_t text_bytes;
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

/* Until there is room for the text, only measures it. False if the column is malformed. */
static bool copy_rows(copier *self, bool variable) {
    sj_slice slice;
    sj_value values[SJ_BATCH];
    self->text_bytes = 0;
    for (size_t row = 0; row < self->source.rows;) {
        sj_slice_open(&slice, &self->type, &self->source, self->column,
                      sj_source_stretch(&self->source, row, self->source.rows));
        if (variable)
            sj_slice_values(&slice, values);
        if (slice.malformed)
            return false;
        for (size_t i = 0; i < slice.count; i++, row++) {
            const bool valid = !slice.nullable || sj_bit(slice.valid.bytes, i);
            self->validity[row / 8] |= (uint8_t)(valid << row % 8);
            if (valid && !variable)
                copy_value(self, &slice, i, row);
            if (valid && variable && self->text)
                memcpy(self->text + self->text_bytes, values[i].bytes.data, values[i].bytes.size);
            if (variable)
                sj_store(self->values, row + 1, 8,
                         self->text_bytes += valid ? values[i].bytes.size : 0);
        }
    }
    return true;
}

bool sj_flatten(const sj_input *input, size_t column, sj_column *flat, sj_arena *arena) {
    const sj_column *first = &input->columns[column];
    *flat = *first;
    if (input->chunks == 1 && !first->dictionary)
        return true;
    copier self = {.column = column};
    sj_type_of(first, &self.type);
    const sj_layout layout = self.type.values.layout;
    const bool variable = layout == SJ_LAYOUT_OFFSETS || layout == SJ_LAYOUT_VIEWS;
    if (!sj_source_init(&self.source, input, arena))
        return false;
    const size_t rows = self.source.rows;
    self.validity = sj_arena_zeroed(arena, sj_divide_up(rows, 8));
    self.values = sj_arena_zeroed(arena, (rows + 1) * (variable ? 8 : self.type.values.width));
    const void **data = sj_arena_zeroed(arena, sizeof *data);
    if (!self.validity || !self.values || !data)
        return false;
    if (!copy_rows(&self, variable)) {
        sj_fail(arena->budget->outcome, SJ_INVALID,
                "column %zu is malformed: an offset, view or dictionary index is out of bounds",
                column + 1);
        return false;
    }
    if (variable && (*data = self.text = sj_arena_allocate(arena, self.text_bytes)))
        copy_rows(&self, variable);

    const char *format = first->dictionary ? first->dictionary->format : first->format;
    *flat = (sj_column){!variable                              ? format
                        : self.type.meaning == SJ_MEANS_STRING ? "U"
                                                               : "Z",
                        rows,
                        self.values,
                        sj_source_may_hold_nulls(&self.source, column) ? self.validity : NULL,
                        .data = data,
                        .extension = first->extension};
    return !sj_failed(arena->budget->outcome);
}
