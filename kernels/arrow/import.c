/* Inputs from the Arrow C data and stream interfaces. Only the key columns are kept or looked at.
 *
 * A key is a column and the dictionaries within it: its levels. Run-end encoding counts as a
 * dictionary, with an entry for each run. */
#include "arrow/import.h"

#include <stdlib.h>

#include "arrow/decode.h"

/* One more level for the values, and another to detect too deep a nesting. */
enum { LEVELS = SJ_MOST_LEVELS + 2 };

/* What the schema says about a key. Its `levels` give the types only, and have no rows. */
typedef struct {
    const char *name;
    size_t child, depth; /* the key's position in the schema, and the levels in use */
    sj_column levels[LEVELS];
    bool is_runs[LEVELS];
    atomic_size_t holds; /* beyond the input's own */
} key_type;

/* The memory that one key of one chunk owns. A "batch" in this file is an Arrow record batch. */
typedef struct {
    struct ArrowArray array; /* moved out of a stream's batch */
    sj_column *dictionaries;
    uint8_t *validity; /* if the batch itself has NULL rows */
} holdings;

typedef struct {
    sj_input input;            /* must be first: sj_input_release casts it back */
    struct ArrowSchema schema; /* owned if it came from a stream */
    key_type *types;
    size_t capacity; /* of `columns` and `held`, in chunks */
    sj_column *columns;
    holdings *held;
    atomic_size_t holds; /* on all keys together, beyond the input's own */
} imported;

static sj_status out_of_memory(sj_error *error) {
    sj_refuse(error, SJ_NO_MEMORY, "out of memory reading Arrow data");
    return SJ_NO_MEMORY;
}

static const char *name_of(const struct ArrowSchema *field) {
    return field->name ? field->name : "";
}

const char **sj_schema_names(const struct ArrowSchema *schema) {
    const char **names = calloc((size_t)schema->n_children + 1, sizeof *names);
    if (names)
        for (size_t i = 0; i < (size_t)schema->n_children; i++)
            names[i] = name_of(schema->children[i]);
    return names;
}

sj_status sj_find_name(const char *const *names, size_t count, const char *wanted, size_t *position,
                       sj_error *error) {
    size_t matches = 0;
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], wanted) == 0) {
            *position = i;
            matches++;
        }
    if (matches == 1)
        return SJ_OK;
    sj_refuse(error, SJ_INVALID, "%s named \"%s\"; the columns are",
              matches ? "several columns are" : "no column is", wanted);
    for (size_t i = 0; i < count; i++)
        sj_error_append(error, "%s \"%s\"", i ? "," : "", names[i]);
    return SJ_INVALID;
}

static sj_status read_type(const struct ArrowSchema *field, key_type *key, sj_error *error) {
    key->name = name_of(field);
    for (; field && key->depth < LEVELS; key->depth++) {
        const char *runs = strcmp(field->format, "+r") == 0 && field->n_children == 2
                               ? sj_runs_format(field->children[0]->format)
                               : NULL;
        char *extension = NULL;
        if (!sj_read_extension(field->metadata, &extension))
            return out_of_memory(error);
        sj_column *level = &key->levels[key->depth];
        *level = (sj_column){.format = runs ? runs : field->format, .extension = extension};
        if (key->depth)
            level[-1].dictionary = level;
        key->is_runs[key->depth] = runs != NULL;
        field = runs ? field->children[1] : field->dictionary;
    }
    sj_type type;
    if (!sj_type_of(key->levels, &type))
        return sj_refuse(error, SJ_BAD_TYPE, "column \"%s\" has a type that cannot be joined: %s",
                         key->name, type.name);
    return SJ_OK;
}

static sj_status check_table(const struct ArrowSchema *schema, sj_error *error) {
    return strcmp(schema->format, "+s") == 0
               ? SJ_OK
               : sj_refuse(error, SJ_INVALID, "expected a table, but got a single column");
}

