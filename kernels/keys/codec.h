/* The codec: how the keys of a join become codes.
 *
 * Each key column is a field. If the fields fit in 64 bits together, they are packed into one word,
 * which a bijection then mixes, so equal codes mean equal keys. A field takes the bits of its type
 * or, once its values have been measured, only those of their range. Keys that do not fit are
 * hashed, and every match is then verified, against records (records.h) or against the columns. */
#pragma once

#include "arrow/read.h"
#include "runtime/job.h"
#include "simd/primitives.h"

/* How a field's values are read. */
typedef enum {
    SJ_FORM_WORDS, /* as 64-bit words, since one integer or float type holds both sides' values */
    SJ_FORM_WIDE, /* as 128-bit integers: wide numbers, a change of unit, or floats against integers
                   */
    SJ_FORM_BYTES
} sj_form;

/* As a field's `bits`: it does not fit in a word. */
enum { SJ_TOO_MANY_BITS = 65 };

typedef struct {
    size_t column;    /* of both inputs */
    sj_type types[2]; /* by side */
    sj_form form;
    unsigned domain_bits; /* SJ_FORM_WORDS: the width of the type that holds both sides' values */
    bool is_signed;       /* and its sign */
    bool null_is_value;   /* NULL matches NULL, and packs as packing.limit + 1 */

    /* A value outside a measured field's range can have no partner. All such values share one word:
     * packing.limit for numbers, and 0 for bytes. */
    bool measured;
    unsigned bits; /* that the field takes in the packed word */
    sj_packing packing;
    sj_int128 wide_base; /* SJ_FORM_WIDE: the least measured value */
    sj_bytes prefix;     /* SJ_FORM_BYTES: what all the measured strings start with */
    bool digits;         /* and the rest of each is decimal digits */

    size_t record_at, record_size; /* the field's place in a record, in bytes */

    /* [side][chunk][entry]: the word for each entry of a chunk's dictionary. A side's or a chunk's
     * pointer is NULL if its values are encoded row by row. */
    const uint64_t **dictionary_words[2];
} sj_field;

/* What a codec is planned from. */
typedef struct {
    const sj_input *inputs[2]; /* which have passed sj_source_check */
    bool nulls_equal;
    const sj_primitives *simd;
    uint64_t hash_mask; /* all ones, except in tests that force collisions */

    /* The sides whose values are measured. Keys of an unmeasured side that lie outside the measured
     * range may share a code, since none of them can match. */
    bool measure[2];
    unsigned measure_above; /* measure only if the types take more bits than this */
    unsigned dense_bits;    /* the most bits for which an array beats a hash table */
    bool wants_records;     /* of the one side that is measured */
    bool expects_nulls;     /* in every column, whether or not these inputs can hold any */
} sj_codec_goal;

typedef struct {
    sj_codec_goal goal;
    const sj_primitives *simd;
    sj_outcome *outcome; /* is failed by malformed input */
    sj_source sources[2];
    sj_field *fields;
    size_t count; /* of the fields */

    size_t width; /* of a code, in bytes */
    bool hashed;  /* equal codes need verifying */
    unsigned
        dense_bits; /* if not 0, a code is the unmixed packed word, in its top dense_bits bits */

    /* See records.h. */
    size_t record_size; /* 0: there are no records */
    sj_side recorded;
    char *records; /* of that side, by row; encoding the side writes them */

    /* Set by sj_codec_substitute: NULL, or for each of its rows whether the key is a misfit. A
     * misfit is a value that the planned type cannot hold. It matches nothing, and its code is
     * arbitrary. */
    const bool *misfits;
} sj_codec;

/* Plans the codes for `count` key columns: those listed or, if `columns` is NULL, 0 to count - 1.
 * Measures the keys on the job's threads. NULL if the join has failed. */
sj_codec *sj_codec_plan(const sj_codec_goal *goal, const size_t *columns, size_t count, sj_job *job,
                        sj_arena *arena);

/* The codec for some of another's fields, which is that codec itself if they are all, in order. */
const sj_codec *sj_codec_for_columns(const sj_codec *codec, const size_t *columns, size_t count,
                                     sj_job *job, sj_arena *arena);

/* Copies a codec, with another checked input in place of one side. That input's keys get the codes
 * that equal keys of the side would, whatever their types. `roles` name the side and the input, for
 * the message if they cannot be compared. False if the join has failed. */
bool sj_codec_substitute(sj_codec *copy, const sj_codec *codec, sj_side side, const sj_input *input,
                         const char *const roles[2], sj_arena *arena);

bool sj_codec_any_null(const sj_codec *codec, sj_side side);

/* Returns whether a slice of that key is free of faults, and fails the join if not. */
bool sj_codec_accept(const sj_codec *codec, const sj_slice *slice, sj_side side, size_t key);

/* The bytes of a code and its row number. */
SJ_INLINE size_t sj_encoded_row_bytes(const sj_codec *codec) {
    return codec->width + sizeof(uint32_t);
}

/* The width, besides 8, at which the field's columns can be used without a copy. */
SJ_INLINE size_t sj_field_native_width(const sj_field *field) {
    return field->domain_bits == 32 ? 4 : 8;
}

/* Selects each i for which the keys of rows[0][i] and rows[1][i] differ, and returns their number.
 * Two NULLs are equal here, because they get this far only under nulls_equal. */
size_t sj_keys_differ(const sj_codec *codec, const sj_side sides[2], const uint32_t *const rows[2],
                      size_t n, sj_mask *mask);
