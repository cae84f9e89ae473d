/* Packing: copying a side's columns into rows, before they are gathered.
 *
 * Gathering scattered rows from k columns misses the cache k times for each row, and once more for
 * each bitmap. From packed rows it misses once or twice. Chunks, dictionaries and missing rows are
 * dealt with too, once for each row of the input and not of the output. The copy is of the smaller
 * table only, and lasts as long as the gather.
 *
 * If the table is so short that any one column fits in L2, each keeps an array of its own. */
#pragma once

#include "gather/strings.h"

/* A column's value, its sj_string, or a byte of flags. Row r has it at `at` + r * `stride`. */
typedef struct {
    sj_gatherer *column; /* NULL for flags */
    size_t width, at, stride;
} sj_packed_field;

/* A bitmap of a column. */
typedef struct {
    sj_gatherer *column;
    bool of_validity;
} sj_packed_flag;

typedef struct {
    const sj_source *source;
    sj_packed_field *fields; /* first the columns', and then one for every eight flags */
    size_t field_count, value_count;
    sj_packed_flag *flags;
    size_t flag_count;
    size_t stride; /* the bytes of a row; 0 if each field has its own array */
    char *bytes;   /* for one more row than the source has: the last stands for a missing one */
} sj_packed;

/* Packs as many of the columns as fit in a copy of their table, and sets their `is_packed`. They
 * all come from `source`. False if the job has failed. */
bool sj_pack(sj_team *team, const sj_source *source, sj_gatherer *const *columns, size_t count,
             sj_packed *packed);

/* Gathers every packed column, as the output's rows from `first` on. `locations` are from
 * sj_locate_in_array. It may reset the thread's scratch arena. */
void sj_gather_packed(const sj_packed *packed, const sj_locations *locations, size_t first,
                      sj_thread *thread);
