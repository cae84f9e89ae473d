/* The public calls that join two whole inputs: choosing a driver, and making the result. */
#include "api/result.h"
#include "drivers/shared.h"
#include "profile/profile.h"

static void drive(void *argument, unsigned thread) {
    (void)thread;
    sj_call *call = argument;
    sj_team *team = &call->team;
    const sj_request *request = &call->request;
    const bool joins = request->mode != SJ_PROFILE_ONLY;
    sj_spec spec;
    if (!sj_call_plan(call, &spec))
        return;
    sj_exchange exchange = {team, spec, request->output_placement ? &call->kept : &team->arena};
    if (joins && request->strategy->plan)
        sj_run_exchanged(&exchange, request->strategy, request->build, request->left_placement,
                         &call->stats);
    else if (joins)
        sj_run_shared(team, &spec, request->build, &call->stats);
    if (sj_failed(&team->job.outcome))
        return;
    if (call->stats.exchanged && request->output_placement)
        *request->output_placement = sj_placement_after(&exchange, request->left_placement);
    sj_call_stop_clock(call);
    if (request->options.profile)
        call->stats.profile = sj_make_profile(
            team, &spec, request->counts, call->stats.exchanged ? &exchange : NULL, &call->kept);
}

sj_status sj_execute(const sj_request *request, sj_result **result, sj_error *error) {
    sj_call call;
    sj_call_open(&call, request);
    sj_call_run(&call, drive, &call);
    *result = sj_result_create(&call);
    sj_call_close(&call);
    return sj_call_status(&call, error);
}

static sj_status run(sj_context *context, const sj_input *left, const sj_input *right,
                     const uint64_t *const counts[2], const sj_options *options, sj_mode mode,
                     sj_result **result, sj_error *error) {
    sj_status status = sj_context_enter(context, options, (void *)result, error);
    if (status != SJ_OK)
        return status;
    sj_request request;
    status = sj_request_init(&request, context, left, right, options, mode, error);
    if (counts)
        memcpy((void *)request.counts, (const void *)counts, sizeof request.counts);
    if (status == SJ_OK)
        status = sj_execute(&request, result, error);
    return sj_context_leave(context, status);
}

sj_status sj_join(sj_context *context, const sj_input *left, const sj_input *right,
                  const sj_options *options, sj_result **result, sj_error *error) {
    return run(context, left, right, NULL, options, SJ_COLLECT, result, error);
}

sj_status sj_stream(sj_context *context, const sj_input *left, const sj_input *right,
                    const sj_options *options, sj_result **result, sj_error *error) {
    return run(context, left, right, NULL, options, SJ_STREAM, result, error);
}

sj_status sj_count(sj_context *context, const sj_input *left, const sj_input *right,
                   const sj_options *options, sj_result **result, sj_error *error) {
    return run(context, left, right, NULL, options, SJ_COUNT_ONLY, result, error);
}

sj_status sj_advise(sj_context *context, const sj_input *left, const sj_input *right,
                    const uint64_t *const counts[2], const sj_options *options, sj_result **result,
                    sj_error *error) {
    return run(context, left, right, counts, options, SJ_PROFILE_ONLY, result, error);
}
