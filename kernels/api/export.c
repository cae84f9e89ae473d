/* A result's row numbers as an Arrow stream. */
#include <errno.h>
#include <stdlib.h>

#include "api/result.h"
#include "skewjoin/arrow.h"

static const uint8_t ALL_NULL[SJ_LONGEST_CHUNK / 8];

/* The private data of a stream, or of one of its arrays. Each keeps the result alive. */
typedef struct {
    sj_result *result;
    size_t table;           /* the side of a join, or the table of a chain */
    size_t next_chunk;      /* of a stream */
    const void *buffers[2]; /* of an array */
} holder;

static holder *hold(sj_result *result, size_t table) {
    holder *self = calloc(1, sizeof *self);
    if (self)
        *self = (holder){.result = sj_result_share(result), .table = table};
    return self;
}

static void let_go(holder *self) {
    sj_result_release(self->result);
    free(self);
}

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    let_go(array->private_data);
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    let_go(stream->private_data);
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    (void)stream;
    *schema = (struct ArrowSchema){
        .format = "I", .name = "row", .flags = ARROW_FLAG_NULLABLE, .release = release_schema};
    return 0;
}

static sj_column chunk_of(const sj_result *result, size_t chunk, size_t table) {
    if (result->joins)
        return result->rows.columns[chunk * result->rows.keys + table];
    const sj_pairs *pairs = &result->chunks[chunk];
    const uint32_t *const sides[2] = {pairs->left, pairs->right};
    /* Arrow needs a values buffer even for an array of NULLs, but never reads it. So a side without
     * rows borrows the other side's buffer. */
    return (sj_column){"I", pairs->count, sides[table] ? sides[table] : sides[!table],
                       .validity = sides[table] ? NULL : ALL_NULL};
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    holder *self = stream->private_data;
    const sj_result *result = self->result;
    *array = (struct ArrowArray){0};
    if (self->next_chunk == (result->joins ? result->rows.chunks : result->chunk_count))
        return 0;
    holder *owner = hold(self->result, self->table);
    if (!owner)
        return ENOMEM;
    const sj_column chunk = chunk_of(result, self->next_chunk++, self->table);
    owner->buffers[0] = chunk.validity;
    owner->buffers[1] = chunk.values;
    const int64_t length = (int64_t)chunk.length, nulls = chunk.validity == ALL_NULL ? length : -1;
    *array = (struct ArrowArray){.length = length,
                                 .null_count = chunk.validity ? nulls : 0,
                                 .n_buffers = 2,
                                 .buffers = owner->buffers,
                                 .release = release_array,
                                 .private_data = owner};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "out of memory exporting row numbers";
}

sj_status sj_result_export(sj_result *result, size_t table, struct ArrowArrayStream *stream,
                           sj_error *error) {
    if (table >= (result->joins ? result->rows.keys : 2))
        return sj_refuse(error, SJ_INVALID, "the result has no table %zu", table);
    holder *self = hold(result, table);
    if (!self)
        return sj_refuse(error, SJ_NO_MEMORY, "%s", get_last_error(stream));
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    return SJ_OK;
}
