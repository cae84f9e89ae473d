/* Inputs from the Arrow C data and stream interfaces. Only the key columns are kept or looked at.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "skewjoin/arrow.h"

typedef struct {
    sj_input input; /* first: the public pointer casts back */
    size_t children[SJ_MAX_KEYS];
    char *extensions[SJ_MAX_KEYS];
    struct ArrowSchema schema; /* owned if it came from a stream */
    size_t capacity;           /* in chunks, of the next three */
    sj_column *columns, *dictionaries;
    struct ArrowArray *arrays; /* moved out of a stream's batches */
} imported;

static sj_status out_of_memory(sj_error *error) {
    sj_refuse(error, SJ_NO_MEMORY, "out of memory reading Arrow data");
    return SJ_NO_MEMORY;
}

typedef struct {
    const char *text;
    int size;
} counted_text;

static counted_text next_text(const char **cursor) {
    const counted_text next = {*cursor + 4, (int)sj_load(*cursor, 0, 4)};
    *cursor = next.text + next.size;
    return next;
}

static counted_text find_metadata(const char *metadata, const char *wanted) {
    const char *cursor = metadata ? metadata + 4 : NULL;
    for (size_t entries = metadata ? sj_load(metadata, 0, 4) : 0; entries > 0; entries--) {
        const counted_text key = next_text(&cursor), value = next_text(&cursor);
        if ((size_t)key.size == strlen(wanted) && memcmp(key.text, wanted, strlen(wanted)) == 0)
            return value;
    }
    return (counted_text){"", 0};
}

/* An extension's parameters are part of its meaning: periods of days are not periods of months. */
static bool read_extension(const struct ArrowSchema *field, char **extension) {
    const counted_text name = find_metadata(field->metadata, "ARROW:extension:name");
    const counted_text parameters = find_metadata(field->metadata, "ARROW:extension:metadata");
    const size_t size = (size_t)name.size + (size_t)parameters.size + 1;
    if (name.size && (*extension = malloc(size)))
        (void)snprintf(*extension, size, "%.*s%.*s", name.size, name.text, parameters.size,
                       parameters.text);
    return !name.size || *extension;
}

static const char *name_of(const struct ArrowSchema *field) {
    return field->name ? field->name : "";
}

static sj_status find_key(const struct ArrowSchema *schema, const char *name, size_t *child,
                          sj_error *error) {
    size_t matches = 0;
    for (size_t i = 0; i < (size_t)schema->n_children; i++)
        if (strcmp(name_of(schema->children[i]), name) == 0) {
            *child = i;
            matches++;
        }
    if (matches == 1)
        return SJ_OK;
    sj_refuse(error, SJ_INVALID, "%s named \"%s\"; the columns are",
              matches ? "several columns are" : "no column is", name);
    for (int64_t i = 0; i < schema->n_children; i++)
        sj_error_append(error, "%s \"%s\"", i ? "," : "", name_of(schema->children[i]));
    return SJ_INVALID;
}

static sj_status find_keys(imported *self, const struct ArrowSchema *schema,
                           const char *const *names, size_t keys, sj_error *error) {
    if (keys == 0 || keys > SJ_MAX_KEYS) {
        sj_refuse(error, SJ_INVALID, "%zu keys were named; a join takes 1 to %d", keys,
                  SJ_MAX_KEYS);
        return SJ_INVALID;
    }
    if (strcmp(schema->format, "+s") != 0) {
        sj_refuse(error, SJ_INVALID, "expected a table, but got a single column");
        return SJ_INVALID;
    }
    self->input.keys = keys;
    for (size_t key = 0; key < keys; key++) {
        const sj_status status = find_key(schema, names[key], &self->children[key], error);
        if (status != SJ_OK)
            return status;
        if (!read_extension(schema->children[self->children[key]], &self->extensions[key]))
            return out_of_memory(error);
    }
    return SJ_OK;
}

/* Without an array, an empty column of that type. */
static sj_column view_column(const struct ArrowSchema *field, const struct ArrowArray *array) {
    sj_column column = {.format = field->format};
    if (!array)
        return column;
    column.length = (size_t)array->length;
    column.offset = (size_t)array->offset;
    if (array->n_buffers >= 2) {
        column.validity = array->null_count != 0 ? array->buffers[0] : NULL;
        column.values = array->buffers[1];
    }
    if (array->n_buffers >= 3) {
        column.data = array->buffers + 2;
        column.data_count = (size_t)array->n_buffers - 3;
        column.data_sizes = array->buffers[array->n_buffers - 1];
    }
    return column;
}

static bool resize(void *pointer_to_array, size_t bytes) {
    void *array = NULL;
    memcpy(&array, pointer_to_array, sizeof array);
    array = realloc(array, bytes);
    if (array)
        memcpy(pointer_to_array, &array, sizeof array);
    return array != NULL;
}

