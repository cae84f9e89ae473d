/* A source: one side's input, checked, with an index from row numbers to chunks. */
#pragma once

#include "arrow/type.h"
#include "base/arena.h"

typedef struct {
    const sj_input *input;
    size_t rows;
    size_t *starts;    /* each chunk's first row, then `rows` */
    size_t *landmarks; /* landmarks[i] is the chunk that holds row i << landmark_shift */
    unsigned landmark_shift;
} sj_source;

SJ_INLINE const char *sj_side_name(sj_side side) {
    return side == SJ_LEFT ? "left" : "right";
}

/* Checks all that can be checked without reading each row, and counts the rows. */
sj_status sj_source_check(const sj_input *input, sj_side side, size_t *rows, sj_error *error);

/* The same for one column, whose type this is. Returns NULL, or what is wrong with the chunk
 * *chunk. */
const char *sj_column_fault(const sj_input *input, size_t column, const sj_type *type,
                            size_t *chunk);

size_t sj_input_rows(const sj_input *input);
bool sj_same_type(const sj_column *a, const sj_column *b);

/* Whether two chunks have their strings' bytes in the same buffers, and whether two dictionaries
 * are the same. Both compare addresses only: chunks that share these usually each have their own
 * sj_column. */
bool sj_same_buffers(const sj_column *a, const sj_column *b, sj_layout layout);
bool sj_same_dictionary(const sj_column *a, const sj_column *b, sj_layout layout);

/* An input of `count` of a table's columns: those listed or, if `wanted` is NULL, the first. It has
 * no columns if the job has failed. */
sj_input sj_input_pick(const sj_input *table, const size_t *wanted, size_t count, sj_arena *arena);

bool sj_source_init(sj_source *source, const sj_input *input, sj_arena *arena);

/* The chunk that holds `row`. */
SJ_INLINE size_t sj_source_chunk(const sj_source *source, size_t row) {
    const size_t *landmark = &source->landmarks[row >> source->landmark_shift];
    size_t low = landmark[0], high = landmark[1];
    while (low < high) {
        const size_t middle = (low + high + 1) / 2;
        if (source->starts[middle] <= row)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

SJ_INLINE const sj_column *sj_source_column(const sj_source *source, size_t chunk, size_t key) {
    return &source->input->columns[chunk * source->input->keys + key];
}

bool sj_source_may_hold_nulls(const sj_source *source, size_t key);

/* Consecutive rows of one chunk. `first` counts from the start of the chunk. */
typedef struct {
    size_t chunk, first, count;
} sj_chunk_range;

/* The range that starts at row `begin`: at most SJ_BATCH rows, and none from `end` on. */
SJ_INLINE sj_chunk_range sj_source_range(const sj_source *source, size_t begin, size_t end) {
    const size_t chunk = sj_source_chunk(source, begin);
    return (sj_chunk_range){chunk, begin - source->starts[chunk],
                            sj_min(sj_min(end, source->starts[chunk + 1]) - begin, SJ_BATCH)};
}
