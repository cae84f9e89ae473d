#include "tests/columns.h"

#include <stdlib.h>

enum { LONGEST_TEXT = 200, RUBBISH = 0x5A };

static void *own(test_input *self, size_t bytes) {
    void **blocks = realloc((void *)self->blocks, (self->block_count + 1) * sizeof *blocks);
    if (!blocks)
        abort();
    self->blocks = blocks;
    return blocks[self->block_count++] = memset(test_allocate(bytes), RUBBISH, bytes);
}

static bool is_text(const char *format) {
    return strchr("uUv", format[0]) != NULL;
}

static size_t width_of(const char *format) {
    static const char LETTERS[] = "cCsSiIfulLgUdv";
    static const uint8_t WIDTHS[] = {1, 1, 2, 2, 4, 4, 4, 4, 8, 8, 8, 8, 16, 16};
    return WIDTHS[strchr(LETTERS, format[0]) - LETTERS];
}

sj_int128 fit_to_format(const char *format, sj_int128 value) {
    if (value == MODEL_NULL || is_text(format) || format[0] == 'd')
        return value;
    const bool real = strchr("fg", format[0]);
    const sj_int128 span = (sj_int128)1 << (real ? 24 : 8 * width_of(format));
    value &= span - 1;
    return strchr("CSIL", format[0]) || value < span / 2 ? value : value - span;
}

/* Zero is the bare prefix. */
static size_t write_text(const column_style *style, sj_int128 value, char *out) {
    size_t length = strlen(style->prefix);
    memcpy(out, style->prefix, length);
    if (value < 0)
        out[length++] = '\0';
    for (value = value < 0 ? -value : value; value; value /= style->base)
        out[length++] = "0123456789abcdefghijklmnopqrstuvwxyz"[value % style->base];
    return length;
}

static void write_number(const char *format, sj_int128 value, void *to) {
    const float narrow = (float)value / 4;
    const double wide = value ? (double)value / 4 : -0.0;
    value *= format[0] == 'd' ? 100 : 1;
    memcpy(to,
           format[0] == 'f'   ? (const void *)&narrow
           : format[0] == 'g' ? (const void *)&wide
                              : &value,
           width_of(format));
}

static void write_strings(test_input *self, sj_column *column, const column_style *style,
                          const sj_int128 *values) {
    const size_t width = width_of(style->format);
    char *slots = (char *)column->values + column->offset * width;
    char *all = test_allocate(column->length * LONGEST_TEXT + 1);
    size_t used = 1;
    for (size_t i = 0; i < column->length; i++) {
        const size_t length =
            values[i] == MODEL_NULL ? 0 : write_text(style, values[i], all + used);
        if (width < 16) {
            sj_set_code(slots, i, width, used);
        } else if (values[i] != MODEL_NULL) {
            const uint32_t view[4] = {(uint32_t)length, 0, 0, (uint32_t)used};
            memcpy(slots + 16 * i, view, sizeof view);
            memcpy(slots + 16 * i + 4, all + used, length <= 12 ? length : 4);
        }
        used += length;
    }
    if (width < 16)
        sj_set_code(slots, column->length, width, used);
    const void **data = own(self, sizeof *data);
    int64_t *size = own(self, sizeof *size);
    *data = memcpy(own(self, used), all, used);
    *size = (int64_t)used;
    column->data = data;
    column->data_sizes = size;
    column->data_count = 1;
    free(all);
}

static sj_column write_plain(test_input *self, const column_style *style, const sj_int128 *values,
                             size_t n, size_t offset) {
    const size_t width = width_of(style->format);
    char *slots = own(self, (offset + n + (is_text(style->format) && width < 16)) * width);
    uint8_t *validity = own(self, (offset + n + 7) / 8);
    sj_column column = {style->format, n, slots, offset % 2 ? validity : NULL, .offset = offset};
    for (size_t i = 0; i < n; i++) {
        const size_t at = offset + i;
        validity[at / 8] |= (uint8_t)(1U << at % 8);
        if (values[i] == MODEL_NULL) {
            validity[at / 8] ^= (uint8_t)(1U << at % 8);
            column.validity = validity;
        } else if (!is_text(style->format)) {
            write_number(style->format, values[i], slots + at * width);
        }
    }
    if (is_text(style->format))
        write_strings(self, &column, style, values);
    return column;
}

/* The values in reverse, repeats and all. Half of the NULLs are in the indices. */
static sj_column write_dictionary(test_input *self, const column_style *style,
                                  const sj_int128 *values, size_t n, size_t offset) {
    sj_int128 *reversed = test_allocate(n * sizeof *values),
              *indices = test_allocate(n * sizeof *values);
    for (size_t i = 0; i < n; i++) {
        reversed[n - 1 - i] = values[i];
        indices[i] = values[i] == MODEL_NULL && i % 2 ? MODEL_NULL : (sj_int128)(n - 1 - i);
    }
    sj_column *dictionary = own(self, sizeof *dictionary);
    *dictionary = write_plain(self, style, reversed, n, offset / 2);
    sj_column column = write_plain(self, &(column_style){.format = SJ_INT32}, indices, n, offset);
    column.dictionary = dictionary;
    free(reversed);
    free(indices);
    return column;
}

test_input test_input_create(const model_table *table, const column_style *styles, size_t keys,
                             size_t chunk_rows) {
    const size_t chunks = chunk_rows ? table->count / chunk_rows + 2 : 1;
    test_input self = {0};
    sj_column *columns = own(&self, chunks * keys * sizeof *columns);
    sj_int128 *values = test_allocate(table->count * sizeof *values);
    for (size_t chunk = 0, begin = 0, end = 0; chunk < chunks; chunk++, begin = end) {
        if (chunk % 4 != 1 || chunk + 1 == chunks)
            end = sj_slice_start(table->count, chunk + 1, chunks);
        for (size_t key = 0; key < keys; key++) {
            for (size_t row = begin; row < end; row++)
                values[row - begin] = table->rows[row].keys[key];
            columns[chunk * keys + key] = (styles[key].dictionary ? write_dictionary : write_plain)(
                &self, &styles[key], values, end - begin, (chunk_rows + 3 * chunk + key) % 11);
        }
    }
    free(values);
    self.input = (sj_input){columns, keys, chunks};
    return self;
}

void test_input_release(test_input *self) {
    for (size_t i = 0; i < self->block_count; i++)
        free(self->blocks[i]);
    free((void *)self->blocks);
}
