/* A table of three rows as an Arrow stream, and reading strings back. It needs only the public
 * headers. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "skewjoin/tables.h"

enum { COLUMNS = 2, ROWS = 3 };

/* A stream of one batch, with the columns k (int64) and s (string). */
typedef struct {
    const int64_t *keys;
    const int32_t *offsets;
    const char *text;

    struct ArrowSchema fields[COLUMNS], *field_list[COLUMNS];
    struct ArrowArray arrays[COLUMNS], *array_list[COLUMNS];
    const void *buffers[COLUMNS][3];
    bool given;
    int unreleased;
} table;

static inline void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static inline void release_array(struct ArrowArray *array) {
    for (int64_t c = 0; c < array->n_children; c++)
        if (array->children[c]->release)
            array->children[c]->release(array->children[c]);
    ((table *)array->private_data)->unreleased--;
    array->release = NULL;
}

static inline int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    table *self = stream->private_data;
    for (size_t c = 0; c < COLUMNS; c++) {
        self->fields[c] =
            (struct ArrowSchema){c ? "u" : "l", c ? "s" : "k", .release = release_schema};
        self->field_list[c] = &self->fields[c];
    }
    *out = (struct ArrowSchema){"+s", .n_children = COLUMNS, .children = self->field_list,
                                .release = release_schema};
    return 0;
}

static inline int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    table *self = stream->private_data;
    *out = (struct ArrowArray){0};
    if (self->given)
        return 0;
    self->given = true;
    self->unreleased = COLUMNS + 1;
    self->buffers[0][1] = self->keys;
    self->buffers[1][1] = self->offsets;
    self->buffers[1][2] = self->text;
    for (size_t c = 0; c < COLUMNS; c++) {
        self->arrays[c] =
            (struct ArrowArray){ROWS, .n_buffers = c ? 3 : 2, .buffers = self->buffers[c],
                                .release = release_array, .private_data = self};
        self->array_list[c] = &self->arrays[c];
    }
    *out = (struct ArrowArray){ROWS,
                               .n_buffers = 1,
                               .n_children = COLUMNS,
                               .buffers = self->buffers[0],
                               .children = self->array_list,
                               .release = release_array,
                               .private_data = self};
    return 0;
}

static inline void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

/* Appends a row's string and a comma to `text`, with "-" for NULL. */
static inline void describe(const struct ArrowArray *strings, size_t row, char *text) {
    const int32_t *offsets = strings->buffers[1];
    const size_t at = (size_t)strings->offset + row;
    if (strings->buffers[0] && !(((const uint8_t *)strings->buffers[0])[at / 8] >> at % 8 & 1))
        sprintf(strchr(text, 0), "-,");
    else
        sprintf(strchr(text, 0), "%.*s,", offsets[at + 1] - offsets[at],
                (const char *)strings->buffers[2] + offsets[at]);
}

static const int32_t SOUND[] = {0, 1, 3, 6};

/* Rank r has the left keys 5 6 5 and the right keys 4 5 7, each plus 10 r. */
typedef struct {
    int64_t keys[2][ROWS];
    table tables[2];
    struct ArrowArrayStream streams[2];
} rank_tables;

static inline void open_rank_tables(rank_tables *self, unsigned rank) {
    const int64_t shift = 10 * (int64_t)rank;
    *self = (rank_tables){{{5 + shift, 6 + shift, 5 + shift}, {4 + shift, 5 + shift, 7 + shift}}};
    for (size_t side = 0; side < 2; side++) {
        self->tables[side] = (table){self->keys[side], SOUND, side ? "xyyzzz" : "abbccc"};
        self->streams[side] = (struct ArrowArrayStream){get_schema, get_next, NULL, release_stream,
                                                        &self->tables[side]};
    }
}

/* Describes the right table's strings in a joined one, and releases it. */
static inline void describe_right_strings(struct ArrowArrayStream *joined, char *text) {
    if (!joined->release)
        return;
    for (struct ArrowArray batch; !joined->get_next(joined, &batch) && batch.release;
         batch.release(&batch))
        for (size_t row = 0; row < (size_t)batch.length; row++)
            describe(batch.children[2], row, text);
    joined->release(joined);
}
