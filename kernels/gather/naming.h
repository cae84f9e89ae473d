/* Which columns a joined table has, and what they are called. */
#pragma once

#include "gather/gather.h"
#include "skewjoin/tables.h"

/* One of the two tables. */
typedef struct {
    const char *const *names;
    size_t count;
    const size_t *keys; /* the positions of its key columns */
} sj_named_table;

/* Lists the result's columns, whose `from` are positions in the two tables. Takes `keys`, `columns`
 * and `suffix` from the options. The list is to be freed. Its names last as long as it and the
 * tables'. */
sj_status sj_name_columns(const sj_named_table tables[2], sj_kind kind,
                          const sj_table_options *options, sj_output_column **columns,
                          size_t *count, sj_error *error);
