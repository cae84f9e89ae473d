#include "arrow/export.h"

#include <errno.h>
#include <stdlib.h>

sj_owned_column *sj_owned_column_create(sj_memory *memory) {
    sj_owned_column *column = sj_memory_allocate(memory, sizeof *column);
    if (column) {
        column->references = 1;
        column->memory = sj_memory_share(memory);
    }
    return column;
}

sj_owned_column *sj_owned_column_share(sj_owned_column *column) {
    atomic_fetch_add(&column->references, 1);
    return column;
}

// NOLINTNEXTLINE(misc-no-recursion): a held column holds no others
void sj_owned_column_release(sj_owned_column *column) {
    if (!column || atomic_fetch_sub(&column->references, 1) > 1)
        return;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        if (column->held_inputs[side])
            sj_import_drop(column->held_inputs[side], column->held_columns[side]);
        sj_owned_column_release(column->held_owners[side]);
    }
    sj_memory *memory = column->memory;
    sj_memory_recycle(memory, column->slabs);
    sj_memory_free(memory, column, sizeof *column);
    sj_memory_drop(memory);
}

/* ---- Schemas ----
 *
 * Each schema or array that is exported owns one block, its private_data. The block holds its
 * children and its dictionary, which have blocks of their own, as Arrow lets a reader move them
 * out. */

static void release_schema(struct ArrowSchema *schema) {
    struct ArrowSchema *inner = schema->private_data;
    for (int64_t i = 0; i <= schema->n_children; i++)
        if (inner[i].release)
            inner[i].release(&inner[i]);
    free(inner);
    schema->release = NULL;
}

/* Metadata is a count, and then that many pairs of texts, each of which follows its size. */
static size_t metadata_size(const char *metadata) {
    const size_t texts = metadata ? 2 * sj_load(metadata, 0, 4) : 0;
    size_t size = metadata ? 4 : 0;
    for (size_t i = 0; i < texts; i++)
        size += 4 + sj_load(metadata + size, 0, 4);
    return size;
}

static const char *append(char **end, const char *bytes, size_t size) {
    *end += size;
    return size ? memcpy(*end - size, bytes, size) : NULL;
}

/* False if out of memory; *to is then released. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than a table, a column and its dictionary
static bool copy_schema(const struct ArrowSchema *from, struct ArrowSchema *to) {
    const size_t children = (size_t)from->n_children;
    const char *name = from->name ? from->name : "";
    const size_t sizes[] = {metadata_size(from->metadata), strlen(from->format) + 1,
                            strlen(name) + 1};
    struct ArrowSchema *inner = calloc(1, (children + 1) * (sizeof *inner + sizeof(void *)) +
                                              sizes[0] + sizes[1] + sizes[2]);
    *to = (struct ArrowSchema){0};
    if (!inner)
        return false;
    *to = (struct ArrowSchema){.flags = from->flags,
                               .n_children = from->n_children,
                               .children = (struct ArrowSchema **)(inner + children + 1),
                               .dictionary = from->dictionary ? &inner[children] : NULL,
                               .release = release_schema,
                               .private_data = inner};
    char *end = (char *)(to->children + children);
    to->metadata = append(&end, from->metadata, sizes[0]);
    to->format = append(&end, from->format, sizes[1]);
    to->name = append(&end, name, sizes[2]);
    bool copied = !from->dictionary || copy_schema(from->dictionary, to->dictionary);
    for (size_t i = 0; i < children; i++)
        copied &= copy_schema(from->children[i], to->children[i] = &inner[i]);
    if (!copied)
        release_schema(to);
    return copied;
}

/* ---- Arrays ---- */

typedef struct {
    sj_owned_column *column;    /* NULL for a record batch */
    struct ArrowArray inner[1]; /* the children, and then the dictionary; pointers follow them */
} array_block;

static void release_array(struct ArrowArray *array) {
    array_block *block = array->private_data;
    struct ArrowArray *inner = block->inner;
    for (int64_t i = 0; i <= array->n_children; i++)
        if (inner[i].release)
            inner[i].release(&inner[i]);
    sj_owned_column_release(block->column);
    free(block);
    array->release = NULL;
}

/* An array whose buffers are all NULL, and whose children are not filled in. */
static bool open_array(struct ArrowArray *array, size_t length, size_t buffers, size_t children) {
    array_block *block = calloc(1, sizeof *block + children * (sizeof *array + sizeof(void *)) +
                                       buffers * sizeof(void *));
    *array = (struct ArrowArray){0};
    if (!block)
        return false;
    struct ArrowArray *inner = block->inner,
                      **pointers = (struct ArrowArray **)(inner + children + 1);
    *array = (struct ArrowArray){.length = (int64_t)length,
                                 .n_buffers = (int64_t)buffers,
                                 .n_children = (int64_t)children,
                                 .buffers = (const void **)(pointers + children),
                                 .children = pointers,
                                 .release = release_array,
                                 .private_data = block};
    for (size_t i = 0; i < children; i++)
        pointers[i] = &inner[i];
    return true;
}

