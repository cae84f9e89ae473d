/* Refusing an output that cannot fit in memory, long before it has filled it. */
#include <inttypes.h>

#include "exec/execution.h"

static bool outer_join_alive(void *state) {
    sj_job *job = state;
    if (!job->pool)
        sj_job_tick_if_due(job);
    return !sj_failed(&job->outcome);
}

/* Counts on this thread alone, while the others go on collecting. 0 if that fails. */
static uint64_t count_ahead(sj_execution *execution) {
    sj_request request = *execution->request;
    const sj_options options = {.kind = request.options.kind,
                                .nulls_equal = request.options.nulls_equal,
                                .threads = 1,
                                .memory_limit = request.options.memory_limit,
                                .on_tick = outer_join_alive,
                                .state = &execution->job};
    sj_result *counted = NULL;
    if (sj_request_init(&request, &execution->context->topology.machine, request.inputs[SJ_LEFT],
                        request.inputs[SJ_RIGHT], &options, SJ_COUNT_ONLY, NULL) == SJ_OK)
        sj_execute(execution->context, &request, &counted, NULL);
    const uint64_t rows = counted ? counted->stats.output_rows : 0;
    sj_result_release(counted);
    return rows;
}

/* Once the output dwarfs the input, a count is cheap by comparison. */
void sj_check_growth(void *owner, size_t bytes) {
    enum { DWARFS = 64, LEAST_BYTES = 16 << 20, PART_OF_LIMIT = 16 };
    sj_execution *execution = owner;
    const size_t input = execution->request->rows[SJ_LEFT] + execution->request->rows[SJ_RIGHT];
    const size_t collected = atomic_fetch_add(&execution->collected_bytes, bytes) + bytes;
    if (collected < sj_max(input * DWARFS, LEAST_BYTES))
        return;
    const size_t limit = sj_budget_limit(&execution->budget);
    if (collected < limit / PART_OF_LIMIT || atomic_exchange(&execution->size_checked, true))
        return;
    const uint64_t rows = count_ahead(execution);
    if (rows > limit / (2 * sizeof(uint32_t)) + input)
        sj_fail(&execution->job.outcome, SJ_NO_MEMORY,
                "the join has %" PRIu64 " rows, too many to collect within the memory limit of "
                "%zu bytes; count or stream them instead",
                rows, limit);
}
