#include "cluster/wire.h"

bool sj_wire_writer_init(sj_wire_writer *writer, const sj_input *table, const char *const *names,
                         const sj_primitives *simd, sj_arena *arena) {
    *writer = (sj_wire_writer){simd, arena, names,
                               .types = sj_arena_allocate(arena, table->keys * sizeof(sj_type))};
    if (!writer->types)
        return false;
    for (size_t c = 0; c < table->keys; c++)
        sj_type_of(&table->columns[c], &writer->types[c]);
    return sj_source_init(&writer->source, table, arena);
}

/* Adds `size` bytes for the caller to fill in; NULL if the job has failed. */
static char *extend(sj_wire_writer *self, size_t size) {
    if (self->size + size + SJ_LINE > self->capacity) {
        const size_t capacity = sj_max(self->size + size + SJ_LINE, 2 * self->capacity);
        char *grown = sj_arena_allocate(self->arena, capacity);
        if (!grown)
            return NULL;
        self->bytes = self->size ? memcpy(grown, self->bytes, self->size) : grown;
        self->capacity = capacity;
    }
    self->size += size;
    return self->bytes + self->size - size;
}

static bool append(sj_wire_writer *self, const void *bytes, size_t size) {
    char *to = extend(self, size);
    return to && memcpy(to, bytes, size);
}

static bool write_header(sj_wire_writer *self, const sj_slice *slice, uint8_t flags) {
    const size_t n = slice->count;
    const bool has_nulls = slice->nullable && sj_mask_count(&slice->valid, n) < n;
    return append(self, &(uint8_t){flags | (has_nulls ? SJ_WIRE_NULLS : 0)}, 1) &&
           (!has_nulls || append(self, slice->valid.bytes, sj_divide_up(n, 8)));
}

static bool write_strings(sj_wire_writer *self, sj_slice *slice) {
    const size_t n = slice->count;
    sj_value values[SJ_BATCH];
    sj_slice_values(slice, values);
    size_t total = 0, lengths = 0;
    for (size_t i = 0; i < n; i++) {
        total += values[i].bytes.size;
        lengths |= values[i].bytes.size;
    }
    const size_t width = lengths > UINT8_MAX ? 4 : 1;
    char *to = write_header(self, slice, width == 4 ? SJ_WIRE_LONG_STRINGS : 0)
                   ? extend(self, n * width + total)
                   : NULL;
    if (!to)
        return false;
    char *text = to + n * width;
    for (size_t i = 0; i < n; i++) {
        const sj_bytes bytes = values[i].bytes;
        if (width == 1)
            sj_store(to, i, 1, bytes.size);
        else
            sj_store(to, i, 4, bytes.size);
        /* A copy of constant size is far quicker, and `extend` leaves room for its excess. */
        enum { SHORT = 32 };
        if (bytes.size <= SHORT && bytes.room >= SHORT)
            memcpy(text, bytes.data, SHORT);
        else if (bytes.size)
            memcpy(text, bytes.data, bytes.size);
        text += bytes.size;
    }
    return true;
}

static size_t fixed_bytes(sj_storage storage, size_t rows) {
    return storage.layout == SJ_LAYOUT_BITS ? sj_divide_up(rows, 8) : rows * storage.width;
}

static bool write_fixed(sj_wire_writer *self, const sj_slice *slice) {
    const sj_storage storage = slice->type->values;
    const sj_column *column = slice->column;
    const size_t n = slice->count, size = fixed_bytes(storage, n);
    char *to = write_header(self, slice, 0) ? extend(self, size) : NULL;
    if (!to || !size)
        return to != NULL;
    if (slice->all_null) {
        memset(to, 0, size);
    } else if (storage.layout == SJ_LAYOUT_BITS) {
        sj_mask bits;
        sj_mask_pick(&bits, column->values, slice->picks, n);
        memcpy(to, bits.bytes, size);
    } else {
        uint32_t rows[SJ_BATCH + SJ_LEAD];
        for (size_t i = 0; i < n; i++)
            rows[i] = (uint32_t)(slice->picks[i] - column->offset);
        memset(rows + n, 0, SJ_LEAD * sizeof *rows);
        const uintptr_t base = (uintptr_t)column->values + column->offset * storage.width;
        self->simd->take(&(sj_take){&base, NULL, rows, storage.width, .stride = storage.width}, n,
                         to);
    }
    return true;
}

static bool write_piece(sj_wire_writer *self, size_t chunk, const uint32_t *rows, size_t n) {
    sj_slice slice;
    bool fine = append(self, &(uint32_t){(uint32_t)n}, sizeof(uint32_t));
    for (size_t c = 0; fine && c < self->source.input->keys; c++) {
        const sj_storage storage = self->types[c].values;
        if (storage.layout == SJ_LAYOUT_NONE)
            continue;
        sj_slice_pick(&slice, &self->types[c], &self->source, c, chunk, rows, n);
        fine =
            sj_varies_in_length(storage) ? write_strings(self, &slice) : write_fixed(self, &slice);
        if (slice.fault)
            return sj_fail(self->arena->budget->outcome, SJ_INVALID,
                           "column \"%s\" is malformed: an offset, view or dictionary index is out "
                           "of bounds",
                           self->names[c]);
    }
    return fine;
}

/* A piece's rows are all of one chunk. */
bool sj_wire_write(sj_wire_writer *writer, const uint32_t *rows, size_t n) {
    const sj_source *source = &writer->source;
    for (size_t first = 0, end = 0; first < n; first = end) {
        const size_t chunk = sj_source_chunk(source, rows[first]);
        const size_t start = source->starts[chunk], length = source->starts[chunk + 1] - start;
        for (end = length == source->rows ? n : first; end < n && rows[end] - start < length;)
            end++;
        if (!write_piece(writer, chunk, rows + first, end - first))
            return false;
    }
    return true;
}

double sj_wire_row_bytes(sj_wire_writer *writer) {
    enum { SAMPLED = 64 };
    const size_t all = writer->source.rows, n = sj_min(all, SAMPLED);
    uint32_t rows[SAMPLED];
    for (size_t i = 0; i < n; i++)
        rows[i] = (uint32_t)sj_part_start(all, i, n);
    writer->size = 0;
    return n && sj_wire_write(writer, rows, n) ? (double)writer->size / (double)n : 0;
}

size_t sj_wire_read(const char **bytes, const sj_type *types, size_t count,
                    sj_wire_column *columns) {
    const size_t n = sj_load(*bytes, 0, sizeof(uint32_t));
    const char *at = *bytes + sizeof(uint32_t);
    for (size_t c = 0; c < count; c++) {
        sj_wire_column *column = &columns[c];
        *column = (sj_wire_column){0};
        if (types[c].values.layout == SJ_LAYOUT_NONE)
            continue;
        const char flags = *at++;
        if (flags & SJ_WIRE_NULLS) {
            column->validity = (const uint8_t *)at;
            at += sj_divide_up(n, 8);
        }
        column->values = at;
        if (!sj_varies_in_length(types[c].values)) {
            at += fixed_bytes(types[c].values, n);
            continue;
        }
        column->length_width = flags & SJ_WIRE_LONG_STRINGS ? 4 : 1;
        column->text = at + n * column->length_width;
        for (size_t i = 0; i < n; i++)
            column->text_size += sj_wire_length(column, i);
        at = column->text + column->text_size;
    }
    *bytes = at;
    return n;
}
