/* Gathering one column: copying the values of located rows into a new column.
 *
 * Open it with sj_gatherer_open. Any threads then call sj_gather_rows, for different morsels, and
 * one calls sj_gatherer_finish. Most layouts become a single chunk. Strings with offsets become a
 * chunk for each morsel, because their size is not known beforehand; so they can also pass 2 GB. */
#pragma once

#include <pthread.h>

#include "arrow/export.h"
#include "gather/locate.h"
#include "join/team.h"

/* One chunk of the column that is read. */
typedef struct {
    const sj_column *column;
    size_t shift;          /* a row's number plus this, modulo 2^64, is its place in the buffers */
    uint32_t first_buffer; /* string views: where the chunk's buffers begin among the output's */
    const uint32_t *entries; /* NULL, or the output's dictionary entry for each of the chunk's */
} sj_input_chunk;

typedef struct sj_output_chunk {
    struct sj_output_chunk *next;
    sj_column column;
    const void *data;
} sj_output_chunk;

typedef struct {
    sj_team *team;
    const char *name;    /* for messages */
    size_t rows;         /* of the output */
    bool padded;         /* some output rows have no input row */
    bool scattered;      /* the reads will mostly miss the cache */
    const void *padding; /* the bytes for such a row; NULL: zeros */

    /* The input. One more chunk after the last stands for the missing rows. */
    sj_input_chunk *chunks;
    size_t chunk_count;
    sj_storage storage; /* of the values, or of a dictionary column's indices */
    uintptr_t *bases;   /* by chunk: the address that the value of row 0 would have */
    bool has_nulls;
    bool is_packed; /* see pack.h */
    bool rewrites;  /* the values are changed on the way: views' buffers, or dictionary indices */

    /* The output. */
    sj_owned_column *output;
    sj_column whole;                 /* as one chunk */
    bool streaming;                  /* it is too large to stay in the cache */
    sj_output_chunk **morsel_chunks; /* strings with offsets: a list of chunks for each morsel */
    pthread_mutex_t mutex;           /* guards the next three, and output->slabs */
    char *free;
    size_t room, allocated;
} sj_gatherer;

/* Prepares a gatherer whose fields down to `chunk_count` are set, with each chunk's `column` and
 * `shift`. The caller releases its `output`, even after a failure. False if the job has failed. */
bool sj_gatherer_open(sj_gatherer *gatherer);

/* In place of all that: makes the output the input's own chunks. False if the job has failed. */
bool sj_gatherer_share(sj_gatherer *gatherer);

/* Gathers the located rows, as the output's rows from `first` on, which is a multiple of
 * SJ_GATHER_MORSEL. It may reset the thread's scratch arena. */
void sj_gather_rows(sj_gatherer *gatherer, const sj_locations *locations, size_t first,
                    sj_thread *thread);

/* The part of that which a column without NULLs of its own needs: a row is valid if it is present.
 */
void sj_gather_presence(const sj_gatherer *gatherer, const sj_locations *locations, size_t first);

/* The output is the first `shared` chunks of the input, and then the rows that were gathered. */
void sj_gatherer_finish(sj_gatherer *gatherer, size_t shared);

/* Whether the output points into the input's buffers. */
bool sj_gatherer_borrows(const sj_gatherer *gatherer);

/* Whether each row's value is a fixed number of whole bytes. */
SJ_INLINE bool sj_has_fixed_width(sj_storage storage) {
    return storage.width && storage.layout != SJ_LAYOUT_NONE && storage.layout != SJ_LAYOUT_BITS &&
           storage.layout != SJ_LAYOUT_OFFSETS;
}

SJ_INLINE bool sj_has_offsets(const sj_gatherer *gatherer) {
    return gatherer->storage.layout == SJ_LAYOUT_OFFSETS;
}

/* ---- Within the folder ---- */

/* Memory that the output owns, aligned to a cache line. Any thread may ask. `more` is how much is
 * likely to be asked for later. NULL if the job has failed. */
void *sj_gatherer_allocate(sj_gatherer *gatherer, size_t size, size_t more);
void sj_gatherer_fail(const sj_gatherer *gatherer, const char *fault);

/* values.c: a stretch of a column of fixed width, or of one of its bitmaps, written to `to`. */
void sj_gather_values(const sj_gatherer *gatherer, const sj_locations *locations,
                      sj_stretch stretch, void *to, bool streaming);
void sj_gather_bits(const sj_gatherer *gatherer, bool of_validity, const sj_locations *locations,
                    sj_stretch stretch, uint8_t *to);

/* dictionary.c: chooses the output's dictionary, and the chunks' `entries`. */
void sj_unify_dictionaries(sj_gatherer *gatherer);