static sj_status add_batch(imported *self, const struct ArrowSchema *schema,
                           const struct ArrowArray *batch, sj_error *error) {
    const size_t keys = self->input.keys, first = self->input.chunks * keys;
    if (batch && (batch->n_children != schema->n_children || batch->null_count > 0))
        return sj_refuse(error, SJ_INVALID, "a record batch %s",
                         batch->null_count > 0 ? "has NULL rows" : "does not fit its schema");
    if (self->input.chunks == self->capacity) {
        self->capacity = 2 * self->capacity + 1;
        if (!resize(&self->columns, self->capacity * keys * sizeof *self->columns) ||
            !resize(&self->dictionaries, self->capacity * keys * sizeof *self->dictionaries) ||
            !resize(&self->arrays, self->capacity * keys * sizeof *self->arrays))
            return out_of_memory(error);
    }
    for (size_t key = 0; key < keys; key++) {
        const struct ArrowSchema *field = schema->children[self->children[key]];
        const struct ArrowArray *array = batch ? batch->children[self->children[key]] : NULL;
        if (array && array->length < batch->offset + batch->length)
            return sj_refuse(error, SJ_INVALID, "column \"%s\" is shorter than its record batch",
                             name_of(field));
        sj_column *column = &self->columns[first + key];
        *column = view_column(field, array);
        column->extension = self->extensions[key];
        if (batch) {
            column->offset += (size_t)batch->offset;
            column->length = (size_t)batch->length;
        }
        self->dictionaries[first + key] =
            field->dictionary ? view_column(field->dictionary, array ? array->dictionary : NULL)
                              : (sj_column){0};
        self->arrays[first + key].release = NULL;
    }
    self->input.chunks++;
    return SJ_OK;
}

/* Arrow lets a consumer move children out of a batch, so the other columns can go at once. */
static void keep_key_arrays(imported *self, struct ArrowArray *batch) {
    for (size_t key = 0; key < self->input.keys; key++) {
        struct ArrowArray *child = batch->children[self->children[key]];
        self->arrays[(self->input.chunks - 1) * self->input.keys + key] = *child;
        child->release = NULL;
    }
}

static sj_status stream_failure(struct ArrowArrayStream *stream, int code, sj_error *error) {
    const char *message = stream->get_last_error(stream);
    return sj_refuse(error, SJ_INVALID, "the Arrow stream failed: %s",
                     message ? message : strerror(code));
}

static sj_status read_stream(imported *self, struct ArrowArrayStream *stream,
                             const char *const *names, size_t keys, sj_error *error) {
    if (!stream->release)
        return sj_refuse(error, SJ_INVALID, "the Arrow stream has been released already");
    int code = stream->get_schema(stream, &self->schema);
    if (code)
        return stream_failure(stream, code, error);
    sj_status status = find_keys(self, &self->schema, names, keys, error);
    while (status == SJ_OK) {
        struct ArrowArray batch = {0};
        code = stream->get_next(stream, &batch);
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

static sj_status conclude(imported *self, sj_status status, sj_input **input) {
    *input = NULL;
    if (status != SJ_OK) {
        sj_input_release((sj_input *)self);
        return status;
    }
    /* The arrays have stopped moving, so pointers into them now hold. */
    for (size_t i = 0; i < self->input.chunks * self->input.keys; i++)
        if (self->dictionaries[i].format)
            self->columns[i].dictionary = &self->dictionaries[i];
    self->input.columns = self->columns;
    *input = &self->input;
    return SJ_OK;
}

sj_status sj_input_from_stream(struct ArrowArrayStream *stream, const char *const *names,
                               size_t keys, sj_input **input, sj_error *error) {
    imported *self = calloc(1, sizeof *self);
    return conclude(
        self, self ? read_stream(self, stream, names, keys, error) : out_of_memory(error), input);
}

sj_status sj_input_from_batch(const struct ArrowSchema *schema, const struct ArrowArray *batch,
                              const char *const *names, size_t keys, sj_input **input,
                              sj_error *error) {
    imported *self = calloc(1, sizeof *self);
    sj_status status = self ? find_keys(self, schema, names, keys, error) : out_of_memory(error);
    if (status == SJ_OK)
        status = add_batch(self, schema, batch, error);
    return conclude(self, status, input);
}

void sj_input_release(sj_input *input) {
    imported *self = (imported *)input;
    if (!self)
        return;
    for (size_t i = 0; i < input->chunks * input->keys; i++)
        if (self->arrays[i].release)
            self->arrays[i].release(&self->arrays[i]);
    for (size_t key = 0; key < input->keys; key++)
        free(self->extensions[key]);
    if (self->schema.release)
        self->schema.release(&self->schema);
    free(self->columns);
    free(self->dictionaries);
    free(self->arrays);
    free(self);
}
