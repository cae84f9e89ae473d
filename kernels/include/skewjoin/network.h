/* Joining tables whose rows lie on several processes, over any network. Most programs want
 * skewjoin/mpi.h, which is this over MPI. docs/cluster.md is the manual. */
#ifndef SKEWJOIN_NETWORK_H
#define SKEWJOIN_NETWORK_H

#include "skewjoin/tables.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The longest message. It is short enough for Open MPI to send over TCP without a handshake. */
#define SJ_MESSAGE_BYTES (60 << 10)

/* What connects the processes, or ranks, of one join. No function may block: the library polls, and
 * sleeps in between. None can fail either, so a network that breaks must end the process. All are
 * called on the thread that called the join. */
typedef struct {
    unsigned rank, ranks;
    void *state; /* each function's first argument */

    /* Begins to give every rank the bytes of all: rank r's go to all + starts[r], and end at
     * starts[r + 1]. They total under 2 GiB. The arguments stay valid until `gathered` is true. */
    void (*gather)(void *state, const void *own, void *all, const size_t *starts);
    bool (*gathered)(void *state);

    /* A buffer of SJ_MESSAGE_BYTES for the next `send`; NULL while all of them are in use. */
    void *(*claim)(void *state);
    /* Sends the claimed buffer to another rank. One rank's messages to another keep their order. */
    void (*send)(void *state, unsigned to, size_t size);
    /* A message that has arrived, which is valid until the next `receive`; or NULL. */
    const void *(*receive)(void *state, unsigned *from, size_t *size);
} sj_network;

/* sj_join_tables, called by every rank with its own rows. Each gets a share of the result. If one
 * rank fails, all return its status and message. */
SJ_API sj_status sj_join_tables_over(sj_context *context, const sj_network *network,
                                     struct ArrowArrayStream *left, struct ArrowArrayStream *right,
                                     const sj_table_options *tables, const sj_options *options,
                                     struct ArrowArrayStream *joined, sj_error *error);

#ifdef __cplusplus
}
#endif
#endif
