/* The second half of a join of whole tables, for sj_join_tables, the Python binding and the
 * harness. */
#pragma once

#include "gather/gather.h"

/* Makes the columns of a join that sj_join has run with these options. The pairs count towards the
 * memory limit. gathered->columns must be NULL at first; on success they are the caller's to
 * release. */
sj_status sj_gather(sj_context *context, const sj_result *joined, const sj_options *options,
                    const sj_gather_plan *plan, sj_gathered *gathered, sj_error *error);

/* Exports `count` gathered columns of imported payloads, from `first` on: as record batches if
 * `as_table`, and otherwise one column as arrays. */
sj_status sj_export_gathered(const sj_gather_plan *plan, const sj_gathered *gathered, size_t first,
                             size_t count, bool as_table, struct ArrowArrayStream *stream,
                             sj_error *error);
