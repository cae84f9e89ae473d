/* Copying a column into another type, without ever rounding a value. */
#pragma once

#include "arrow/read.h"

/* Whether values of type `from` need sj_cast before code that expects type `to` can read them. Both
 * types are as sj_type_of gives them, and can be compared. */
bool sj_needs_cast(const sj_type *from, const sj_type *to);

/* Writes one column of a source into `flat`, as one chunk without dictionaries. types[] are the
 * column's and the wanted one, after sj_types_reconcile. Floats are written as float64.
 *
 * Sets misfits[row] where the wanted type cannot hold the value, and writes an arbitrary value
 * there. If the column has a fault, it stops with that fault in *slice. False if memory has run
 * out. */
bool sj_cast(const sj_source *source, size_t column, const sj_type types[2], sj_column *flat,
             bool *misfits, sj_slice *slice, sj_arena *arena);
