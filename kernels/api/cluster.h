/* A join of whole tables over a network, for sj_join_tables_over and the harness.
 *
 *   1. The ranks hold a roll call (cluster/roll_call.c).
 *   2. A strategy plans the route, and each rank sends its rows along it, as any worker does.
 *   3. Each rank joins the two tables that it now has, as one process would.
 *   4. If replicated rows may be emitted alone, the ranks settle which (cluster/replicas.c).
 *   5. Each rank gathers the columns of its share of the result. */
#pragma once

#include "api/gather.h"
#include "skewjoin/network.h"

typedef struct {
    const sj_network *network;
    /* The first `keys` columns of each of its payloads are the join's keys. */
    sj_gather_plan plan;
    size_t keys;
    const char *const *names[2]; /* of those payloads' columns */
    bool left_is_derived;        /* it is the output of an earlier join */

    /* A failure that this rank has met already. The call then only passes it on to the other ranks.
     */
    sj_status status;
    sj_error error;

    /* If not NULL: makes the gathered columns into something that can fail too, before the ranks
     * conclude that all is well. */
    sj_status (*finish)(void *state, const sj_gather_plan *plan, sj_error *error);
    void *state;
} sj_cluster_call;

/* One rank's view of a join. The figures of `join` are those of its local join, except the input
 * rows and what describes the route. Rows and bytes count as sent only if they left the rank. */
typedef struct {
    sj_stats join;
    sj_worker_stats worker;
} sj_rank_stats;

/* As sj_join_and_gather, on every rank. The caller releases gathered->columns even on failure. */
sj_status sj_cluster_join(sj_context *context, const sj_cluster_call *call,
                          const sj_options *options, sj_gathered *gathered, sj_rank_stats *stats,
                          sj_error *error);
