#include "tests/columns.h"

#include <stdlib.h>

#include "arrow/type.h"

enum { LONGEST_TEXT = 200, RUBBISH = 0x5A };

/* Allocates a block, filled with rubbish, that test_input_release frees. */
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
    static const char LETTERS[] = "cCsSiIfulLgUdv_";
    static const uint8_t WIDTHS[] = {1, 1, 2, 2, 4, 4, 4, 4, 8, 8, 8, 8, 16, 16, 16};
    return strstr(format, ",256") ? 32 : WIDTHS[strchr(LETTERS, format[0]) - LETTERS];
}

sj_int128 fit_to_format(const char *format, sj_int128 value) {
    const size_t width = width_of(format);
    if (value == MODEL_NULL || is_text(format) || width > 8)
        return value;
    const bool real = strchr("fg", format[0]);
    const sj_int128 span = (sj_int128)1 << (real ? 24 : 8 * width);
    value &= span - 1;
    return strchr("CSIL", format[0]) || value < span / 2 ? value : value - span;
}

/* Writes the prefix and then the value's digits, lowest first, and returns the length. Zero has no
 * digits, and a NUL byte stands for a minus sign. */
static size_t write_text(const column_style *style, sj_int128 value, char *out) {
    size_t length = strlen(style->prefix);
    memcpy(out, style->prefix, length);
    if (value < 0)
        out[length++] = '\0';
    for (value = value < 0 ? -value : value; value; value /= style->base)
        out[length++] = "0123456789abcdefghijklmnopqrstuvwxyz"[value % style->base];
    return length;
}

static void write_number(const column_style *style, sj_int128 value, void *to) {
    const char *format = style->format;
    const double wide = value ? (double)value / (style->whole ? 1 : 4) : -0.0;
    const float narrow = value ? (float)wide : 0;
    const sj_int128 words[2] = {value * (format[0] == 'd' ? 100 : 1), value < 0 ? -1 : 0};
    memcpy(to,
           format[0] == 'f'   ? (const void *)&narrow
           : format[0] == 'g' ? (const void *)&wide
                              : words,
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
            write_number(style, values[i], slots + at * width);
        }
    }
    if (is_text(style->format))
        write_strings(self, &column, style, values);
    return column;
}

// NOLINTBEGIN(misc-no-recursion): each call takes one encoding off the style
static sj_column write_column(test_input *self, column_style style, const sj_int128 *values,
                              size_t n, size_t offset);

/* Writes the values run-end encoded. The first run also covers the rows that `offset` skips. */
static sj_column write_runs(test_input *self, column_style style, const sj_int128 *values, size_t n,
                            size_t offset) {
    sj_int128 *entries = test_allocate(n * sizeof *values);
    int32_t *ends = test_allocate(n * sizeof *ends);
    size_t runs = 0;
    for (size_t i = 0; i < n; i++) {
        runs += i == 0 || values[i] != values[i - 1];
        entries[runs - 1] = values[i];
        ends[runs - 1] = (int32_t)(offset + i + 1);
    }
    sj_column *dictionary = own(self, sizeof *dictionary);
    style.runs = false;
    *dictionary = write_column(self, style, entries, runs, offset / 2);
    const sj_column column = {sj_runs_format(SJ_INT32), n,
                              memcpy(own(self, runs * sizeof *ends), ends, runs * sizeof *ends),
                              .offset = offset, .dictionary = dictionary};
    free(entries);
    free(ends);
    return column;
}

/* Writes indices into a dictionary that holds the values in reverse, repeats included. Half of the
 * NULLs are NULL indices, and the others pick NULL entries. */
static sj_column write_dictionary(test_input *self, column_style style, const sj_int128 *values,
                                  size_t n, size_t offset) {
    sj_int128 *reversed = test_allocate(n * sizeof *values),
              *indices = test_allocate(n * sizeof *values);
    for (size_t i = 0; i < n; i++) {
        reversed[n - 1 - i] = values[i];
        indices[i] = values[i] == MODEL_NULL && i % 2 ? MODEL_NULL : (sj_int128)(n - 1 - i);
    }
    sj_column *dictionary = own(self, sizeof *dictionary);
    style.dictionaries--;
    *dictionary = write_column(self, style, reversed, n, offset / 2);
    sj_column column = write_plain(self, &(column_style){.format = SJ_INT32}, indices, n, offset);
    column.dictionary = dictionary;
    free(reversed);
    free(indices);
    return column;
}

static sj_column write_column(test_input *self, column_style style, const sj_int128 *values,
                              size_t n, size_t offset) {
    return style.runs           ? write_runs(self, style, values, n, offset)
           : style.dictionaries ? write_dictionary(self, style, values, n, offset)
                                : write_plain(self, &style, values, n, offset);
}
// NOLINTEND(misc-no-recursion)

test_input test_input_create(const model_table *table, const column_style *styles, size_t keys,
                             size_t chunk_rows) {
    const size_t chunks = chunk_rows ? table->count / chunk_rows + 2 : 1;
    test_input self = {0};
    sj_column *columns = own(&self, chunks * keys * sizeof *columns);
    sj_int128 *values = test_allocate(table->count * sizeof *values);
    for (size_t chunk = 0, begin = 0, end = 0; chunk < chunks; chunk++, begin = end) {
        if (chunk % 4 != 1 || chunk + 1 == chunks)
            end = sj_part_start(table->count, chunk + 1, chunks);
        for (size_t key = 0; key < keys; key++) {
            for (size_t row = begin; row < end; row++)
                values[row - begin] = table->rows[row].keys[key];
            columns[chunk * keys + key] = write_column(&self, styles[key], values, end - begin,
                                                       (chunk_rows + 3 * chunk + key) % 11);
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
