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
static void append(sj_partitioner *self, uint32_t destination, sj_batch batch, bool streaming) {
    sj_tail *tail = &self->scatter.tails[destination];
    for (size_t done = 0, n = 0; done < batch.count; done += n) {
        if (tail->rows == tail->rows_end && !extend(&self->scatter, destination))
            return;
        n = sj_min(batch.count - done, (size_t)(tail->rows_end - tail->rows));
        const void *codes = sj_advance(batch.codes, done, self->width);
        if (streaming) {
            self->simd->stream((uint32_t *)tail->codes, codes, n * self->width / sizeof(uint32_t));
            self->simd->stream(tail->rows, batch.rows + done, n);
        } else {
            memcpy(tail->codes, codes, n * self->width);
            memcpy(tail->rows, batch.rows + done, n * sizeof *batch.rows);
        }
        tail->codes += n * self->width;
        tail->rows += n;
    }
}

static sj_batch buffered_rows(const sj_partitioner *self, uint32_t destination) {
    const sj_scatter *scatter = &self->scatter;
    const size_t first = (size_t)destination * SJ_COMBINE;
    return sj_batch_of(sj_advance(scatter->codes, first, self->width), scatter->rows + first,
                       scatter->next[destination] - first);
}

/* Adds a whole batch to one destination, and leaves its buffer as the scatter would have. */
static void add_together(sj_partitioner *self, uint32_t destination, sj_batch batch) {
    sj_scatter *scatter = &self->scatter;
    uint32_t *next = &scatter->next[destination];
    for (size_t done = 0, n = 0; done < batch.count; done += n) {
        const void *codes = sj_advance(batch.codes, done, self->width);
        const size_t waiting = *next % SJ_COMBINE, rest = batch.count - done;
        if (!waiting && rest >= SJ_COMBINE) {
            n = rest - rest % SJ_COMBINE;
            append(self, destination, sj_batch_of(codes, batch.rows + done, n), scatter->streaming);
            continue;
        }
        n = sj_min(rest, SJ_COMBINE - waiting);
        memcpy((char *)scatter->codes + *next * self->width, codes, n * self->width);
        memcpy(scatter->rows + *next, batch.rows + done, n * sizeof *batch.rows);
        *next += (uint32_t)n;
        if (waiting + n == SJ_COMBINE) {
            append(self, destination, buffered_rows(self, destination), scatter->streaming);
            *next -= SJ_COMBINE;
        }
    }
}

/* A destination that seems to have a third of the rows, to judge by a few of them; or SJ_MISS. */
static uint32_t popular_destination(const uint32_t *destinations, size_t n) {
    enum { LEAST_ROWS = 128, LOOKED_AT = 32, CANDIDATES = 3 };
    if (n < LEAST_ROWS)
        return SJ_MISS;
    for (size_t candidate = 0; candidate < CANDIDATES; candidate++) {
        uint32_t same = 0;
        for (size_t i = n - LOOKED_AT; i < n; i++)
            same += destinations[i] == destinations[candidate];
        if (3 * same > LOOKED_AT)
            return destinations[candidate];
    }
    return SJ_MISS;
}

const sj_codes sj_no_codes;

static sj_batch select_rows(const sj_partitioner *self, sj_batch all, const sj_mask *mask,
                            sj_codes *codes, uint32_t *rows) {
    const bool has_codes = all.codes != &sj_no_codes;
    if (has_codes)
        self->simd->compress(self->width, all.codes, mask, all.count, codes);
    return sj_batch_of(has_codes ? codes : all.codes, rows,
                       self->simd->compress(4, all.rows, mask, all.count, rows));
}

/* In a scatter, each row waits for the last one that had its destination. So the rows of a popular
 * destination are taken out first, with vectors. */
static void add_skewed(sj_partitioner *self, sj_batch batch, const uint32_t *destinations,
                       uint32_t popular) {
    const sj_primitives *simd = self->simd;
    sj_codes codes[2];
    uint32_t rows[2][SJ_BATCH + SJ_SLACK], others[SJ_BATCH + SJ_SLACK];
    for (; popular != SJ_MISS; popular = popular_destination(destinations, batch.count)) {
        const size_t n = batch.count;
        sj_mask mask = {0};
        const size_t count = simd->equals(destinations, n, popular, &mask);
        if (count == n) {
            add_together(self, popular, batch);
            return;
        }
        add_together(self, popular, select_rows(self, batch, &mask, &codes[0], rows[0]));
        sj_mask_invert(&mask);
        const sj_ahead ahead = {batch.ahead.from, batch.ahead.step * n / (n - count)};
        batch = select_rows(self, batch, &mask, &codes[1], rows[1]);
        batch.ahead = ahead;
        simd->compress(4, destinations, &mask, n, others);
        destinations = others;
    }
    simd->scatter(self->width, &self->scatter, batch, destinations);
}

void sj_partitioner_add(sj_partitioner *partitioner, sj_batch batch, const uint32_t *destinations) {
    if (partitioner->destinations == 1) {
        append(partitioner, 0, batch, false);
        return;
    }
    const uint32_t popular = popular_destination(destinations, batch.count);
    if (popular != SJ_MISS)
        add_skewed(partitioner, batch, destinations, popular);
    else
        partitioner->simd->scatter(partitioner->width, &partitioner->scatter, batch, destinations);
}

void sj_partitioner_finish(sj_partitioner *partitioner) {
    const sj_scatter *scatter = &partitioner->scatter;
    for (uint32_t d = 0; d < partitioner->destinations; d++) {
        append(partitioner, d, buffered_rows(partitioner, d), false);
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
    if (partitioner->destinations != 1)
        partitioner->simd->scale(partitioner->width, batch.codes, batch.count, 1,
                                 (uint32_t)partitioner->destinations, 1, destinations);
    sj_partitioner_add(partitioner, batch, destinations);
}
