#include "api/request.h"

#include <limits.h>

sj_status sj_check_kind(sj_kind kind, bool nulls_equal, size_t keys, sj_error *error) {
    if (!sj_name(SJ_NAMES_KIND, kind))
        return sj_refuse(error, SJ_INVALID, "the join kind is out of range");
    if (kind == SJ_JOIN_NOT_IN && nulls_equal)
        return sj_refuse(error, SJ_INVALID,
                         "not_in has its own rule for NULL; with nulls_equal, use anti");
    if (kind == SJ_JOIN_NOT_IN && keys > 1)
        return sj_refuse(error, SJ_INVALID,
                         "not_in takes one key column, not %zu; anti is NOT EXISTS on any number",
                         keys);
    return SJ_OK;
}

sj_status sj_check_payload(const sj_options *options, size_t table, size_t rows, sj_error *error) {
    if (options->payload_bytes && (!options->payloads || (rows && !options->payloads[table])))
        return sj_refuse(error, SJ_INVALID, "payload_bytes is set, but table %zu has no payloads",
                         table);
    return SJ_OK;
}

static sj_status check_options(const sj_options *options, sj_mode mode, sj_error *error) {
    if (!sj_name(SJ_NAMES_ISA, options->isa) || !sj_name(SJ_NAMES_ALGORITHM, options->algorithm) ||
        !sj_name(SJ_NAMES_BUILD, options->build))
        return sj_refuse(error, SJ_INVALID, "algorithm, isa or build is out of range");
    if (!sj_isa_available(options->isa))
        return sj_refuse(error, SJ_INVALID, "this CPU cannot run %s",
                         sj_name(SJ_NAMES_ISA, options->isa));
    if (options->dop > SJ_MAX_DOP)
        return sj_refuse(error, SJ_INVALID, "dop is %u; the most is %d", options->dop, SJ_MAX_DOP);
    if (options->threads > SJ_MAX_THREADS)
        return sj_refuse(error, SJ_INVALID, "threads is %u; the most is %d", options->threads,
                         SJ_MAX_THREADS);
    if (!(options->popular_share >= 0 && options->popular_share <= 1))
        return sj_refuse(error, SJ_INVALID, "popular_share must be between 0 and 1");
    if (options->link_rate != 0 && !(options->link_rate >= 1 && options->link_rate <= 1e18))
        return sj_refuse(error, SJ_INVALID, "link_rate must be from 1 to 1e18 bits a second");
    if (options->payload_bytes > SJ_MAX_PAYLOAD)
        return sj_refuse(error, SJ_INVALID, "payload_bytes is %zu; the most is %d",
                         options->payload_bytes, SJ_MAX_PAYLOAD);

    if (mode == SJ_STREAM && !options->on_pairs)
        return sj_refuse(error, SJ_INVALID, "sj_stream needs on_pairs");
    return SJ_OK;
}

static sj_status check_inputs(sj_request *request, sj_error *error) {
    sj_status status = SJ_OK;
    for (sj_side side = SJ_LEFT; status == SJ_OK && side <= SJ_RIGHT; side++) {
        status = sj_source_check(request->inputs[side], side, &request->rows[side], error);
        if (status == SJ_OK && request->mode == SJ_COLLECT)
            status = sj_check_payload(&request->options, side, request->rows[side], error);
    }
    if (status != SJ_OK)
        return status;
    const size_t left = request->inputs[SJ_LEFT]->keys, right = request->inputs[SJ_RIGHT]->keys;
    if (left != right)
        return sj_refuse(error, SJ_INVALID, "the left input has %zu keys and the right %zu", left,
                         right);
    if (request->options.placed_by > left)
        return sj_refuse(error, SJ_INVALID, "placed_by is %zu, but there are only %zu keys",
                         request->options.placed_by, left);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const sj_input *popular = request->options.popular[side];
        size_t rows = 0;
        if (popular &&
            (sj_source_check(popular, side, &rows, NULL) != SJ_OK || popular->keys != left))
            return sj_refuse(error, SJ_INVALID,
                             "the %s popular values must be an input with the join's %zu keys",
                             sj_side_name(side), left);
    }
    return sj_check_kind(request->options.kind, request->options.nulls_equal, left, error);
}

