/* A join across ranks that is wrong on rank 1 alone, to test verification. It changes one bit of
 * the last column, which has the right rows' payloads or else their labels. */
#include "api/cluster.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(sj_cluster_join) __real_sj_cluster_join, __wrap_sj_cluster_join;

sj_status __wrap_sj_cluster_join(sj_context *context, const sj_cluster_call *call,
                                 const sj_options *options, sj_gathered *gathered,
                                 sj_rank_stats *stats, sj_error *error) {
    const sj_status status = __real_sj_cluster_join(context, call, options, gathered, stats, error);
    if (status == SJ_OK && call->network->rank == 1)
        *(char *)gathered->columns[call->plan.count - 1]->chunks->values ^= 1;
    return status;
}
// NOLINTEND(bugprone-reserved-identifier)
