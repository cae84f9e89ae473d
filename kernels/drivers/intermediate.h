/* An intermediate: the rows that a chain has joined so far. Each is a row number in every table so
 * far, and the rows lie worker by worker. */
#pragma once

#include <pthread.h>

#include "join/sink.h"

typedef struct sj_intermediate_chunk {
    struct sj_intermediate_chunk *next;
    size_t count, capacity;
    uint32_t *rows;    /* [table * capacity + row]; SJ_NO_ROW is padding */
    uint8_t *validity; /* a bit for each of those, which is clear for padding */
    char *payloads;    /* payload_bytes for each of `rows`, in the same order */
    uint64_t padded;   /* a bit for each table that has any padding */
} sj_intermediate_chunk;

/* One worker's rows. */
typedef struct {
    sj_intermediate_chunk *first, *last;
    size_t rows;
} sj_intermediate_part;

typedef struct sj_intermediate {
    size_t tables, workers, payload_bytes;
    const struct sj_intermediate *earlier; /* the left side of the join that makes it, or NULL */
    sj_arena arena;
    pthread_mutex_t mutex; /* guards the arena and chunk_count */
    size_t chunk_count;
    sj_intermediate_part *parts; /* by worker */

    /* Once it is sealed. There is at least one chunk. */
    const sj_intermediate_chunk **chunks;
    size_t *starts;        /* each worker's first row, then the total */
    sj_input rows;         /* the row numbers, as a nullable uint32 column for each table */
    sj_source source;      /* of `rows`: it finds the chunk that holds a row */
    const void **payloads; /* as in sj_result; NULL without payloads */
    sj_payload payload;    /* the same, for the next join */
} sj_intermediate;

bool sj_intermediate_init(sj_intermediate *self, const sj_intermediate *earlier, unsigned workers,
                          size_t payload_bytes, sj_budget *budget);

/* Adds a worker's pairs of (row of `earlier`, row of the new table). It is an sj_consumer's `take`.
 */
bool sj_intermediate_add(void *state, const sj_delivery *rows, unsigned worker);

/* After the last pairs: numbers the rows through all the workers. */
bool sj_intermediate_seal(sj_intermediate *self);
