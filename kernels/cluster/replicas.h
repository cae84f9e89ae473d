/* Settling replicas. A rank that holds one replica of a row cannot tell whether the row has matched
 * on another, so its local join may emit the row alone when it should not.
 *
 * Each rank tells the row's owner whether it has emitted the row alone. The owner lets the first
 * such replica stand: in a semi join always, and otherwise only if all the replicas were emitted,
 * which means that none matched. The other ranks then take the row out of their output. */
#pragma once

#include "cluster/network_transport.h"

/* Corrects the rows of a logged side that the result has alone, and its count of rows. Every rank
 * must call it. `matched` says that those rows are the ones with a partner. False if the job has
 * failed. */
bool sj_settle_replicas(const sj_shipment *shipment, sj_side side, bool matched, sj_result *result,
                        sj_ranks *ranks, sj_arena *arena);
