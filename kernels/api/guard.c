/* The guard: refusing an output that cannot fit in memory, long before it has filled the memory.
 *
 * The sink notices that its output has grown large, and asks for a count. The thread that made the
 * call then counts the whole join, on its next tick, while the pool's threads go on collecting. */

#include <inttypes.h>

#include "api/call.h"

static bool tick_caller(const sj_call *call) {
    const sj_options *options = &call->request.options;
    return !options->on_tick || options->on_tick(options->state);
}

/* The count's own on_tick. The count is pointless once the join has ended, well or badly. */
static bool keep_counting(void *state) {
    sj_call *call = state;
    if (!tick_caller(call))
        sj_fail(&call->team.job.outcome, SJ_CANCELLED, "cancelled by on_tick");
    return !sj_failed(&call->team.job.outcome) && call->team.sink.count == SJ_COUNT_WANTED;
}

/* The join's output rows, counted on this thread alone. 0 if that fails. */
static uint64_t count_output(sj_call *call) {
    sj_request request = call->request;
    request.options =
        (sj_options){request.options.kind, request.options.nulls_equal, .dop = 1,
                     .threads = 1,         .on_tick = keep_counting,    .state = call};
    request.mode = SJ_COUNT_ONLY;
    request.strategy = &sj_strategies[sj_exchange_count]; /* the shared one */
    request.pool = NULL;
    request.budget = &call->team.budget;
    sj_result *counted = NULL;
    const uint64_t rows = sj_execute(&request, &counted, NULL) ? 0 : counted->stats.output_rows;
    sj_result_release(counted);
    return rows;
}

static void check_size(sj_call *call) {
    sj_sink *sink = &call->team.sink;
    const sj_balance balance = sj_budget_balance(&call->team.budget);
    const size_t room = balance.unused + sink->kept_bytes;
    const uint64_t rows = count_output(call);
    /* A row without a partner takes less memory, and every input row may be of that kind. */
    if (rows > room / sj_sink_row_bytes(sink) + sink->input_rows)
        sj_fail(&call->team.job.outcome, SJ_NO_MEMORY,
                "the join has %" PRIu64 " rows, too many to collect within the memory limit of "
                "%zu bytes; count or stream them instead",
                rows, balance.limit);
    sink->count = SJ_COUNT_OVER;
}

bool sj_guard_tick(void *state) {
    sj_call *call = state;
    if (call->team.sink.count == SJ_COUNT_WANTED)
        check_size(call);
    return sj_failed(&call->team.job.outcome) || tick_caller(call);
}