static sj_status find_keys(const struct ArrowSchema *schema, const char *const *names, size_t keys,
                           size_t *positions, sj_error *error) {
    if (keys == 0 || keys > SJ_MAX_KEYS)
        return sj_refuse(error, SJ_INVALID, "%zu keys were named; a join takes 1 to %d", keys,
                         SJ_MAX_KEYS);
    const char **all = sj_schema_names(schema);
    if (!all)
        return out_of_memory(error);
    sj_status status = SJ_OK;

    for (size_t key = 0; status == SJ_OK && key < keys; key++)
        status = sj_find_name(all, (size_t)schema->n_children, names[key], &positions[key], error);
    free((void *)all);
    return status;
}

static sj_status read_types(imported *self, const struct ArrowSchema *schema,
                            const size_t *positions, size_t keys, sj_error *error) {
    if (!(self->types = calloc(keys, sizeof *self->types)))
        return out_of_memory(error);
    self->input.keys = keys;
    sj_status status = SJ_OK;
    for (size_t key = 0; status == SJ_OK && key < keys; key++) {
        key_type *type = &self->types[key];
        type->child = positions ? positions[key] : key;
        status = read_type(schema->children[type->child], type, error);
    }
    return status;
}

/* A null_count of -1 means that nobody has counted. */
static const uint8_t *validity_of(const struct ArrowArray *array) {
    return array->null_count != 0 && array->n_buffers >= 1 ? array->buffers[0] : NULL;
}

static bool has_sane_extent(const struct ArrowArray *array) {
    return array && array->length >= 0 && array->offset >= 0 &&
           array->length <= INT64_MAX - array->offset;
}

static void view_buffers(sj_column *column, const struct ArrowArray *array) {
    column->length = (size_t)array->length;
    column->offset = (size_t)array->offset;
    if (array->n_buffers >= 2) {
        column->validity = validity_of(array);
        column->values = array->buffers[1];
    }
    if (array->n_buffers >= 3) {
        column->data = array->buffers + 2;
        column->data_count = (size_t)array->n_buffers - 3;
        column->data_sizes = array->buffers[array->n_buffers - 1];
    }
}

/* Points the column at its run ends, and narrows `entries` to the runs that its rows lie in. Many
 * chunks may be windows on one array, and every run that is kept gets checked. False if the runs
 * are malformed. */
static bool view_runs(sj_column *column, sj_column *entries, const struct ArrowArray *ends) {
    if (!has_sane_extent(ends) || ends->n_buffers < 2 || (size_t)ends->length > entries->length ||
        (ends->length && !ends->buffers[1]))
        return false;
    sj_type type;
    sj_type_of(column, &type);
    const size_t width = type.indices->width, runs = column->length ? (size_t)ends->length : 0;
    const void *all = runs ? sj_advance(ends->buffers[1], (size_t)ends->offset, width) : NULL;
    const size_t first = run_at(width, all, runs, column->offset);
    const size_t last = run_at(width, all, runs, column->offset + column->length - 1);
    if (column->length && (last == runs || first > last))
        return false;
    column->values = runs ? sj_advance(all, first, width) : NULL;
    entries->offset += first;
    entries->length = runs ? last + 1 - first : 0;
    return true;
}

/* Fills in the rows of `column` and its dictionaries. False if the arrays do not fit the type. */
static bool view_levels(const key_type *key, const struct ArrowArray *batch, sj_column *column,
                        sj_column *dictionaries) {
    const struct ArrowArray *array = batch->children[key->child];
    if (!has_sane_extent(array) || array->length < batch->offset + batch->length)
        return false;
    view_buffers(column, array);
    column->offset += (size_t)batch->offset;
    column->length = (size_t)batch->length;
    for (size_t level = 0; level + 1 < key->depth; level++) {
        const bool runs = key->is_runs[level];
        const struct ArrowArray *inner = !runs                    ? array->dictionary
                                         : array->n_children == 2 ? array->children[1]
                                                                  : NULL;
        if (!has_sane_extent(inner))
            return false;
        view_buffers(&dictionaries[level], inner);
        if (runs && !view_runs(column, &dictionaries[level], array->children[0]))
            return false;
        column = &dictionaries[level];
        array = inner;
    }
    return true;
}

