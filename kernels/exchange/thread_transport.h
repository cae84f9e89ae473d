/* The transport within one process. A sender copies its rows into blocks, and a receiver reads
 * those blocks where they lie. Each step ends on all threads before the next begins:
 *
 *   1. The threads send.
 *   2. `deliver` gives the payloads, and `receive` a destination's rows.
 *   3. If rows were replicated, `open_marks` readies a side for step 4.
 *   4. Workers `report` on the replicas that they have joined.
 *   5. `merged_marks` gives each row's outcome over all of its replicas.
 *
 * Steps 4 and 5 are needed because a worker that holds one replica of a row cannot tell whether the
 * row has matched on another worker. */
#pragma once

#include "exchange/transport.h"

/* In the team's arena. NULL if the join has failed. */
sj_transport *sj_thread_transport(sj_team *team, size_t destinations);

/* The payloads that have travelled, or NULL if there are none. Their rows are received as slots in
 * it. It is called once for each side. */
const sj_payload *sj_transport_deliver(sj_transport *transport, sj_side side);

/* The rows that have been sent to a destination, in the order of the workers that sent them. */
sj_partition sj_transport_receive(const sj_transport *transport, sj_side side, size_t destination);

void sj_transport_open_marks(sj_transport *transport, sj_side side);
void sj_transport_report(sj_transport *transport, sj_side side, const uint32_t *rows, size_t n,
                         bool matched);

/* Of a batch of rows from `first` on, selects those that matched on some worker. Or, if `matched`
 * is false, those that were reported, but never as matched. */
void sj_transport_merged_marks(const sj_transport *transport, sj_side side, bool matched,
                               size_t first, size_t n, sj_mask *mask);
