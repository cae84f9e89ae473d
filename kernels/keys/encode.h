/* Encoding: turning a side's rows into batches of codes, with the rows whose key is NULL set apart.
 */
#pragma once

#include "keys/records.h"

/* One thread's working space. What sj_encode returns points into it. */
typedef struct {
    _Alignas(SJ_LINE) sj_codes codes;
    _Alignas(SJ_LINE) uint32_t rows[SJ_BATCH + SJ_SLACK];
    _Alignas(SJ_LINE) uint32_t null_rows[SJ_BATCH + SJ_SLACK];
    _Alignas(SJ_LINE) uint64_t words[SJ_BATCH + SJ_SLACK]; /* the fields so far, packed */
    uint64_t field_words[SJ_BATCH];                        /* the current field, as words */
    sj_value values[SJ_BATCH];                             /* or as wide numbers or bytes */
    size_t null_count;                                     /* of the last rows encoded */
    sj_slice slice;
    sj_records records; /* of the last rows encoded, if the keys have any */
    _Alignas(SJ_LINE) char record_bytes[SJ_BATCH * SJ_LARGEST_RECORD];
} sj_encoder;

/* Encodes one batch from *row on, short of `end`, and moves *row past it. The batch gets the code
 * and number of each row that has a key, in input order. The other rows are counted in the
 * encoder's null_count and, if wanted, listed in its null_rows. A batch never crosses a chunk.
 * Malformed input fails the join and gives no rows. */
sj_batch sj_encode(sj_encoder *encoder, const sj_codec *codec, sj_side side, size_t *row,
                   size_t end, bool want_null_rows);

/* Prefetches a few rows, for a caller that jumps about in the input. */
void sj_encode_prefetch(const sj_codec *codec, sj_side side, size_t row, size_t count);

/* The words of a field that is not SJ_FORM_WORDS, before they are shifted into place. */
void sj_encode_values(const sj_codec *codec, const sj_field *field, const sj_value *values,
                      size_t n, uint64_t *words);

/* Fills in a side's dictionary_words, on the calling thread. It does so only for dictionaries so
 * small that this is quicker than `threads` threads encoding the rows one by one. */
void sj_encode_dictionaries(sj_codec *codec, sj_side side, unsigned threads, sj_arena *arena);

/* ---- Sampling (sample.c) ---- */

/* The rows taken from each stratum: one cache line of 64-bit keys. */
enum { SJ_SAMPLE_STRETCH = 8 };

typedef struct {
    sj_batch batch;      /* the rows that have a key, in order; may be longer than SJ_BATCH */
    size_t sampled_rows; /* the rows sampled, including those that `batch` leaves out */
} sj_sample;

/* Samples about `wanted` rows, or the whole side if it is smaller. Empty if the join fails. */
sj_sample sj_sample_take(sj_encoder *encoder, const sj_codec *codec, sj_side side, size_t wanted,
                         sj_arena *arena);
