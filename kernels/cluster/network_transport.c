#include "cluster/network_transport.h"

static void log_parcel(sj_network_transport *self, sj_parcel_list *list, unsigned rank,
                       const uint32_t *rows, size_t count) {
    sj_parcel *parcel =
        sj_arena_allocate(self->streams.arena, sizeof *parcel + (rows ? count : 0) * sizeof *rows);
    if (!parcel)
        return;
    *parcel = (sj_parcel){NULL, rank, (uint32_t)count};
    if (rows)
        memcpy(parcel->rows, rows, count * sizeof *rows);
    *(list->last ? &list->last->next : &list->first) = parcel;
    list->last = parcel;
}

/* A block is some pieces, and then a byte for their side. */
static void take_block(void *state, unsigned from, const char *bytes, size_t size) {
    sj_network_transport *self = state;
    sj_shipment *side = &self->sides[bytes[size - 1] == SJ_RIGHT];
    const size_t count = sj_arrivals_add(&side->arrivals, bytes, size - 1);
    side->rows_received += from == self->streams.ranks->network->rank ? 0 : count;
    if (side->is_logged)
        log_parcel(self, &side->arrived, from, NULL, count);
}

static void send_waiting(sj_network_transport *self, sj_side side, sj_waiting_rows *waiting) {
    sj_shipment *shipment = &self->sides[side];
    sj_wire_writer *writer = &shipment->writer;
    const unsigned to = (unsigned)(waiting - self->waiting);
    const size_t count = waiting->count;
    waiting->count = 0;
    writer->size = 0;
    if (!count || !sj_wire_write(writer, waiting->rows, count))
        return;
    writer->bytes[writer->size] = (char)side; /* a writer always has room to spare */
    shipment->rows_sent += to == self->streams.ranks->network->rank ? 0 : count;
    if (shipment->is_logged)
        log_parcel(self, &shipment->sent, to, waiting->rows, count);
    sj_streams_send(&self->streams, to, writer->bytes, writer->size + 1);
}

static bool open_side(sj_transport *transport, sj_thread *thread, sj_side side) {
    (void)thread;
    (void)side;
    return !sj_failed(&((sj_network_transport *)transport)->streams.ranks->job->outcome);
}

/* `travels` is ignored. A row that placed_by wrongly calls placed must still reach its rank. */
static void send_rows(sj_transport *transport, const sj_thread *thread, sj_side side,
                      sj_batch batch, const uint32_t *destinations, bool travels) {
    (void)thread;
    (void)travels;
    sj_network_transport *self = (sj_network_transport *)transport;
    sj_waiting_rows *const *by_destination = self->by_destination;
    const size_t block_rows = self->sides[side].block_rows;
    for (size_t i = 0; i < batch.count; i++) {
        sj_waiting_rows *waiting = by_destination[destinations[i]];
        const uint32_t count = waiting->count + 1;
        waiting->rows[count - 1] = batch.rows[i];
        waiting->count = count;
        if (SJ_UNLIKELY(count == block_rows))
            send_waiting(self, side, waiting);
    }
}

static void keep_rows(sj_transport *transport, sj_thread *thread, sj_side side,
                      const uint32_t *rows, size_t n) {
    (void)thread;
    sj_network_transport *self = (sj_network_transport *)transport;
    sj_waiting_rows *own = &self->waiting[self->streams.ranks->network->rank];
    const size_t block_rows = self->sides[side].block_rows;
    for (size_t done = 0, part = 0; done < n; done += part) {
        part = sj_min(n - done, block_rows - own->count);
        memcpy(own->rows + own->count, rows + done, part * sizeof *rows);
        own->count += (uint32_t)part;
        if (own->count == block_rows)
            send_waiting(self, side, own);
    }
}

/* Each rank begins with its next neighbour, so that they do not all send to one at once. */
static void close_side(sj_transport *transport, const sj_thread *thread, sj_side side) {
    (void)thread;
    sj_network_transport *self = (sj_network_transport *)transport;
    const sj_network *network = self->streams.ranks->network;
    for (unsigned step = 1; step <= network->ranks; step++)
        send_waiting(self, side, &self->waiting[(network->rank + step) % network->ranks]);
}

bool sj_network_transport_open(sj_network_transport *transport, const sj_route *route,
                               const double row_bytes[2], sj_ranks *ranks, sj_arena *arena) {
    const size_t destinations = sj_route_destinations(route);
    transport->transport = (sj_transport){open_side, send_rows, keep_rows, close_side};
    transport->streams = (sj_streams){ranks, arena, take_block, transport};
    transport->waiting = sj_arena_zeroed(arena, route->dop * sizeof *transport->waiting);
    transport->by_destination = sj_arena_allocate(arena, destinations * sizeof(void *));
    for (size_t i = 0; transport->waiting && transport->by_destination && i < destinations; i++)
        transport->by_destination[i] = &transport->waiting[i % route->dop];
    /* A block should usually fit in one message. */
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        transport->sides[side].block_rows =
            sj_clamp((size_t)(0.9 * SJ_MESSAGE_BYTES / (row_bytes[side] + 1)), 1, SJ_BATCH);
    return sj_streams_open(&transport->streams);
}
