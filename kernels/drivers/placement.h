/* Placement: how the output of an exchanged join lies among the workers. A chain passes it from one
 * join to the next, which can then leave its left rows where they are. */
#pragma once

#include "exchange/schedule.h"
#include "keys/codec.h"

/* Each row is with a worker of the virtual partition that some of its keys hash to. */
typedef struct {
    size_t key_count; /* 0: nothing is known */
    uint32_t virtual_partitions;
    sj_schedule schedule; /* none, if the virtual partitions are the workers */
} sj_placement;

/* How a key column was hashed. A chain measures no keys, so the codes follow from this alone. */
typedef struct {
    sj_int128 factor;
    sj_form form;
    unsigned bits;
    bool null_is_value;
} sj_encoding;

SJ_INLINE sj_encoding sj_encoding_of(const sj_field *field, sj_side side) {
    return (sj_encoding){field->types[side].factor, field->form, field->bits, field->null_is_value};
}

/* What a chain tells a join about its left side. */
typedef struct {
    const size_t *shards; /* where each worker's rows begin; NULL in the first join */
    sj_placement placement;
    bool has_keys;                      /* the placement's keys are all among the join's */
    size_t keys[SJ_MAX_KEYS];           /* which of the join's keys each of them is */
    sj_encoding encodings[SJ_MAX_KEYS]; /* and how it was hashed then */
} sj_left_placement;

/* What a join tells its chain about its output. */
typedef struct {
    bool stayed; /* the left rows did not move, so their placement still holds */
    sj_placement placement;
    bool placed[2];                        /* by side: the placement holds for that side's keys */
    sj_encoding encodings[2][SJ_MAX_KEYS]; /* by side and key */
} sj_output_placement;
