/* The roll call that opens a join over a network. The ranks check that they mean the same join, and
 * add up what each knows only of its own rows. */
#pragma once

#include "cluster/wire.h"
#include "gather/gather.h"
#include "runtime/ranks.h"

/* What one rank brings to the join. */
typedef struct {
    const sj_options *options;
    const sj_gather_plan *plan;
    size_t keys;
    sj_wire_writer *tables[2];
    bool right_has_null;
} sj_attendance;

typedef struct {
    uint64_t rows[2];
    double row_bytes[2]; /* on the wire */
    bool right_has_null;
    double crowding;     /* the ranks for each CPU, on the machine of rank 0 */
    unsigned cpus;       /* of this rank's machine */
    unsigned neighbours; /* the ranks on this rank's machine, with itself */
} sj_totals;

/* False if the join has failed, on any rank. */
bool sj_roll_call(sj_ranks *ranks, const sj_attendance *own, sj_totals *totals, sj_arena *arena);
