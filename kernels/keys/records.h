/* Records: keys that are too wide for a code, but not by much, copied into a fixed size.
 *
 * Equal keys have equal records, padding included. So hashing and comparing records takes no branch
 * on a length, and a build row's whole key is one cache miss away. The build side's records are
 * kept as long as its table, and the probe side's for one batch. */
#pragma once

#include "keys/codec.h"

enum { SJ_LARGEST_RECORD = 128 };

/* The records of consecutive rows. */
typedef struct {
    const char *bytes;
    uint32_t first_row;
} sj_records;

/* Lays out the records of a codec that hashes, and makes room for one side's. Leaves the codec
 * without records if they would be too large, or mostly padding. */
void sj_records_plan(sj_codec *codec, sj_side side, sj_job *job, sj_arena *arena);

/* Writes one field of the open slice's records, which start at `to`. The arrays are scratch. */
void sj_records_write(const sj_codec *codec, const sj_field *field, sj_slice *slice,
                      sj_value *values, uint64_t *words, char *to);

void sj_records_hash(const sj_codec *codec, const char *records, size_t n, uint64_t *words);

/* As sj_keys_differ, for rows[1] of the build side. `records` hold rows[0], or are NULL. It
 * compares records if there are any, and otherwise the columns. */
size_t sj_verify(const sj_codec *codec, const sj_side sides[2], const sj_records *records,
                 const uint32_t *const rows[2], size_t n, sj_mask *differ);
