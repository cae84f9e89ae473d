/* Measuring keys, so that they pack into fewer bits than their types have.
 *
 * The outcome is a summary of each field's values. Summaries merge, and depend only on the set of
 * values, so threads or processes that each measure some rows agree on one codec. */
#pragma once

#include "keys/codec.h"
#include "keys/text.h"

/* The summary of one field. Zeroed, it describes no values. */
typedef struct {
    bool any; /* number has been seen */
    sj_int128 low, high;
    sj_text_extent text;
} sj_extent;

void sj_extent_merge(sj_extent *extent, const sj_extent *other);

/* The summary of each field over the sides that the goal names. NULL if the join has failed, or if
 * the fields would take more than `useful_bits` in all; measuring then stops early. */
const sj_extent *sj_measure(const sj_codec *codec, unsigned useful_bits, sj_job *job,
                            sj_arena *arena);

/* The bits that the fields take in all: as they are or, with `extents`, once narrowed to those. */
unsigned sj_total_bits(const sj_codec *codec, const sj_extent *extents);

/* Makes the field take only the bits that these values need. */
void sj_field_narrow(sj_field *field, const sj_extent *extent);
