#include "cluster/streams.h"

/* A message begins with the size of the block that it is a part of, or with one of these. */
#define LAST UINT64_C(0)
#define LAST_AFTER_FAILURE UINT64_MAX
enum { HEADER = sizeof(uint64_t), MOST_CARRIED = SJ_MESSAGE_BYTES - HEADER };

bool sj_streams_open(sj_streams *streams) {
    const unsigned count = streams->ranks->network->ranks;
    streams->partials = sj_arena_zeroed(streams->arena, count * sizeof *streams->partials);
    streams->ended = 0;
    return sj_ranks_agree(streams->ranks);
}

static void take_part(sj_streams *self, unsigned from, const char *bytes, size_t size,
                      size_t block_size) {
    sj_partial_block *block = &self->partials[from];
    if (block_size > block->capacity) {
        block->capacity = sj_max(block_size, 2 * block->capacity);
        if (!(block->bytes = sj_arena_allocate(self->arena, block->capacity)))
            return;
    }
    memcpy(block->bytes + block->arrived, bytes, size);
    block->arrived = (block->arrived + size) % block_size;
    if (!block->arrived)
        self->take(self->state, from, block->bytes, block_size);
}

static void take_message(sj_streams *self, unsigned from, const char *message, size_t size) {
    sj_outcome *outcome = &self->ranks->job->outcome;
    const uint64_t block_size = sj_load(message, 0, HEADER);
    self->bytes_received += size;
    self->ended += block_size == LAST || block_size == LAST_AFTER_FAILURE;
    if (block_size == LAST || sj_failed(outcome))
        return;
    if (block_size == LAST_AFTER_FAILURE) {
        self->ranks->blameless = true;
        sj_fail(outcome, SJ_CANCELLED, "rank %u has failed", from);
    } else if (block_size <= MOST_CARRIED) {
        self->take(self->state, from, message + HEADER, block_size);
    } else {
        take_part(self, from, message + HEADER, size - HEADER, block_size);
    }
}

void sj_streams_poll(sj_streams *streams) {
    /* A rank that is sent rows faster than it can take them must still get to send its own. */
    enum { MOST_AT_ONCE = 64 };
    const sj_network *network = streams->ranks->network;
    const char *message = NULL;
    unsigned from = 0;
    size_t size = 0;
    for (int i = 0; i < MOST_AT_ONCE && (message = network->receive(network->state, &from, &size));
         i++) {
        take_message(streams, from, message, size);
        streams->ranks->polls = 0;
    }
}

static void send_message(sj_streams *self, unsigned to, uint64_t header, const char *bytes,
                         size_t size) {
    const sj_network *network = self->ranks->network;
    char *message = NULL;
    for (self->ranks->polls = 0; !(message = network->claim(network->state));) {
        sj_streams_poll(self);
        sj_ranks_pause(self->ranks);
    }
    sj_store(message, 0, HEADER, header);
    memcpy(message + HEADER, bytes, size);
    network->send(network->state, to, HEADER + size);
    self->bytes_sent += HEADER + size;
}

void sj_streams_send(sj_streams *streams, unsigned to, const char *bytes, size_t size) {
    sj_job *job = streams->ranks->job;
    const bool stays = to == streams->ranks->network->rank;
    if (stays && sj_job_alive(job))
        streams->take(streams->state, to, bytes, size);
    for (size_t sent = 0; !stays && sent < size && sj_job_alive(job); sent += MOST_CARRIED)
        send_message(streams, to, size, bytes + sent, sj_min(size - sent, MOST_CARRIED));
    sj_streams_poll(streams);
}

bool sj_streams_close(sj_streams *streams) {
    sj_ranks *ranks = streams->ranks;
    const unsigned rank = ranks->network->rank, count = ranks->network->ranks;
    for (unsigned step = 1; step < count; step++)
        send_message(streams, (rank + step) % count,
                     sj_failed(&ranks->job->outcome) ? LAST_AFTER_FAILURE : LAST, "", 0);
    for (sj_streams_poll(streams); streams->ended + 1 < count; sj_streams_poll(streams))
        sj_ranks_pause(ranks);
    /* A network moves bytes only while it is polled. A rank that left now, to work on its rows,
     * could hold up those that it has not finished sending to. */
    return sj_ranks_agree(ranks);
}
