/* Packing: copying a side's columns into rows, before they are gathered.
 *
 * Gathering scattered rows from k columns misses the cache k times for each row, and once more for
 * each bitmap. From packed rows it misses once or twice. Chunks, dictionaries and missing rows are
 * dealt with too, once for each row of the input and not of the output. The copy is of the smaller
 * table only, and lasts as long as the gather. */
#pragma once

#include "gather/column.h"

/* Where a packed row keeps something of a column: a value, an sj_string, or one flag. */
typedef struct {
    sj_gatherer *column;
    size_t at;        /* in bytes, or for a flag in bits */
    bool of_validity; /* for a flag */
} sj_packed_field;

typedef struct {
    const sj_source *source;
    sj_packed_field *values, *flags;
    size_t value_count, flag_count;
    size_t stride; /* the bytes of a row */
    char *rows;    /* one more than the source has: the last stands for a missing one */
    bool far;      /* they are worth prefetching */
} sj_packed;

/* Packs as many of the columns as fit in a copy of their table, and sets their `is_packed`. They
 * all come from `source`. False if the job has failed. */
bool sj_pack(sj_team *team, const sj_source *source, sj_gatherer *const *columns, size_t count,
             sj_packed *packed);

/* Gathers every packed column, as the output's rows from `first` on. `locations` are from
 * sj_locate_in_array. It may reset the thread's scratch arena. */
void sj_gather_packed(const sj_packed *packed, const sj_locations *locations, size_t first,
                      sj_thread *thread);

/* ---- Within the folder ---- */

SJ_INLINE size_t sj_packed_width(const sj_gatherer *column) {
    return sj_has_offsets(column) ? sizeof(sj_string) : column->output->storage.width;
}