/* Merges the record batch's own validity into the column's: every key of a NULL row is NULL,
 * whatever the column holds there. False if out of memory. */
static bool add_null_rows(sj_column *column, const struct ArrowArray *batch, holdings *held) {
    const uint8_t *rows = validity_of(batch);
    if (!rows)
        return true;
    if (!(held->validity = calloc(sj_divide_up(column->offset + column->length, 8) + 1, 1)))
        return false;
    for (size_t i = 0, at = column->offset; i < column->length; i++, at++) {
        const bool valid = sj_bit(rows, (size_t)batch->offset + i) &&
                           (!column->validity || sj_bit(column->validity, at));
        held->validity[at / 8] |= (uint8_t)(valid << at % 8);
    }
    column->validity = held->validity;
    return true;
}

static bool grow(imported *self) {
    self->capacity = 2 * self->capacity + 1;
    const size_t count = self->capacity * self->input.keys;
    sj_column *columns = realloc(self->columns, count * sizeof *columns);
    self->columns = columns ? columns : self->columns;
    holdings *held = realloc(self->held, count * sizeof *held);
    self->held = held ? held : self->held;
    return columns && held;
}

/* Copies the key's levels, still without rows: the first to `column`, and the others to
 * held->dictionaries. */
static bool copy_levels(const key_type *key, sj_column *column, holdings *held) {
    *column = key->levels[0];
    if (key->depth > 1 && !(held->dictionaries = calloc(key->depth - 1, sizeof *column)))
        return false;
    for (size_t level = 1; level < key->depth; level++) {
        column->dictionary = &held->dictionaries[level - 1];
        column = &held->dictionaries[level - 1];
        *column = key->levels[level];
    }
    return true;
}

/* Adds a record batch as one chunk. A NULL `batch` adds an empty chunk, which carries the types. */
static sj_status add_batch(imported *self, const struct ArrowSchema *schema,
                           const struct ArrowArray *batch, sj_error *error) {
    const size_t keys = self->input.keys, first = self->input.chunks * keys;
    if (batch && (!has_sane_extent(batch) || batch->n_children != schema->n_children))
        return sj_refuse(error, SJ_INVALID, "a record batch does not fit its schema");
    if (self->input.chunks == self->capacity && !grow(self))
        return out_of_memory(error);
    memset(&self->held[first], 0, keys * sizeof *self->held);
    self->input.chunks++;
    self->input.columns = self->columns;
    for (size_t key = 0; key < keys; key++) {
        const key_type *type = &self->types[key];
        sj_column *column = &self->columns[first + key];
        holdings *held = &self->held[first + key];
        if (!copy_levels(type, column, held))
            return out_of_memory(error);
        if (batch && !view_levels(type, batch, column, held->dictionaries))
            return sj_refuse(error, SJ_INVALID,
                             "column \"%s\" is shorter than its record batch, or lacks a part",
                             type->name);
        if (batch && !add_null_rows(column, batch, held))
            return out_of_memory(error);
    }
    return SJ_OK;
}

/* Moves the key arrays out of a record batch, as Arrow allows, so that the other columns can be
 * released at once. */
static void keep_key_arrays(imported *self, struct ArrowArray *batch) {
    for (size_t key = 0; key < self->input.keys; key++) {
        struct ArrowArray *child = batch->children[self->types[key].child];
        self->held[(self->input.chunks - 1) * self->input.keys + key].array = *child;
        child->release = NULL;
    }
}

static sj_status stream_failure(struct ArrowArrayStream *stream, int code, sj_error *error) {
    const char *message = stream->get_last_error(stream);
    return sj_refuse(error, SJ_INVALID, "the Arrow stream failed: %s",
                     message ? message : strerror(code));
}

sj_status sj_import_open(struct ArrowArrayStream *stream, sj_input **input, sj_error *error) {
    imported *self = calloc(1, sizeof *self);
    *input = (sj_input *)self;
    if (!self)
        return out_of_memory(error);
    if (!stream->release)
        return sj_refuse(error, SJ_INVALID, "the Arrow stream has been released already");
    const int code = stream->get_schema(stream, &self->schema);
    return code ? stream_failure(stream, code, error) : check_table(&self->schema, error);
}

