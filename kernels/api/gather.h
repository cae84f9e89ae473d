/* A join of whole tables, for sj_join_tables and the Python binding. */
#pragma once

#include "api/request.h"
#include "gather/gather.h"

/* Joins the keys, and makes the plan's columns. gathered->columns must be NULL at first; on success
 * they are the caller's to release. */
sj_status sj_join_and_gather(sj_context *context, const sj_input *left, const sj_input *right,
                             const sj_options *options, const sj_gather_plan *plan,
                             sj_gathered *gathered, sj_error *error);

/* The same in two steps, for a caller that has entered the context and checked the plan. With
 * `as_pairs`, all of the join's output is in the result's chunks, where it may still be changed. */
typedef struct {
    unsigned most_threads; /* as the caller's options have them; set it first */
    sj_result *result;
    sj_joined joined;
} sj_pending_gather;

sj_status sj_join_for_gather(sj_request *request, const sj_gather_plan *plan, bool as_pairs,
                             sj_pending_gather *pending, sj_error *error);
/* Releases pending->result. */
sj_status sj_gather_pending(sj_context *context, const sj_request *join, const sj_gather_plan *plan,
                            sj_pending_gather *pending, sj_gathered *gathered, sj_error *error);

/* Exports `count` gathered columns of imported payloads, from `first` on: as record batches if
 * `as_table`, and otherwise one column as arrays. */
sj_status sj_export_gathered(const sj_gather_plan *plan, const sj_gathered *gathered, size_t first,
                             size_t count, bool as_table, struct ArrowArrayStream *stream,
                             sj_error *error);
