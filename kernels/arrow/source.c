#include "arrow/source.h"

#include "arrow/decode.h"

static bool same_text(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool sj_same_type(const sj_column *a, const sj_column *b) {
    for (; a && b; a = a->dictionary, b = b->dictionary)
        if (!same_text(a->format, b->format) || !same_text(a->extension, b->extension))
            return false;
    return !a && !b;
}

static bool has_buffers(const sj_column *column, sj_storage storage) {
    if (column->length == 0 || storage.width == 0)
        return true;
    if (storage.layout == SJ_LAYOUT_OFFSETS && !column->data)
        return false;
    if (storage.layout == SJ_LAYOUT_VIEWS && column->data_count &&
        !(column->data && column->data_sizes))
        return false;
    return column->values != NULL;
}

/* Only the last offset tells the size of a string column's data, and the other offsets are checked
 * against it, so it must not be negative. */
static bool has_negative_size(const sj_column *column, sj_storage storage) {
    return storage.layout == SJ_LAYOUT_OFFSETS && column->length &&
           sj_code_at(column->values, column->offset + column->length, storage.width) >>
               (8 * storage.width - 1);
}

/* Run ends must be positive and ascend, or two searches could find different runs for one row. */
static bool runs_ascend(const sj_column *column, size_t width) {
    uint64_t last = 0;
    for (size_t run = 0; run < column->dictionary->length; run++) {
        const uint64_t end = run_end(width, column->values, run);
        if (end <= last || end >> (8 * width - 1))
            return false;
        last = end;
    }
    return true;
}

/* What is wrong with one chunk of a column, or NULL. */
static const char *chunk_fault(const sj_column *column, const sj_column *first, size_t length,
                               const sj_type *type) {
    if (!sj_same_type(column, first))
        return "changes its type";
    if (column->length != length)
        return "differs in length from the first key";
    for (size_t level = 0; column->dictionary; level++, column = column->dictionary) {
        const sj_storage indices = type->indices[level];
        if (!has_buffers(column, indices))
            return "lacks a buffer";
        if (indices.layout == SJ_LAYOUT_RUN_ENDS && column->length &&
            !runs_ascend(column, indices.width))
            return "has runs out of order";
    }
    if (!has_buffers(column, type->values))
        return "lacks a buffer";
    return has_negative_size(column, type->values) ? "ends at a negative offset" : NULL;
}

const char *sj_column_fault(const sj_input *input, size_t column, const sj_type *type,
                            size_t *chunk) {
    for (*chunk = 0; *chunk < input->chunks; ++*chunk) {
        const sj_column *columns = &input->columns[*chunk * input->keys];
        const char *fault =
            chunk_fault(&columns[column], &input->columns[column], columns->length, type);
        if (fault)
            return fault;
    }
    return NULL;
}

static sj_status check_key(const sj_input *input, size_t key, const char *side, sj_error *error) {
    const sj_column *first = &input->columns[key];
    for (const sj_column *level = first; level; level = level->dictionary)
        if (!level->format)
            return sj_refuse(error, SJ_INVALID, "%s key %zu has no format", side, key + 1);
    sj_type type;
    if (!sj_type_of(first, &type))
        return sj_refuse(error, SJ_BAD_TYPE, "%s key %zu has a type that cannot be joined: %s",
                         side, key + 1, type.name);
    size_t chunk = 0;
    const char *fault = sj_column_fault(input, key, &type, &chunk);
    return fault ? sj_refuse(error, SJ_INVALID, "%s key %zu %s in chunk %zu", side, key + 1, fault,
                             chunk + 1)
                 : SJ_OK;
}

sj_status sj_source_check(const sj_input *input, sj_side side, size_t *rows, sj_error *error) {
    const char *name = sj_side_name(side);
    if (!input || !input->columns || input->chunks == 0)
        return sj_refuse(error, SJ_INVALID, "the %s input has no columns", name);
    if (input->keys == 0 || input->keys > SJ_MAX_KEYS)
        return sj_refuse(error, SJ_INVALID, "the %s input has %zu keys; a join takes 1 to %d", name,
                         input->keys, SJ_MAX_KEYS);
    *rows = 0;
    for (size_t chunk = 0; chunk < input->chunks; chunk++) {
        const size_t length = input->columns[chunk * input->keys].length;
        if (length > SJ_MAX_ROWS - *rows)
            return sj_refuse(error, SJ_INVALID, "the %s input has more than %u rows", name,
                             SJ_MAX_ROWS);
        *rows += length;
    }
    sj_status status = SJ_OK;
    for (size_t key = 0; status == SJ_OK && key < input->keys; key++)
        status = check_key(input, key, name, error);
    return status;
}

size_t sj_input_rows(const sj_input *input) {
    size_t rows = 0;
    for (size_t chunk = 0; chunk < input->chunks; chunk++)
        rows += input->columns[chunk * input->keys].length;
    return rows;
}

bool sj_same_buffers(const sj_column *a, const sj_column *b, sj_layout layout) {
    if (layout == SJ_LAYOUT_VIEWS && a->data_count != b->data_count)
        return false;
    const size_t buffers = layout == SJ_LAYOUT_VIEWS ? a->data_count : layout == SJ_LAYOUT_OFFSETS;
    return !buffers || memcmp(a->data, b->data, buffers * sizeof *a->data) == 0;
}

bool sj_same_dictionary(const sj_column *a, const sj_column *b, sj_layout layout) {
    return a->values == b->values && a->validity == b->validity && a->offset == b->offset &&
           a->length == b->length && (!a->length || sj_same_buffers(a, b, layout));
}

sj_input sj_input_pick(const sj_input *table, const size_t *wanted, size_t count, sj_arena *arena) {
    sj_column *columns = sj_arena_allocate(arena, table->chunks * count * sizeof *columns);
    for (size_t i = 0; columns && i < table->chunks * count; i++)
        columns[i] =
            table->columns[i / count * table->keys + (wanted ? wanted[i % count] : i % count)];
    return (sj_input){columns, count, table->chunks};
}

bool sj_source_init(sj_source *source, const sj_input *input, sj_arena *arena) {
    *source = (sj_source){.input = input};
    source->starts = sj_arena_allocate(arena, (input->chunks + 1) * sizeof(size_t));
    if (!source->starts)
        return false;
    for (size_t chunk = 0; chunk < input->chunks; chunk++) {
        source->starts[chunk] = source->rows;
        source->rows += sj_source_column(source, chunk, 0)->length;
    }
    source->starts[input->chunks] = source->rows;

    /* A few landmarks to a chunk, so that most rows need no search at all. */
    source->landmark_shift = sj_bit_width(source->rows / sj_max(input->chunks, 1) / 8);
    const size_t landmarks = (source->rows >> source->landmark_shift) + 2;
    source->landmarks = sj_arena_allocate(arena, landmarks * sizeof(size_t));
    if (!source->landmarks)
        return false;
    for (size_t i = 0, chunk = 0; i < landmarks; i++) {
        while (chunk + 1 < input->chunks &&
               source->starts[chunk + 1] <= i << source->landmark_shift)
            chunk++;
        source->landmarks[i] = chunk;
    }
    return true;
}

bool sj_source_may_hold_nulls(const sj_source *source, size_t key) {
    for (size_t chunk = 0; chunk < source->input->chunks; chunk++)
        for (const sj_column *column = sj_source_column(source, chunk, key); column;
             column = column->dictionary)
            if (column->validity || strcmp(column->format, "n") == 0)
                return true;
    return false;
}
