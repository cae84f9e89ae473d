/* Building: the build side's codes become a table, which holds each distinct key once.
 *
 * The table's index maps a code to a value. While keys are unique, the value is the row itself.
 * Otherwise it is the number of a group, whose rows lie together in one run, so a repeated key
 * costs a build no more than a new one. A finished table is never written again, and any number of
 * threads may probe it. */
#pragma once

#include "index/index.h"
#include "join/rule.h"
#include "keys/records.h"
#include "partition/reader.h"
#include "payload/payload.h"

/* What all the tables of one join are built for. A table leaves out what these do not need. */
typedef struct {
    const sj_codec *codec;
    sj_job *job;
    sj_rule rule;
    sj_algorithm algorithm; /* as the caller asked, so it may be SJ_ALGORITHM_AUTO */
    bool count_only;        /* pairs are counted, and never made */
    bool verify;            /* equal codes need not mean equal keys */
    /* By side: NULL, or a store's payload. The side's rows are then slots in that. */
    const sj_payload *stored[2];
} sj_spec;

/* A table is sized on an estimate. A build that proves it wrong stops early with a better one. */
typedef struct {
    size_t segment_keys; /* distinct keys in each segment */
    bool repeats;        /* some key has several rows */
} sj_estimate;

typedef struct {
    sj_side side;
    bool verify;
    sj_estimate estimate;
    sj_index index;
    const uint64_t *sorted_codes; /* in a merge join, each group's code; there is then no index */
    sj_group *groups;             /* NULL: the index's values are rows */
    uint32_t *runs;               /* NULL: no group's rows are needed beyond its first */
    size_t value_count;           /* every value is below this */
    size_t segment_groups;        /* segment s numbers its groups from s * segment_groups */
    size_t *key_counts;           /* by segment */
    bool far;                     /* the table is too large for the caches near a core */
    const sj_payload *stored[2];  /* as in its sj_spec */
} sj_table;

/* An index of one segment, for codes whose first `shared_bits` bits are all the same. */
SJ_INLINE sj_index_shape sj_shape_of(const sj_codec *codec, unsigned shared_bits) {
    return (sj_index_shape){codec->simd, codec->width, codec->dense_bits,
                            .shared_bits = shared_bits};
}

/* Allocates a table for `rows` rows, of which no segment has more than `segment_rows`. */
bool sj_table_init(sj_table *table, const sj_spec *spec, sj_side side, sj_index_shape shape,
                   sj_estimate estimate, size_t rows, size_t segment_rows, sj_arena *arena);

/* Fills one segment from its rows. The segments before it have `earlier_rows` rows in all. Returns
 * false if the join has failed, or if the estimate was wrong; it then raises *better. */
bool sj_table_fill(const sj_table *table, const sj_spec *spec, size_t segment, sj_partition rows,
                   size_t earlier_rows, sj_estimate *better, sj_arena *scratch);

/* The row whose key stands for all the rows of a value. */
SJ_INLINE uint32_t sj_table_first_row(const sj_table *table, uint32_t value) {
    return table->groups ? table->groups[value].first_row : value;
}

/* Different keys with one hash take successive codes, in the order of their arrival. The high bits
 * stay the same, so the key stays in its segment. */
SJ_INLINE uint64_t sj_next_code(uint64_t code, uint32_t steps) {
    return (code & ~(uint64_t)UINT32_MAX) | (uint32_t)(code + steps);
}

/* ---- Looking up (lookup.c) ---- */

/* sj_verify, for up to a batch of rows that may be slots. */
size_t sj_table_verify(const sj_table *table, const sj_codec *codec, const sj_side sides[2],
                       const sj_records *records, const uint32_t *const rows[2], size_t n,
                       sj_mask *differ);

/* values[i] becomes the table's value for row i's key, or SJ_MISS. Candidates are found by their
 * code, and then verified by their key if equal codes do not prove a match. `records` are the
 * batch's, or NULL. Returns the comparisons made. */
size_t sj_look_up(const sj_table *table, const sj_codec *codec, sj_batch batch,
                  const sj_records *records, uint32_t *values);
