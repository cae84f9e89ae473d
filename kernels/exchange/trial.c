/* A trial: a join that only counts, of some rows that have been sent, with a sample of the probes.
 */
#include <math.h>

#include "exchange/exchange.h"

double sj_exchange_trial(const sj_exchange *exchange, sj_thread *thread, const sj_trial *trial) {
    enum { NEGLIGIBLE = 16 }; /* a side with this many times fewer rows than the other */
    sj_spec spec = sj_spec_after(exchange, trial->movement);
    spec.count_only = true;
    spec.algorithm = SJ_ALGORITHM_HASH;
    sj_local local;
    if (!sj_local_build(&local, &spec, trial->build, thread))
        return 0;
    const size_t probe_rows = sj_partition_rows(trial->probe);
    /* Match marks are right only after every probe, unless the build side is too small to matter.
     */
    const bool sampled = !local.session.marks.bytes ||
                         probe_rows > NEGLIGIBLE * sj_partition_rows(trial->build.rows);
    const sj_partition probed = sj_partition_part(
        trial->probe, 0, sampled ? (uint32_t)(probe_rows / trial->probes) : 1,
        local.table.groups || trial->in_input_order ? SJ_FINE_STRIPES : SJ_COARSE_STRIPES);
    sj_local_start(&local, probed, thread);
    uint64_t from_probes = 0, from_marks = 0;
    for (sj_emitted emitted; sj_local_next(&local, thread, &emitted);)
        *(local.finishing ? &from_marks : &from_probes) += emitted.count;
    thread->cursor->comparisons = 0; /* the statistics count those of the real join only */
    return (double)from_probes * (double)probe_rows / fmax((double)sj_partition_rows(probed), 1) +
           (double)from_marks;
}
