/* Importing columns by position, and keeping single columns alive: what skewjoin/arrow.h lacks for
 * a join of whole tables. Each function takes an input that sj_import_open has made. */
#pragma once

#include "base/error.h"
#include "skewjoin/arrow.h"

/* Reads only the stream's schema, which must be a table's. *input has no columns yet. It is to be
 * released with sj_input_release, even after a failure. */
sj_status sj_import_open(struct ArrowArrayStream *stream, sj_input **input, sj_error *error);
const struct ArrowSchema *sj_import_schema(const sj_input *input);

/* Reads the stream to its end, and keeps `count` columns: those at these positions of the schema
 * or, without a list, the first. */
sj_status sj_import_read(sj_input *input, struct ArrowArrayStream *stream, const size_t *positions,
                         size_t count, sj_error *error);

/* The schema's field for one of the kept columns. */
const struct ArrowSchema *sj_import_field(const sj_input *input, size_t column);

/* Keeps one column's buffers alive past sj_input_release, until sj_import_drop. Any thread may call
 * these two. */
void sj_import_hold(const sj_input *input, size_t column);
void sj_import_drop(const sj_input *input, size_t column);

/* Finds the one name that equals `wanted`. The message for none, or for several, lists the names.
 */
sj_status sj_find_name(const char *const *names, size_t count, const char *wanted, size_t *position,
                       sj_error *error);

/* The names of a table's columns, to be freed; NULL if out of memory. */
const char **sj_schema_names(const struct ArrowSchema *schema);
