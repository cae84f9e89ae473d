/* Packing: copying a side's columns of fixed width into rows, before they are gathered.
 *
 * Gathering scattered rows from k columns misses the cache k times for each row. From packed rows
 * it misses once or twice. The copy is of the smaller table only, and lasts as long as the gather.
 */
#pragma once

#include "gather/column.h"

typedef struct {
    sj_gatherer **columns;
    size_t count;
    size_t stride; /* the bytes of a row */
    char *rows;    /* NULL: the side is not packed */
    const sj_source *source;
    char *padding; /* the row that stands for a missing one */
} sj_packed;

/* Packs packed->columns, which all come from packed->source. False if the job has failed. */
bool sj_pack(sj_team *team, sj_packed *packed);

/* Gathers the values of every packed column, as the output's rows from `first` on. `locations` were
 * found without a source. */
void sj_gather_packed(const sj_packed *packed, const sj_locations *locations, size_t first);
