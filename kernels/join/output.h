/* Where one thread's output rows go: counted, shown to the caller's callback, and collected. */
#pragma once

#include "base/arena.h"
#include "runtime/job.h"
#include "simd/primitives.h"

typedef enum { SJ_COLLECT, SJ_STREAM, SJ_COUNT_ONLY, SJ_PROFILE_ONLY } sj_mode;

/* Takes a join's pairs in place of its result, told by worker. Returns false if out of memory. */
typedef struct {
    bool (*take)(void *state, const sj_pairs *pairs, unsigned worker);
    void *state;
    size_t row_bytes; /* what it keeps for each pair */
} sj_relay;

/* What all threads of a join share. */
typedef struct {
    sj_mode mode;
    sj_job *job;
    const sj_primitives *simd;
    const sj_options *options;
    size_t expected_rows; /* for each thread */
    /* Hears of each chunk before it is allocated, and may fail the join. */
    void (*on_growth)(void *owner, size_t bytes);
    void *owner;
    sj_relay relay;
} sj_sink;

/* No collected chunk is longer. */
enum { SJ_LONGEST_CHUNK = 1 << 19 };

typedef struct sj_chunk {
    struct sj_chunk *next;
    uint32_t *rows[2];
    size_t count, capacity;
} sj_chunk;

/* Rows with both sides, with a left side only, and with a right side only travel apart. So a
 * missing partner costs neither a store nor a validity bit. */
typedef struct {
    uint32_t *waiting[2]; /* small batches gather here */
    size_t waiting_count;
    sj_chunk *open;
    size_t next_bytes;
} sj_output_lane;

typedef struct {
    const sj_sink *sink;
    sj_arena *arena;
    unsigned thread, worker;
    uint64_t rows;
    sj_output_lane lanes[3];
    sj_chunk *chunks; /* the newest first */
    sj_slab *slabs;   /* that hold them */
} sj_output;

/* Either of rows[] may be NULL. When only counting, they are not read. */
void sj_output_add(sj_output *output, const uint32_t *const rows[2], size_t n);

SJ_INLINE void sj_output_add_alone(sj_output *output, sj_side side, const uint32_t *rows,
                                   size_t n) {
    const uint32_t *sides[2] = {NULL, NULL};
    sides[side] = rows;
    sj_output_add(output, sides, n);
}

/* Passes on whatever is waiting. */
void sj_output_flush(sj_output *output);
