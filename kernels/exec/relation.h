/* The rows that a chain has joined so far: a row number in each of its tables, worker by worker. */
#pragma once

#include <pthread.h>

#include "arrow/source.h"

typedef struct sj_relation_chunk {
    struct sj_relation_chunk *next;
    size_t count, capacity;
    uint32_t *rows;    /* [table * capacity + row]; SJ_NO_ROW is padding */
    uint8_t *validity; /* the same as bits */
    uint64_t padded;   /* a bit for each table that has any */
} sj_relation_chunk;

typedef struct {
    sj_relation_chunk *first, *last;
    size_t rows;
} sj_relation_part;

typedef struct sj_relation {
    size_t tables, workers;
    const struct sj_relation *earlier; /* the left side of the join that makes it, or NULL */
    sj_arena arena;
    pthread_mutex_t mutex; /* guards the arena */
    sj_relation_part *parts;

    /* Once it is sealed. There is at least one chunk. */
    const sj_relation_chunk **chunks;
    size_t chunk_count;
    size_t *starts; /* each worker's first row, then the total */
    sj_input lengths;
    sj_source source;
} sj_relation;

bool sj_relation_init(sj_relation *relation, const sj_relation *earlier, unsigned workers,
                      sj_budget *budget);

/* Adds a worker's pairs of (row of `earlier`, row of the new table). False if out of memory. */
bool sj_relation_add(sj_relation *relation, const sj_pairs *pairs, unsigned worker);
bool sj_relation_seal(sj_relation *relation);

/* One table's row numbers in a chunk, as a nullable uint32 column. */
sj_column sj_relation_column(const sj_relation_chunk *chunk, size_t table);
