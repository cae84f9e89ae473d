/* The transport: what carries rows between workers. Strategies and the router do not know of it.
 *
 * An exchange uses it in this order, and each step ends on all threads before the next begins:
 *
 *   1. For each side, each thread calls `open`, then `send` for its workers' rows, then `close`.
 *   2. `deliver` gives the payloads, and `count_rows` and `receive` a destination's rows.
 *   3. If rows were replicated, `open_marks` readies a side for step 4.
 *   4. Workers `report` on the replicas that they have joined.
 *   5. `merged_marks` gives each row's outcome over all of its replicas.
 *
 * Steps 4 and 5 are needed because a worker that holds one replica of a row cannot tell whether the
 * row has matched on another worker. */
#pragma once

#include "join/local.h"

typedef struct sj_transport sj_transport;

struct sj_transport {
    /* False if the join has failed. */
    bool (*open)(sj_transport *self, sj_thread *thread, sj_side side);
    /* Rows that stay with their worker are sent too, with `travels` false. Their payloads stay
     * where they are. */
    void (*send)(sj_transport *self, const sj_thread *thread, sj_side side, sj_batch batch,
                 const uint32_t *destinations, bool travels);
    void (*close)(sj_transport *self, const sj_thread *thread, sj_side side);

    /* Once all threads have closed: the payloads that have travelled, or NULL if there are none.
     * Their rows are received as slots in it. It is called once for each side. */
    const sj_payload *(*deliver)(sj_transport *self, sj_side side);

    /* The rows that all workers together have sent to a destination. */
    size_t (*count_rows)(const sj_transport *self, sj_side side, size_t destination);
    /* Those rows, in the order of the workers that sent them. */
    sj_partition (*receive)(const sj_transport *self, sj_side side, size_t destination);

    void (*open_marks)(sj_transport *self, sj_side side);
    void (*report)(sj_transport *self, sj_side side, const uint32_t *rows, size_t n, bool matched);
    /* Of a batch of rows from `first` on, selects those that matched on some worker. Or, if
     * `matched` is false, those that were reported, but never as matched. */
    void (*merged_marks)(const sj_transport *self, sj_side side, bool matched, size_t first,
                         size_t n, sj_mask *mask);
};

/* The transport between the threads of one team, in its arena. NULL if the join has failed. */
sj_transport *sj_thread_transport(sj_team *team, size_t destinations);
