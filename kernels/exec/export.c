/* A result's row numbers as an Arrow stream. */
#include <errno.h>
#include <stdlib.h>

#include "exec/result.h"
#include "skewjoin/arrow.h"

static const uint8_t ALL_NULL[SJ_LONGEST_CHUNK / 8];

typedef struct {
    sj_result *result;
    sj_side side;
    size_t next_chunk;
    const void *buffers[2];
} holder;

static holder *hold(sj_result *result, sj_side side) {
    holder *self = calloc(1, sizeof *self);
    if (self)
        *self = (holder){.result = sj_result_share(result), .side = side};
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
    *schema = (struct ArrowSchema){.format = "I",
                                   .name = sj_side_name(((holder *)stream->private_data)->side),
                                   .flags = ARROW_FLAG_NULLABLE,
                                   .release = release_schema};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    holder *self = stream->private_data;
    *array = (struct ArrowArray){0};
    if (self->next_chunk == self->result->chunk_count)
        return 0;
    holder *owner = hold(self->result, self->side);
    if (!owner)
        return ENOMEM;
    const sj_pairs *chunk = &self->result->chunks[self->next_chunk++];
    const uint32_t *const sides[2] = {chunk->left, chunk->right};
    const uint32_t *rows = sides[self->side];
    /* Arrow wants a buffer under NULLs but not its contents, so the other side's will do. */
    owner->buffers[0] = rows ? NULL : ALL_NULL;
    owner->buffers[1] = rows ? rows : sides[sj_other(self->side)];
    *array = (struct ArrowArray){.length = (int64_t)chunk->count,
                                 .null_count = rows ? 0 : (int64_t)chunk->count,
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

sj_status sj_result_export(sj_result *result, sj_side side, struct ArrowArrayStream *stream,
                           sj_error *error) {
    if (side != SJ_LEFT && side != SJ_RIGHT)
        return sj_refuse(error, SJ_INVALID, "side must be SJ_LEFT or SJ_RIGHT");
    holder *self = hold(result, side);
    if (!self)
        return sj_refuse(error, SJ_NO_MEMORY, "%s", get_last_error(stream));
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    return SJ_OK;
}
