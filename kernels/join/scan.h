/* Scanning: encoding a side's rows, and setting apart those that cannot match. */
#pragma once

#include "index/filter.h"
#include "join/rule.h"
#include "keys/encode.h"

typedef struct {
    sj_batch batch;            /* the rows that may have a partner */
    const uint32_t *unmatched; /* of the other rows, those that the join emits */
    size_t unmatched_count;
    size_t keyed; /* the rows whose key is not NULL */
} sj_scanned;

/* Scans one batch from *row on, short of `end`, and moves *row past it. A row cannot match if its
 * key is NULL, is a misfit (see sj_codec), or is not in `filter`, which may be NULL. The result
 * points into the encoder. */
sj_scanned sj_scan(sj_encoder *encoder, const sj_codec *codec, const sj_rule *rule, sj_side side,
                   const sj_filter *filter, size_t *row, size_t end);