const struct ArrowSchema *sj_import_schema(const sj_input *input) {
    return &((const imported *)input)->schema;
}

const struct ArrowSchema *sj_import_field(const sj_input *input, size_t column) {
    return sj_import_schema(input)->children[((const imported *)input)->types[column].child];
}

sj_status sj_import_read(sj_input *input, struct ArrowArrayStream *stream, const size_t *positions,
                         size_t count, sj_error *error) {
    imported *self = (imported *)input;
    sj_status status = read_types(self, &self->schema, positions, count, error);
    while (status == SJ_OK) {
        struct ArrowArray batch = {0};
        const int code = stream->get_next(stream, &batch);
        if (code)
            return stream_failure(stream, code, error);
        if (!batch.release)
            return self->input.chunks ? SJ_OK : add_batch(self, &self->schema, NULL, error);
        status = add_batch(self, &self->schema, &batch, error);
        if (status == SJ_OK)
            keep_key_arrays(self, &batch);
        batch.release(&batch);
    }
    return status;
}

/* Hands the input to the caller or, after a failure, releases it. */
static sj_status finish(sj_input *made, sj_status status, sj_input **input) {
    *input = status == SJ_OK ? made : NULL;
    if (status != SJ_OK)
        sj_input_release(made);
    return status;
}

sj_status sj_input_from_stream(struct ArrowArrayStream *stream, const char *const *names,
                               size_t keys, sj_input **input, sj_error *error) {
    size_t positions[SJ_MAX_KEYS] = {0};
    sj_input *made = NULL;
    sj_status status = sj_import_open(stream, &made, error);
    if (status == SJ_OK)
        status = find_keys(sj_import_schema(made), names, keys, positions, error);
    if (status == SJ_OK)
        status = sj_import_read(made, stream, positions, keys, error);
    return finish(made, status, input);
}

sj_status sj_input_from_batch(const struct ArrowSchema *schema, const struct ArrowArray *batch,
                              const char *const *names, size_t keys, sj_input **input,
                              sj_error *error) {
    size_t positions[SJ_MAX_KEYS] = {0};
    imported *self = calloc(1, sizeof *self);
    sj_status status = self ? check_table(schema, error) : out_of_memory(error);
    if (status == SJ_OK)
        status = find_keys(schema, names, keys, positions, error);
    if (status == SJ_OK)
        status = read_types(self, schema, positions, keys, error);
    if (status == SJ_OK)
        status = add_batch(self, schema, batch, error);
    return finish((sj_input *)self, status, input);
}

/* ---- Lifetimes. The last to let go of a key frees its arrays, and the last of all frees the rest.
 * ---- */

static void drop_key(imported *self, size_t key) {
    if (atomic_fetch_sub(&self->types[key].holds, 1) > 0)
        return;
    for (size_t chunk = 0; chunk < self->input.chunks; chunk++) {
        holdings *held = &self->held[chunk * self->input.keys + key];
        if (held->array.release)
            held->array.release(&held->array);
        free(held->dictionaries);
        free(held->validity);
    }
    for (size_t level = 0; level < self->types[key].depth; level++)
        free((void *)self->types[key].levels[level].extension);
}

static void drop_input(imported *self) {
    if (atomic_fetch_sub(&self->holds, 1) > 0)
        return;
    if (self->schema.release)
        self->schema.release(&self->schema);
    free(self->types);
    free(self->columns);
    free(self->held);
    free(self);
}

void sj_import_hold(const sj_input *input, size_t column) {
    imported *self = (imported *)input;
    atomic_fetch_add(&self->types[column].holds, 1);
    atomic_fetch_add(&self->holds, 1);
}

void sj_import_drop(const sj_input *input, size_t column) {
    drop_key((imported *)input, column);
    drop_input((imported *)input);
}

void sj_input_release(sj_input *input) {
    if (!input)
        return;
    for (size_t key = 0; key < input->keys; key++)
        drop_key((imported *)input, key);
    drop_input((imported *)input);
}
