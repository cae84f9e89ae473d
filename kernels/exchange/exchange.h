/* An exchange: each worker scans its shard of both sides, and sends every row where the router
 * says.
 *
 * A thread runs neighbouring workers in order, so rows arrive in input order on any number of
 * threads. Even the counted comparisons are then the same on every machine. */
#pragma once

#include "exchange/router.h"
#include "exchange/schedule.h"
#include "exchange/transport.h"
#include "join/local.h"
#include "runtime/ranks.h"

typedef struct {
    sj_team *team;
    sj_spec spec;
    sj_arena
        *schedule_arena; /* in a chain it outlasts the team, since later joins use the schedule */
    sj_transport *transport;
    sj_route route;

    /* The keys that choose a row's virtual partition. NULL: all of the join's keys, in order. */
    const sj_codec *placing_keys;
    bool partial_codes;        /* they alone make the row's code too, as in Teradata's merge join */
    const size_t *left_shards; /* where each worker's left rows begin; NULL: at even distances */

    /* Over a network, where this process has one worker's shards only. */
    sj_ranks *ranks;
    bool unsent[2]; /* by side: none of its rows moves, so it is not even scanned */

    /* What the exchange has done. */
    const sj_payload *delivered[2]; /* by side: the payloads that have travelled, or NULL */
    sj_schedule schedule;
    /* By virtual partition: NULL, or its two sides, reordered for cutting. */
    sj_partition **interleaved;
    atomic_size_t replicated_rows; /* beyond each row's first copy */
    bool is_second_attempt;        /* a tentative route has proved uneven */
    bool nulls_emitted;            /* by the first attempt */
    bool merges_marks[2]; /* by side: its rows have replicas, and are emitted by match marks */
} sj_exchange;

/* The first row of a worker's shard. That of worker `dop` is the end of the side. */
SJ_INLINE size_t sj_shard_start(const sj_exchange *exchange, sj_side side, size_t worker) {
    if (exchange->ranks)
        return worker > exchange->ranks->network->rank ? exchange->spec.codec->sources[side].rows
                                                       : 0;
    if (side == SJ_LEFT && exchange->left_shards)
        return exchange->left_shards[worker];
    return sj_part_start(exchange->spec.codec->sources[side].rows, worker, exchange->route.dop);
}

/* The join's spec, for rows that have come in this way on each side. */
SJ_INLINE sj_spec sj_spec_after(const sj_exchange *exchange, const sj_movement movement[2]) {
    sj_spec spec = exchange->spec;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        spec.stored[side] = sj_travels(movement[side]) ? exchange->delivered[side] : NULL;
    return spec;
}

/* The side to build in part of a scheduled virtual partition, given its rows on each side. The
 * join's own choice stands, unless the other side is far smaller there. */
SJ_INLINE sj_side sj_side_to_build(const sj_exchange *exchange, const double rows[2]) {
    const sj_side usual = exchange->route.build;
    return 2 * rows[sj_other(usual)] < rows[usual] ? sj_other(usual) : usual;
}

/* Fails the join if the route would replicate more of the side's rows than fit in memory. */
void sj_exchange_check_replicas(const sj_exchange *exchange, sj_side side);

/* Sends both sides. False if the join has failed. */
bool sj_exchange_send(sj_exchange *exchange);

typedef struct {
    const sj_movement *movement; /* by side: how the rows have come */
    sj_local_input build;
    sj_partition probe;
    size_t probes;       /* about how many of those rows to sample */
    bool in_input_order; /* the rows that match may then lie together */
} sj_trial;

/* The output rows that joining these rows would give, from a count. It uses the thread's scratch.
 */
double sj_exchange_trial(const sj_exchange *exchange, sj_thread *thread, const sj_trial *trial);

/* After sending along a tentative route: whether the workers' loads will be even enough. */
bool sj_exchange_is_even(const sj_exchange *exchange);

/* After sending along a scheduled route: weighs the virtual partitions, and makes the schedule. */
bool sj_exchange_weigh(sj_exchange *exchange);
