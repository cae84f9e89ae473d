/* Streams: one phase in which every rank sends blocks of bytes to any others.
 *
 * A rank receives whenever it sends or waits, so none blocks another for long. Each ends with a
 * last message to every other rank, and goes on receiving until it has had theirs. A rank that has
 * failed does that too, so nothing is left in the network. Its last message says that it failed,
 * which stops the others early. */
#pragma once

#include "runtime/ranks.h"

/* Takes a block, whose bytes last only for the call. It must not send. */
typedef void sj_block_taker(void *state, unsigned from, const char *bytes, size_t size);

/* A block that takes several messages, while it arrives. */
typedef struct {
    char *bytes;
    size_t arrived, capacity;
} sj_partial_block;

typedef struct {
    sj_ranks *ranks;
    sj_arena *arena;
    sj_block_taker *take;
    void *state;

    sj_partial_block *partials; /* by sender */
    unsigned ended;             /* other ranks that have sent their last message */
    uint64_t bytes_sent, bytes_received;
} sj_streams;

/* Begins the phase, for streams whose first four fields are set. If that succeeds on one rank it
 * does on all, and each must call sj_streams_close. */
bool sj_streams_open(sj_streams *streams);

/* Sends a block that is not empty. One for this rank itself is taken at once. */
void sj_streams_send(sj_streams *streams, unsigned to, const char *bytes, size_t size);

/* Takes whatever has arrived. */
void sj_streams_poll(sj_streams *streams);

/* Ends the phase. False if the join has failed, on any rank. */
bool sj_streams_close(sj_streams *streams);
