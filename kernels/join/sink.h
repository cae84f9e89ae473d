/* The sink: where a join's output rows go. They are counted, shown to the caller's on_pairs, and
 * then collected in chunks, handed to a consumer, or dropped. */
#pragma once

#include "join/cursor.h"
#include "join/partners.h"

typedef enum { SJ_COLLECT, SJ_STREAM, SJ_COUNT_ONLY, SJ_PROFILE_ONLY } sj_mode;

/* Some rows of output. If there are payloads, carried[side] are the rows' places in them. */
typedef struct {
    sj_pairs pairs;
    const sj_payload *const *payloads; /* by side */
    const uint32_t *const *carried;
} sj_delivery;

/* Keeps a join's pairs in place of its result, as a chain does between its joins. */
typedef struct {
    /* `worker` made the pairs. Returns false if out of memory. */
    bool (*take)(void *state, const sj_delivery *rows, unsigned worker);
    void *state;
    size_t row_bytes; /* what it keeps for each pair */
} sj_consumer;

/* An output that grows far beyond the input may not fit in memory. The sink then asks for the join
 * to be counted, which is up to the thread that called it: see api/guard.c. */
typedef enum { SJ_COUNT_UNNEEDED, SJ_COUNT_WANTED, SJ_COUNT_OVER } sj_count_state;

/* What all the threads of a join share. */
typedef struct {
    sj_mode mode;
    sj_job *job;
    const sj_primitives *simd;
    const sj_options *options;
    sj_consumer consumer; /* if its `take` is not NULL */
    /* NULL, or where a driver that can may put its side's output, in place of collecting it. */
    sj_partners *partners;
    const sj_payload *payloads[2]; /* of the inputs; both or neither are NULL */
    size_t input_rows;             /* of both sides */
    size_t expected_rows;          /* of each thread's output */
    atomic_size_t kept_bytes;
    _Atomic sj_count_state count;
} sj_sink;

SJ_INLINE size_t sj_sink_row_bytes(const sj_sink *sink) {
    return sink->consumer.take ? sink->consumer.row_bytes
                               : 2 * (sizeof(uint32_t) + sj_payload_bytes(sink->payloads[SJ_LEFT]));
}

/* No collected chunk is longer. */
enum { SJ_LONGEST_CHUNK = 1 << 19 };

typedef struct sj_chunk {
    struct sj_chunk *next;
    uint32_t *rows[2];
    char *payloads[2];
    size_t count, capacity;
    bool is_large;
} sj_chunk;

/* Pairs, left rows alone and right rows alone each have a queue, and chunks of their own. So a
 * missing partner costs neither a store nor a validity bit. */
typedef struct {
    uint32_t *waiting[2]; /* by side; small batches gather here */
    size_t waiting_count;
    sj_chunk *open;    /* the chunk being filled */
    size_t next_bytes; /* the size of the chunk after it */
} sj_output_queue;

/* One thread's part of the sink. */
typedef struct {
    sj_sink *sink;
    sj_arena *arena;
    unsigned thread, worker; /* the worker that the thread is running now */
    uint64_t rows;           /* so far */
    /* By side, where the rows that are added have their payloads. In a store, they are slots. */
    const sj_payload *payloads[2];
    sj_output_queue queues[3];
    sj_chunk *chunks; /* the newest first */
    sj_slab *slabs;   /* that hold the chunks' rows */
} sj_output;

/* Either of rows[] may be NULL. When only counting, they are not read; otherwise n is at most
 * SJ_MOST_EMITTED. */
void sj_output_add(sj_output *output, const uint32_t *const rows[2], size_t n);

SJ_INLINE void sj_output_add_alone(sj_output *output, sj_side side, const uint32_t *rows,
                                   size_t n) {
    const uint32_t *sides[2] = {NULL, NULL};
    sides[side] = rows;
    sj_output_add(output, sides, n);
}

/* Adds everything that the cursor has left. */
void sj_output_drain(sj_output *output, sj_probe_cursor *cursor);

/* Passes on the rows that are waiting in the queues. */
void sj_output_flush(sj_output *output);
