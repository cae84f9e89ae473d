/* How the keys of a join become codes.
 *
 * Each key column is a field. If the fields fit in 64 bits together, they are packed into a word
 * and mixed by a bijection, so equal codes mean equal keys. A field takes the bits of its type or,
 * once its values have been measured, only those of their range. Keys that do not fit are hashed,
 * and every match is then verified, against records (records.h) or the columns. */
#pragma once

#include "arrow/read.h"
#include "runtime/job.h"
#include "simd/primitives.h"

typedef enum {
    SJ_FORM_WORDS, /* both sides' values lie in one 64-bit domain */
    SJ_FORM_WIDE,  /* numbers that need 128 bits, a change of unit, or floats read as integers */
    SJ_FORM_BYTES
} sj_form;

enum { SJ_TOO_MANY_BITS = 65 };

typedef struct {
    size_t column; /* of both inputs */
    sj_type types[2];
    sj_form form;
    unsigned domain_bits; /* SJ_FORM_WORDS: the width of that domain */
    bool is_signed;
    bool null_is_value; /* under nulls_equal; it packs as packing.limit + 1 */

    /* A measured field keeps one word for all values outside the measured range, which can have
     * no partner: packing.limit for numbers, 0 for bytes. */
    bool measured;
    unsigned bits;
    sj_packing packing;
    sj_int128 wide_base;
    sj_bytes prefix; /* that all measured strings share */
    bool digits;     /* and the rest of each is decimal digits */

    size_t record_at, record_size; /* in bytes */

    /* By side, then chunk: the word of each entry of its dictionary. Either level may be NULL. */
    const uint64_t **dictionary_words[2];
} sj_field;

typedef struct {
    const sj_primitives *simd;
    sj_outcome *outcome;
    sj_source sources[2];
    sj_field *fields;
    size_t count;

    size_t width;        /* of a code */
    bool hashed;         /* equal codes need verifying */
    unsigned dense_bits; /* not 0: codes are the packed words, unmixed and aligned to the top */
    uint64_t hash_mask;  /* all ones, except in tests that force collisions */

    /* See records.h. */
    size_t record_size; /* 0: there are none */
    sj_side recorded;
    char *records; /* that side's, by row; encoding it writes them */
} sj_codec;

/* Pairs up `count` columns of two checked inputs: those listed or, without a list, the first. On
 * failure the join has failed. */
bool sj_codec_init(sj_codec *codec, const sj_input *const inputs[2], const size_t *columns,
                   size_t count, bool nulls_equal, const sj_primitives *simd, sj_arena *arena);

/* Puts another checked input, whose values must fit the fields, in place of one side. */
bool sj_codec_substitute(sj_codec *codec, sj_side side, const sj_input *input, sj_arena *arena);

typedef struct {
    bool measure[2];     /* an unmeasured side's keys share a code wherever they cannot match */
    unsigned worth_bits; /* measure if the types take more bits than this */
    unsigned dense_bits; /* the most bits for which an array beats a hash table */
} sj_code_goal;

/* Measures the keys as far as that can shorten them, and settles the form of the codes. */
bool sj_codec_choose_codes(sj_codec *codec, sj_code_goal goal, sj_job *job, sj_arena *arena);

bool sj_codec_any_null(const sj_codec *codec, sj_side side);

/* Fails the join if a slice of that key has a fault. */
bool sj_codec_accept(const sj_codec *codec, const sj_slice *slice, sj_side side, size_t key);

/* The width, besides 8, in which the field's columns can be used as they are. */
SJ_INLINE size_t sj_field_native_width(const sj_field *field) {
    return field->domain_bits == 32 ? 4 : 8;
}

/* Marks each i for which the keys of rows[0][i] and rows[1][i] differ, and returns their number.
 * Two NULLs are equal here: only under nulls_equal do they get this far. */
size_t sj_keys_differ(const sj_codec *codec, const sj_side sides[2], const uint32_t *const rows[2],
                      size_t n, sj_mask *mask);