/* A call that states its DOP always runs on the pool. Otherwise small inputs take fewer threads,
 * and a call that takes only one runs on the calling thread, which spares waking another. */
static void choose_parallelism(sj_request *request, sj_context *context) {
    sj_options *options = &request->options;
    const unsigned most =
        options->threads ? options->threads : context->topology.machine.default_threads;
    const size_t rows = request->rows[SJ_LEFT] + request->rows[SJ_RIGHT];
    const unsigned wanted =
        (unsigned)sj_min(most, options->dop ? options->dop : sj_tune_threads(rows));
    options->threads =
        options->threads ? wanted : sj_pool_affordable_threads(&context->pool, wanted);
    request->pool = options->dop || options->threads > 1 ? &context->pool : NULL;
    if (!request->strategy->plan)
        options->dop = options->threads;
    else if (!options->dop)
        options->dop = most;
}

sj_status sj_request_init(sj_request *request, sj_context *context, const sj_input *left,
                          const sj_input *right, const sj_options *options, sj_mode mode,
                          sj_error *error) {
    *request = (sj_request){{left, right}, .options = options ? *options : (sj_options){0}};
    request->mode = mode;
    request->memory = context->memory;
    request->caches = context->caches;
    request->hash_mask = context->hash_mask;
    options = &request->options;

    size_t strategy = 0;
    sj_status status = check_options(options, mode, error);
    if (status == SJ_OK)
        status = sj_parse_name(SJ_NAMES_STRATEGY, options->strategy ? options->strategy : "shared",
                               &strategy, error);
    if (status == SJ_OK)
        status = check_inputs(request, error);
    if (status != SJ_OK)
        return status;

    /* A profile forecasts exchanges, so its DOP is chosen as for one; any strategy but shared does.
     */
    request->strategy = &sj_strategies[mode == SJ_PROFILE_ONLY ? 0 : strategy];
    request->options.profile |= mode == SJ_PROFILE_ONLY;
    request->simd = sj_primitives_for(options->isa);
    request->build = sj_build_side(options->build, request->rows);
    choose_parallelism(request, context);
    return SJ_OK;
}

sj_request sj_request_for_work(sj_context *context, const sj_options *options, size_t rows) {
    sj_request request = {.rows = {rows},
                          .options = *options,
                          .mode = SJ_COUNT_ONLY,
                          .strategy = &sj_strategies[sj_exchange_count], /* shared */
                          .simd = sj_primitives_for(options->isa),
                          .memory = context->memory,
                          .caches = context->caches};
    request.options.dop = 0;
    choose_parallelism(&request, context);
    request.rows[SJ_LEFT] = 0; /* or the threads' arenas would be sized for a join */
    return request;
}

/* A shared join measures its build side, for short codes and perhaps a dense index. Key records pay
 * only when one shared table is probed.
 *
 * Measuring one side gives a common code to the other side's keys that cannot match, which an
 * exchange or a profile would take for one popular key. So they measure both sides, and only where
 * that can spare verification. An exchange in a chain never measures, so that one join's codes are
 * the next one's too. Nor does one over a network, where codes only choose a row's rank. */
sj_codec_goal sj_request_codec_goal(const sj_request *request) {
    const sj_options *options = &request->options;
    const sj_input *left = request->inputs[SJ_LEFT], *right = request->inputs[SJ_RIGHT];
    sj_codec_goal goal = {{left, right}, options->nulls_equal, request->simd, request->hash_mask};
    if (request->strategy->plan || options->profile) {
        goal.measure[SJ_LEFT] = goal.measure[SJ_RIGHT] = true;
        goal.measure_above = request->left_placement || request->over_network ? UINT_MAX : 64;
        goal.expects_nulls = request->over_network;
        return goal;
    }
    goal.measure[request->build] = true;
    goal.measure_above = goal.dense_bits = sj_tune_dense_bits(request->rows[request->build]);
    goal.wants_records =
        options->algorithm == SJ_ALGORITHM_AUTO || options->algorithm == SJ_ALGORITHM_HASH;
    return goal;
}
