/* Rows as they cross a network: every column's values, and nothing else. Codes do not travel, since
 * the receiver can make them again sooner than a link can carry them.
 *
 * A piece is up to a batch of rows. It is their number, as 4 bytes, and then for each column that
 * has values:
 *
 *   1 byte of flags
 *   a validity bit for each row, if the flags say that some are NULL
 *   the values: bits, or so many bytes each, or every string's length and then all of their bytes
 *
 * A dictionary column travels as its values, because each rank has dictionaries of its own. */
#pragma once

#include "arrow/read.h"
#include "simd/primitives.h"

enum {
    SJ_WIRE_NULLS = 1,
    SJ_WIRE_LONG_STRINGS = 2 /* their lengths take 4 bytes each, and not 1 */
};

SJ_INLINE bool sj_varies_in_length(sj_storage storage) {
    return storage.layout == SJ_LAYOUT_OFFSETS || storage.layout == SJ_LAYOUT_VIEWS;
}

/* Writes the rows of one table, all of whose columns have been checked. */
typedef struct {
    const sj_primitives *simd;
    sj_arena *arena;
    const char *const *names; /* of the columns, for messages */
    sj_source source;
    sj_type *types;

    char *bytes; /* what has been written */
    size_t size, capacity;
} sj_wire_writer;

/* False if the job has failed. */
bool sj_wire_writer_init(sj_wire_writer *writer, const sj_input *table, const char *const *names,
                         const sj_primitives *simd, sj_arena *arena);

/* Appends pieces for up to a batch of rows. False if the job has failed. */
bool sj_wire_write(sj_wire_writer *writer, const uint32_t *rows, size_t n);

/* About the bytes that each of the table's rows takes, from a few of them; 0 if it has none. */
double sj_wire_row_bytes(sj_wire_writer *writer);

/* One column of a piece. */
typedef struct {
    const uint8_t *validity; /* NULL if no row is NULL */
    const char *values;      /* or the strings' lengths */
    size_t length_width;
    const char *text;
    size_t text_size;
} sj_wire_column;

/* Finds the columns of the piece at *bytes, moves *bytes past it, and returns its rows. */
size_t sj_wire_read(const char **bytes, const sj_type *types, size_t count,
                    sj_wire_column *columns);

SJ_INLINE size_t sj_wire_length(const sj_wire_column *column, size_t row) {
    return column->length_width == 1 ? sj_load(column->values, row, 1)
                                     : sj_load(column->values, row, 4);
}
