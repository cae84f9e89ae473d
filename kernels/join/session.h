/* A session: one join of some probe rows against a table.
 *
 * It holds what the probing threads share besides the table: the rule, and the build side's match
 * marks. So one table can serve several sessions at once. */
#pragma once

#include "join/marks.h"
#include "join/table.h"

typedef struct {
    const sj_table *table;
    sj_rule rule;
    bool count_only;
    sj_marks marks; /* none, unless the rule emits build rows alone */
    /* There is usually a mark for each of the table's values, so that a probe sets one however many
     * rows the key has. A predicate can accept some of a key's rows only, and needs one a row. */
    bool marks_by_row;
    size_t mark_count;
} sj_probe_session;

/* For `threads` probing threads, or SJ_ANY_THREADS. `spec` may ask for no more than the table was
 * built for. Every segment must then be cleared. False if the join has failed. */
bool sj_probe_session_init(sj_probe_session *session, const sj_table *table, const sj_spec *spec,
                           unsigned threads, bool marks_by_row, sj_arena *arena);

/* The marks are cleared and finished in as many segments as the table has, which lets threads share
 * that work. */
sj_range sj_probe_session_segment(const sj_probe_session *session, size_t segment);
void sj_probe_session_clear(const sj_probe_session *session, size_t segment);
