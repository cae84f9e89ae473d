/* Joining whole tables: Arrow record batches in, and the joined table's record batches out.
 * docs/tables.md is the manual. */
#ifndef SKEWJOIN_TABLES_H
#define SKEWJOIN_TABLES_H

#include "skewjoin/arrow.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    /* The names of the key columns. A pair with the same name appears once in the result, as with
     * SQL's USING. */
    const char *const *left_on;
    const char *const *right_on; /* default: left_on */
    size_t keys;

    /* The result's columns to make, by their names in the result. Default: all of the left table's,
     * and then the right table's. */
    const char *const *columns;
    size_t column_count;

    /* For a right column whose name the left table has too. Default: "_right". */
    const char *suffix;

    bool keep_order; /* the rows come in the left table's order, and those without one last */
} sj_table_options;

/* Reads both streams to their end, joins them as `options` say, and makes the result's columns. The
 * two streams stay the caller's to release. *joined is the caller's too, and needs neither them nor
 * the context, though a custom allocator must outlive it; after a failure it is already released.
 * Nested and run-end encoded columns cannot be among the result's. */
SJ_API sj_status sj_join_tables(sj_context *context, struct ArrowArrayStream *left,
                                struct ArrowArrayStream *right, const sj_table_options *tables,
                                const sj_options *options, struct ArrowArrayStream *joined,
                                sj_error *error);

#ifdef __cplusplus
}
#endif
#endif
