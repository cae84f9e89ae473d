/* Finished columns, and handing them over through the Arrow C stream interface. */
#pragma once

#include "arrow/import.h"
#include "arrow/type.h"
#include "base/memory.h"

/* A column of a result. Each has a lifetime of its own, so that a reader who drops one frees it. */
typedef struct sj_owned_column {
    atomic_size_t references;
    sj_memory *memory;
    sj_slab *slabs; /* that hold its buffers, and its chunks' descriptions */
    const sj_column *chunks;
    size_t chunk_count;
    sj_storage storage;    /* of its values or, in a dictionary column, of its indices */
    sj_storage dictionary; /* of its dictionary's values, if it has one */
    const char *format; /* not NULL: it replaces the format of the column that this one came from */

    bool lost_order; /* its dictionary no longer has the order of those that it came from */

    /* By side: NULL, or an imported input, of which this column points into one column. */
    const sj_input *held_inputs[2];
    size_t held_columns[2];
    struct sj_owned_column *held_owners[2]; /* the same for a column that the library has made */
} sj_owned_column;

/* An empty column with one reference; NULL if out of memory. */
sj_owned_column *sj_owned_column_create(sj_memory *memory);
sj_owned_column *sj_owned_column_share(sj_owned_column *column);
void sj_owned_column_release(sj_owned_column *column);

/* Exports columns of `rows` rows each, without copying them. If `schema` is a struct with a child
 * for each column, the stream gives record batches. Otherwise it gives the arrays of the one
 * column. The stream takes its own copy of the schema, and its own references to the columns. */
sj_status sj_export_columns(sj_owned_column *const *columns, const struct ArrowSchema *schema,
                            size_t rows, struct ArrowArrayStream *stream, sj_error *error);
