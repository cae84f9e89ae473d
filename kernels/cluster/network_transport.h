/* The transport over a network, on which each rank is one worker.
 *
 * The rows for each rank wait in a list until they fill a block. Their columns are then written to
 * the wire and sent, while the scan goes on. Rows that stay take the same way into the arrivals,
 * but not over the network. */
#pragma once

#include "cluster/arrivals.h"
#include "cluster/streams.h"
#include "exchange/router.h"
#include "exchange/transport.h"

/* A block of a side's rows, as it was sent or as it arrived. */
typedef struct sj_parcel {
    struct sj_parcel *next;
    unsigned rank;   /* that it went to, or came from */
    uint32_t count;  /* of its rows */
    uint32_t rows[]; /* of a sent one: their numbers in the sender's table */
} sj_parcel;

/* The oldest first. */
typedef struct {
    sj_parcel *first, *last;
} sj_parcel_list;

/* One table's way through the transport. */
typedef struct {
    sj_wire_writer writer;
    sj_arrivals arrivals;
    size_t block_rows;
    bool is_logged; /* in the two lists, from which replicas are traced (replicas.h) */
    sj_parcel_list sent, arrived;
    uint64_t rows_sent, rows_received; /* to and from other ranks */
} sj_shipment;

typedef struct {
    uint32_t count;
    uint32_t rows[SJ_BATCH];
} sj_waiting_rows;

typedef struct {
    sj_transport transport; /* first: the functions cast back */
    sj_streams streams;
    sj_shipment sides[2];
    sj_waiting_rows *waiting;         /* by rank */
    sj_waiting_rows **by_destination; /* of the route */
} sj_network_transport;

/* Readies a transport whose sides have their writers and arrivals, and opens its streams. If this
 * succeeds, the streams must be closed. */
bool sj_network_transport_open(sj_network_transport *transport, const sj_route *route,
                               const double row_bytes[2], sj_ranks *ranks, sj_arena *arena);
