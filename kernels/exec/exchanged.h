/* The exchanged join: shared-nothing workers, run as tasks by the threads.
 *
 *   1. Each worker scans its slice of both sides and copies every row to its home (scan.c).
 *   2. If there are more homes than workers, they are weighed and dealt out (weigh.c).
 *   3. Each worker joins what it received. Nobody helps a busy one (exchanged.c).
 *   4. If copied rows are to be emitted alone, each worker does so for its slice of the ledger.
 *
 * In step 1 a thread runs neighbouring workers in order, so rows reach their home in input order
 * on any number of threads, and even the counted comparisons do not depend on it. */
#pragma once

#include "exec/execution.h"

typedef struct {
    sj_execution *execution;
    sj_route route;
    sj_schedule schedule;
    const sj_codec *placer; /* the keys that choose a row's home, if not all the join's in order */
    bool partial_codes;     /* and they alone make its code, too */
    sj_partition **interleaved; /* by home: NULL, or both its sides, to be cut in that order */
    sj_ledger *ledgers[2];
    atomic_size_t replicated;
} sj_exchange;

/* Where a worker's slice of a side begins. */
size_t sj_slice_of(const sj_exchange *exchange, sj_side side, size_t worker);

/* For part of a home. The join's own choice stands unless the other side is far smaller there. */
SJ_INLINE sj_side sj_side_to_build(const sj_exchange *exchange, double left, double right) {
    const double rows[2] = {left, right};
    const sj_side usual = exchange->route.build;
    return 2 * rows[sj_other(usual)] < rows[usual] ? sj_other(usual) : usual;
}

/* Fails the join if the route would copy more rows than fit. */
void sj_exchange_check_copies(const sj_exchange *exchange);

bool sj_exchange_scan(sj_exchange *exchange);

/* Makes the schedule. */
bool sj_exchange_weigh(sj_exchange *exchange);
