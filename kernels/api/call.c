#include "api/call.h"

#include "base/clock.h"

static void find_payloads(sj_call *call) {
    const sj_request *request = &call->request;
    const size_t width = request->options.payload_bytes;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        sj_payload *payload = &call->payloads[side];
        call->payload_bases[side] = (uintptr_t)request->options.payloads[side];
        *payload = (sj_payload){.parts = 1,
                                .width = width,
                                .stride = width,
                                .chunk_count = 1,
                                .bases = &call->payload_bases[side]};
        if (side == SJ_LEFT && request->left_payload)
            *payload = *request->left_payload;
        payload->simd = request->simd;
        payload->far = request->rows[side] * sj_payload_bytes(payload) > request->caches.l2;
        call->team.sink.payloads[side] = payload;
    }
}

void sj_call_open(sj_call *call, const sj_request *request) {
    *call = (sj_call){.request = *request};
    const sj_options *options = &call->request.options;
    sj_team *team = &call->team;
    sj_job *job = &team->job;
    team->budget = (sj_budget){request->memory, &job->outcome, options->memory_limit,
                               .parent = request->budget};
    team->caches = request->caches;
    team->sink = (sj_sink){request->mode, job, request->simd, options, request->consumer};
    team->sink.partners = request->mode == SJ_COLLECT ? request->partners : NULL;
    team->sink.input_rows = request->rows[SJ_LEFT] + request->rows[SJ_RIGHT];
    team->sink.expected_rows = request->rows[sj_other(request->build)] / options->threads;
    if (options->payload_bytes && request->mode == SJ_COLLECT)
        find_payloads(call);
    job->budget = &team->budget;
    job->pool = request->pool;
    job->threads = options->threads;
    job->on_tick = sj_guard_tick;
    job->state = call;
    sj_arena_init(&call->kept, &team->budget, -1, 0);
    if (job->pool)
        job->outcome.status = sj_pool_prepare(job->pool, job->threads, &job->outcome.error);
    sj_team_init(team, options->dop);
}

void sj_call_run(sj_call *call, sj_task *driver, void *argument) {
    if (!sj_failed(&call->team.job.outcome))
        sj_job_drive(&call->team.job, driver, argument);
}

bool sj_call_plan(sj_call *call, sj_spec *spec) {
    const sj_request *request = &call->request;
    const sj_options *options = &request->options;
    sj_team *team = &call->team;
    const sj_codec_goal goal = sj_request_codec_goal(request);
    team->codec = sj_codec_plan(&goal, NULL, goal.inputs[SJ_LEFT]->keys, &team->job, &team->arena);
    if (!team->codec)
        return false;
    const bool right_has_null =
        options->kind == SJ_JOIN_NOT_IN && sj_codec_any_null(team->codec, SJ_RIGHT);
    const sj_rule rule = request->rule
                             ? *request->rule
                             : sj_rule_for(options->kind, request->rows[SJ_RIGHT], right_has_null);
    *spec =
        (sj_spec){team->codec, &team->job, rule, options->algorithm, .verify = team->codec->hashed};
    spec->count_only = request->mode == SJ_COUNT_ONLY;
    return true;
}

void sj_call_stop_clock(sj_call *call) {
    sj_stats *stats = &call->stats;
    call->team.sink.count = SJ_COUNT_OVER;
    stats->seconds = sj_now() - call->team.job.began;
    stats->serial_seconds = stats->seconds - call->team.job.parallel_seconds;
    stats->peak_bytes = call->team.budget.peak;
}

sj_status sj_call_status(sj_call *call, sj_error *error) {
    sj_outcome *outcome = &call->team.job.outcome;
    if (error && sj_failed(outcome))
        *error = outcome->error;
    return outcome->status;
}

void sj_call_close(sj_call *call) {
    sj_team_release_threads(&call->team);
    sj_arena_release(&call->team.arena);
    sj_arena_release(&call->kept);
}
