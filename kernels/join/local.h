/* A local join: the operator on one partition, with a table that one thread builds by itself.
 *
 * Call sj_local_build, then sj_local_start. Then either take all of the output with sj_local_next,
 * or probe the session with batches from `probe_rows` and finish its only segment. */
#pragma once

#include "join/team.h"

typedef struct {
    sj_table table;
    sj_probe_session session;
    sj_partition_reader probe_rows;
    bool finishing;
} sj_local;

/* The partition's build rows, and what is known of them. */
typedef struct {
    sj_side side;
    sj_partition rows;
    unsigned shared_bits; /* leading bits that all their codes have in common */
    size_t parts;         /* they are one of this many even parts of their side */

} sj_local_input;

/* Builds the table and opens its session, in the thread's scratch arena. False if the join has
 * failed.
 */
bool sj_local_build(sj_local *local, const sj_spec *spec, sj_local_input input, sj_thread *thread);

/* Takes the partition's probe rows. A merge join sorts them first. */
void sj_local_start(sj_local *local, sj_partition probe_rows, sj_thread *thread);

/* As sj_probe_next, over every probe row and then the match marks. It uses the thread's cursor. */
bool sj_local_next(sj_local *local, sj_thread *thread, sj_emitted *emitted);
