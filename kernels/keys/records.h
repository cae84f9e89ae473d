/* Keys that are too wide for a code, but not by much, as records of one size.
 *
 * Equal keys have equal records, padding included. So hashing and comparing them takes no branch on
 * a length, and a build row's whole key is one cache miss away. The build side's are kept for the
 * length of the join, and the other side's for a batch. */
#pragma once

#include "keys/codec.h"

enum { SJ_LARGEST_RECORD = 128 };

/* Those of consecutive rows. */
typedef struct {
    const char *bytes;
    uint32_t first_row;
} sj_records;

/* Lays out the records of hashed keys and makes room for one side's, unless they would be too large
 * or mostly padding. Call it before dictionaries are encoded. False if the join has failed. */
bool sj_records_plan(sj_codec *codec, sj_side side, sj_job *job, sj_arena *arena);

/* Writes one field of the open slice's records, which start at `to`. The arrays are scratch. */
void sj_records_write(const sj_codec *codec, const sj_field *field, sj_slice *slice,
                      sj_value *values, uint64_t *words, char *to);

void sj_records_hash(const sj_codec *codec, const char *records, size_t n, uint64_t *words);

/* As sj_keys_differ: rows[0] are among `own`, and rows[1] are of the side whose records are kept.
 */
size_t sj_records_differ(const sj_codec *codec, sj_records own, const uint32_t *const rows[2],
                         size_t n, sj_mask *differ);
