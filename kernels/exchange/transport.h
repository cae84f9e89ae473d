/* The transport: what carries rows between workers. Strategies and the router do not know of it.
 * One runs between threads (thread_transport.h), and one over a network (cluster/).
 *
 * For each side, each thread calls `open`, then `send` and `keep` for its workers' rows, and then
 * `close`. How the rows are then read differs between the two, and is theirs to say. */
#pragma once

#include "join/team.h"

typedef struct sj_transport sj_transport;

struct sj_transport {
    /* False if the join has failed. */
    bool (*open)(sj_transport *self, sj_thread *thread, sj_side side);
    /* Rows that stay with their worker are sent too, with `travels` false. */
    void (*send)(sj_transport *self, const sj_thread *thread, sj_side side, sj_batch batch,
                 const uint32_t *destinations, bool travels);
    /* Takes rows with a NULL key, which the worker that scans them is to emit. */
    void (*keep)(sj_transport *self, sj_thread *thread, sj_side side, const uint32_t *rows,
                 size_t n);
    void (*close)(sj_transport *self, const sj_thread *thread, sj_side side);
};