/* Some readers want a buffer even where an array has no bytes. */
static const void *or_zeros(const void *buffer) {
    static _Alignas(SJ_LINE) const char ZEROS[SJ_LINE];
    return buffer ? buffer : ZEROS;
}

static bool export_flat(sj_owned_column *owner, const sj_column *chunk, sj_layout layout,
                        struct ArrowArray *array) {
    const size_t data = layout == SJ_LAYOUT_VIEWS ? chunk->data_count : layout == SJ_LAYOUT_OFFSETS;
    const size_t buffers = layout == SJ_LAYOUT_NONE ? 0 : 2 + data + (layout == SJ_LAYOUT_VIEWS);
    if (!open_array(array, chunk->length, buffers, 0))
        return false;
    ((array_block *)array->private_data)->column = sj_owned_column_share(owner);
    if (layout == SJ_LAYOUT_NONE) {
        array->null_count = array->length;
        return true;
    }
    array->offset = chunk->length ? (int64_t)chunk->offset : 0;
    array->null_count = chunk->validity ? -1 : 0;
    array->buffers[0] = chunk->validity;
    array->buffers[1] = or_zeros(chunk->length ? chunk->values : NULL);
    for (size_t i = 0; i < data; i++)
        array->buffers[2 + i] = or_zeros(chunk->data ? chunk->data[i] : NULL);
    if (layout == SJ_LAYOUT_VIEWS)
        array->buffers[2 + data] = or_zeros(chunk->data_sizes);
    return true;
}

/* ---- Streams ---- */

typedef struct {
    sj_owned_column *column;
    size_t chunk, row; /* the next row to export, within its chunk */
} column_position;

typedef struct {
    struct ArrowSchema schema;
    size_t rows_left, count;
    column_position columns[];
} exporter;

/* Exports the column's next `length` rows, which lie in one chunk. */
static bool export_rows(column_position *at, size_t length, struct ArrowArray *array) {
    sj_owned_column *column = at->column;
    sj_column part = column->chunks[at->chunk];
    part.offset += at->row;
    part.length = length;
    at->row += length;
    if (!export_flat(column, &part, column->storage.layout, array))
        return false;
    array->dictionary = part.dictionary ? ((array_block *)array->private_data)->inner : NULL;
    return !part.dictionary ||
           export_flat(column, part.dictionary, column->dictionary.layout, array->dictionary);
}

static bool is_table(const struct ArrowSchema *schema) {
    return strcmp(schema->format, "+s") == 0;
}

/* A batch ends wherever a chunk of any column does. */
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    exporter *self = stream->private_data;
    size_t length = self->rows_left;
    *array = (struct ArrowArray){0};
    if (!length)
        return 0;
    for (column_position *at = self->columns; at < self->columns + self->count; at++) {
        for (; at->row == at->column->chunks[at->chunk].length; at->row = 0)
            at->chunk++;
        length = sj_min(length, at->column->chunks[at->chunk].length - at->row);
    }
    self->rows_left -= length;
    const bool table = is_table(&self->schema);
    bool exported = !table || open_array(array, length, 1, self->count);
    for (size_t i = 0; i < self->count && exported; i++)
        exported = export_rows(&self->columns[i], length, table ? array->children[i] : array);
    if (!exported && array->release)
        array->release(array);
    return exported ? 0 : ENOMEM;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    return copy_schema(&((exporter *)stream->private_data)->schema, schema) ? 0 : ENOMEM;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "out of memory exporting a table";
}

static void release_stream(struct ArrowArrayStream *stream) {
    exporter *self = stream->private_data;
    for (size_t i = 0; i < self->count; i++)
        sj_owned_column_release(self->columns[i].column);
    release_schema(&self->schema);
    free(self);
    stream->release = NULL;
}

sj_status sj_export_columns(sj_owned_column *const *columns, const struct ArrowSchema *schema,
                            size_t rows, struct ArrowArrayStream *stream, sj_error *error) {
    const size_t count = is_table(schema) ? (size_t)schema->n_children : 1;
    exporter *self = malloc(sizeof *self + count * sizeof *self->columns);
    if (!self || !copy_schema(schema, &self->schema)) {
        free(self);
        return sj_refuse(error, SJ_NO_MEMORY, "%s", get_last_error(stream));
    }
    self->rows_left = rows;
    self->count = count;
    for (size_t i = 0; i < count; i++)
        self->columns[i] = (column_position){sj_owned_column_share(columns[i]), 0, 0};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    return SJ_OK;
}
