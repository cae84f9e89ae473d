/* A join from the public call to its result. */
#include <limits.h>

#include "exec/result.h"

static const sj_rule RULES[] = {
    [SJ_JOIN_INNER] = {.pairs = true},
    [SJ_JOIN_LEFT] = {.pairs = true, .unmatched = {true, false}, .nulls = {true, false}},
    [SJ_JOIN_RIGHT] = {.pairs = true, .unmatched = {false, true}, .nulls = {false, true}},
    [SJ_JOIN_FULL] = {.pairs = true, .unmatched = {true, true}, .nulls = {true, true}},
    [SJ_JOIN_SEMI] = {.matched = {true, false}},
    [SJ_JOIN_ANTI] = {.unmatched = {true, false}, .nulls = {true, false}},
    [SJ_JOIN_NOT_IN] = {.unmatched = {true, false}},
};

/* NOT IN is settled on the whole right side, before any row is routed: one NULL there makes it
 * unknown for every row, and an empty side makes it true even for NULL. */
static sj_rule rule_for(sj_kind kind, const sj_codec *keys) {
    if (kind != SJ_JOIN_NOT_IN)
        return RULES[kind];
    if (keys->sources[SJ_RIGHT].rows == 0)
        return RULES[SJ_JOIN_ANTI];
    return sj_codec_any_null(keys, SJ_RIGHT) ? (sj_rule){0} : RULES[kind];
}

static bool prepare_threads(sj_execution *self) {
    const sj_request *request = self->request;
    const unsigned threads = self->job.threads;
    const size_t rows = request->rows[SJ_LEFT] + request->rows[SJ_RIGHT];
    self->sink = (sj_sink){request->mode,
                           &self->job,
                           request->simd,
                           &request->options,
                           request->rows[sj_other(request->build)] / threads,
                           sj_check_growth,
                           self,
                           request->relay};
    self->workers = sj_arena_zeroed(&self->arena, request->options.dop * sizeof *self->workers);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        self->partitioners[side] = sj_arena_zeroed(&self->arena, threads * sizeof(sj_partitioner));
    self->threads = sj_arena_zeroed(&self->arena, threads * sizeof *self->threads);
    for (unsigned t = 0; self->threads && t < threads; t++) {
        sj_thread *thread = &self->threads[t];
        const bool pinned = request->pooled && self->context->pool.pinned;
        const int node = pinned ? sj_topology_place(&self->context->topology, t).node : -1;
        thread->index = t;
        sj_arena_init(&thread->lasting, &self->budget, node,
                      sizeof(sj_encoder) + 4 * rows / threads);
        sj_arena_init(&thread->passing, &self->budget, node, rows / threads);
        thread->output =
            (sj_output){.sink = &self->sink, .arena = &thread->lasting, .thread = t, .worker = t};
    }
    return !sj_failed(&self->job.outcome);
}

/* Under an exchange, different keys must keep different codes on both sides, or routing would see a
 * skew that is not there; and they are measured only where that spares verification. In a chain
 * they never are, so that one join's codes are the next one's. */
static sj_code_goal code_goal(const sj_request *request) {
    if (request->strategy->plan || request->options.profile)
        return (sj_code_goal){.measure = {true, true}, .worth_bits = request->link ? UINT_MAX : 64};
    const unsigned dense_bits = sj_tune_dense_bits(request->rows[request->build]);
    sj_code_goal goal = {.worth_bits = dense_bits, .dense_bits = dense_bits};
    goal.measure[request->build] = true;
    return goal;
}

/* They help where the probe side is looked up as it is read. Like the build side's measure, they
 * give one code to some keys that cannot match. */
static bool wants_records(const sj_request *request) {
    const sj_algorithm algorithm = request->options.algorithm;
    return !request->strategy->plan && !request->options.profile &&
           (algorithm == SJ_ALGORITHM_AUTO || algorithm == SJ_ALGORITHM_HASH);
}

