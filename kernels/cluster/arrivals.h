/* Arrivals: the table that one side's rows form on a rank, as they come off the wire. It has plain
 * Arrow columns in long chunks, so the local join and its result need not know how they came. */
#pragma once

#include "arrow/export.h"
#include "cluster/wire.h"

typedef struct sj_growing_column sj_growing_column;

typedef struct {
    sj_arena *arena;
    const sj_type *types;
    size_t count; /* of the columns */
    sj_growing_column *columns;
    sj_wire_column *piece;
    size_t rows, chunks;
    size_t room; /* rows that the newest chunk can still take */

    /* Once it is sealed. Each owner holds one column's memory, which a result may go on using. */
    sj_input table;
    sj_owned_column **owners;
} sj_arrivals;

/* For rows of the writer's table. Release it even after a failure, which this returns as false. */
bool sj_arrivals_init(sj_arrivals *arrivals, const sj_wire_writer *writer, sj_arena *arena);

/* Appends whole pieces, and returns their rows. */
size_t sj_arrivals_add(sj_arrivals *arrivals, const char *bytes, size_t size);

/* False if the job has failed. */
bool sj_arrivals_seal(sj_arrivals *arrivals);

/* A zeroed one may be released too. */
void sj_arrivals_release(sj_arrivals *arrivals);
