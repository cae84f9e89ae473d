/* Looking up a batch of probe rows in a table. */
#pragma once

#include "join/table.h"

/* values[i] becomes the table's value for row i's key, or SJ_MISS. Candidates are found by their
 * code, and then verified by their key if equal codes do not prove a match. `records` are the
 * batch's, or NULL. Returns the comparisons made. */
size_t sj_look_up(const sj_table *table, const sj_codec *codec, sj_batch batch,
                  const sj_records *records, uint32_t *values);