static bool plan_keys(sj_execution *self, sj_codec *keys, const size_t *columns, size_t count) {
    const sj_request *request = self->request;
    if (!sj_codec_init(keys, request->inputs, columns, count, request->options.nulls_equal,
                       request->simd, &self->arena))
        return false;
    keys->hash_mask = self->context->hash_mask;
    if (!sj_codec_choose_codes(keys, code_goal(request), &self->job, &self->arena))
        return false;
    if (keys->hashed && wants_records(request) &&
        !sj_records_plan(keys, request->build, &self->job, &self->arena))
        return false;
    if (!keys->records)
        sj_encode_dictionaries(keys, self->job.threads, &self->arena);
    return !sj_failed(&self->job.outcome);
}

const sj_codec *sj_plan_keys(sj_execution *execution, const size_t *columns, size_t count) {
    bool all_in_order = count == execution->keys.count;
    for (size_t key = 0; columns && key < count; key++)
        all_in_order &= columns[key] == key;
    if (all_in_order)
        return &execution->keys;
    sj_codec *keys = sj_arena_allocate(&execution->arena, sizeof *keys);
    return keys && plan_keys(execution, keys, columns, count) ? keys : NULL;
}

static void drive(void *argument, unsigned thread) {
    (void)thread;
    sj_execution *self = argument;
    const sj_request *request = self->request;
    if (!prepare_threads(self) ||
        !plan_keys(self, &self->keys, NULL, request->inputs[SJ_LEFT]->keys))
        return;
    self->local = (sj_local){&self->keys, &self->job, rule_for(request->options.kind, &self->keys),
                             request->mode == SJ_COUNT_ONLY, self->keys.hashed};
    if (request->mode == SJ_PROFILE_ONLY)
        sj_conclude(self, NULL, NULL);
    else if (request->strategy->plan)
        sj_run_exchanged(self);
    else
        sj_run_shared(self);
}

sj_status sj_execute(sj_context *context, const sj_request *request, sj_result **result,
                     sj_error *error) {
    const sj_options *options = &request->options;
    const sj_status started =
        request->pooled ? sj_pool_prepare(&context->pool, options->threads, error) : SJ_OK;
    if (started != SJ_OK)
        return started;
    sj_execution self = {.request = request, .context = context};
    self.budget = (sj_budget){context->memory, &self.job.outcome, options->memory_limit,
                              .parent = request->budget};
    self.job.budget = &self.budget;
    self.job.pool = request->pooled ? &context->pool : NULL;
    self.job.threads = options->threads;
    self.job.on_tick = options->on_tick;
    self.job.state = options->state;
    sj_arena_init(&self.arena, &self.budget, -1, 0);
    sj_arena_init(&self.kept, &self.budget, -1, 0);

    sj_job_drive(&self.job, drive, &self);
    if (!sj_failed(&self.job.outcome))
        *result = sj_result_create(&self);

    for (unsigned t = 0; self.threads && t < options->threads; t++) {
        sj_budget_return(&self.budget, self.threads[t].output.slabs);
        sj_arena_release(&self.threads[t].lasting);
        sj_arena_release(&self.threads[t].passing);
    }
    sj_arena_release(&self.arena);
    sj_arena_release(&self.kept);
    if (error && sj_failed(&self.job.outcome))
        *error = self.job.outcome.error;
    return atomic_load(&self.job.outcome.status);
}

static sj_status run(sj_context *context, const sj_input *left, const sj_input *right,
                     const uint64_t *const counts[2], const sj_options *options, sj_mode mode,
                     sj_result **result, sj_error *error) {
    sj_status status = sj_context_enter(context, options, result, error);
    if (status != SJ_OK)
        return status;
    sj_request request;
    status = sj_request_init(&request, context, left, right, options, mode, error);
    if (counts)
        memcpy((void *)request.counts, (const void *)counts, sizeof request.counts);
    if (status == SJ_OK)
        status = sj_execute(context, &request, result, error);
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
