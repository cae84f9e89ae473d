#include "partition/partitioner.h"

enum {
    /* A list has about this many blocks, until they reach SJ_BATCH rows. That bounds the room left
       unused. */
    BLOCKS_PER_LIST = 8,
    SHORT_LIST = 256, /* rows */
    /* A list's descriptors (sj_block) are allocated several at a time, so that reading the list
     * does not miss the cache on each one. */
    MOST_DESCRIPTORS_AT_ONCE = 32,
};

/* The capacity of a block for a list of `list_rows` rows: a power of two. Short lists get
 * relatively larger blocks, since each block has a fixed cost and they can waste little room. */
static size_t block_rows(size_t list_rows) {
    const size_t rows = sj_clamp(sj_max(list_rows / BLOCKS_PER_LIST, sj_min(list_rows, SHORT_LIST)),
                                 SJ_COMBINE, SJ_BATCH);
    return (size_t)1 << (sj_bit_width(rows) - 1);
}

/* Adds a block to a destination's list, and points its tail there. The block is counted as full
 * from the start; sj_partitioner_finish corrects the last one of each list. */
static bool extend(sj_scatter *scatter, uint32_t destination) {
    sj_partitioner *self = (sj_partitioner *)scatter;
    sj_block_list *list = &self->lists[destination];
    const size_t descriptors =
        list->spare ? list->spare : sj_clamp(list->rows / SJ_BATCH, 1, MOST_DESCRIPTORS_AT_ONCE);
    sj_block *block =
        list->spare ? list->last + 1 : sj_arena_allocate(self->arena, descriptors * sizeof *block);
    const size_t capacity = sj_max(self->least_block, block_rows(list->rows));
    char *codes = sj_arena_allocate(self->arena, capacity * (self->width + sizeof(uint32_t)));
    if (!block || !codes)
        return false;
    uint32_t *rows = (uint32_t *)(codes + capacity * self->width);

    list->spare = descriptors - 1;
    *block = (sj_block){.batch = sj_batch_of(codes, rows, capacity)};
    if (list->last)
        list->last->next = block;
    else
        list->first = block;
    list->last = block;
    list->rows += capacity;
    scatter->tails[destination] = (sj_tail){codes, rows, rows + capacity};
    return true;
}

bool sj_partitioner_init(sj_partitioner *partitioner, const sj_primitives *simd, size_t width,
                         size_t destinations, size_t expected_rows, bool streaming, sj_arena *arena,
                         sj_arena *temporary) {
    const size_t buffered = destinations * SJ_COMBINE;
    *partitioner = (sj_partitioner){
        {.extend = extend, .streaming = streaming}, simd, arena, width, destinations};
    sj_scatter *scatter = &partitioner->scatter;
    scatter->next = sj_arena_allocate(temporary, destinations * sizeof *scatter->next);
    scatter->codes = sj_arena_allocate(temporary, buffered * width);
    scatter->rows = sj_arena_allocate(temporary, buffered * sizeof *scatter->rows);
    scatter->tails = sj_arena_zeroed(temporary, destinations * sizeof *scatter->tails);
    partitioner->lists = sj_arena_zeroed(arena, destinations * sizeof *partitioner->lists);
    partitioner->least_block = block_rows(destinations == 1 ? expected_rows * BLOCKS_PER_LIST
                                                            : expected_rows / destinations);
    if (sj_failed(arena->budget->outcome))
        return false;
    for (size_t d = 0; d < destinations; d++)
        scatter->next[d] = (uint32_t)(d * SJ_COMBINE);
    return true;
}

/* Copies rows straight to a destination's blocks, bypassing the write-combining buffers. */
static void append(sj_partitioner *self, uint32_t destination, sj_batch batch) {
    sj_tail *tail = &self->scatter.tails[destination];
    for (size_t done = 0, n = 0; done < batch.count; done += n) {
        if (tail->rows == tail->rows_end && !extend(&self->scatter, destination))
            return;
        n = sj_min(batch.count - done, (size_t)(tail->rows_end - tail->rows));
        memcpy(tail->codes, sj_advance(batch.codes, done, self->width), n * self->width);
        memcpy(tail->rows, batch.rows + done, n * sizeof *batch.rows);
        tail->codes += n * self->width;
        tail->rows += n;
    }
}

void sj_partitioner_add(sj_partitioner *partitioner, sj_batch batch, const uint32_t *destinations) {
    if (partitioner->destinations == 1)
        append(partitioner, 0, batch);
    else
        partitioner->simd->scatter(partitioner->width, &partitioner->scatter, batch, destinations);
}

void sj_partitioner_finish(sj_partitioner *partitioner) {
    const sj_scatter *scatter = &partitioner->scatter;
    for (uint32_t d = 0; d < partitioner->destinations; d++) {
        const size_t first = (size_t)d * SJ_COMBINE;
        const void *codes = sj_advance(scatter->codes, first, partitioner->width);
        append(partitioner, d, sj_batch_of(codes, scatter->rows + first, scatter->next[d] - first));
        sj_block_list *list = &partitioner->lists[d];
        if (list->last) {
            const size_t unused = (size_t)(scatter->tails[d].rows_end - scatter->tails[d].rows);
            list->last->batch.count -= unused;
            list->rows -= unused;
        }
    }
    partitioner->simd->fence();
}

void sj_partitioner_split(sj_partitioner *partitioner, sj_batch batch) {
    uint32_t destinations[SJ_BATCH + SJ_SLACK];
    if (partitioner->destinations > 1)
        partitioner->simd->scale(partitioner->width, batch.codes, batch.count, 1,
                                 (uint32_t)partitioner->destinations, 1, destinations);
    sj_partitioner_add(partitioner, batch, destinations);
}
