/* sj_chain: checking a chain of joins, and running them one after another. */
#include "drivers/chain.h"
#include "api/result.h"

static sj_status check_step(const sj_input *tables, const sj_step *steps, size_t index,
                            sj_error *error) {
    const sj_step *step = &steps[index];
    if (step->keys == 0 || step->keys > SJ_MAX_KEYS || !step->left || !step->right)
        return sj_refuse(error, SJ_INVALID, "join %zu needs 1 to %d keys", index + 1, SJ_MAX_KEYS);
    for (size_t key = 0; key < step->keys; key++) {
        const sj_key_source from = step->left[key];
        if (from.table > index || (from.table && steps[from.table - 1].kind >= SJ_JOIN_SEMI))
            return sj_refuse(error, SJ_INVALID,
                             "join %zu takes a key from table %zu, which is not in its left side",
                             index + 1, from.table);
        if (from.column >= tables[from.table].keys || step->right[key] >= tables[index + 1].keys)
            return sj_refuse(error, SJ_INVALID, "join %zu names a column that its table lacks",
                             index + 1);
    }
    return SJ_OK;
}

static sj_status check_chain(const sj_input *tables, const sj_step *steps, size_t count,
                             const sj_options *options, sj_error *error) {
    if (!tables || !steps || count == 0 || count >= SJ_MAX_TABLES)
        return sj_refuse(error, SJ_INVALID, "a chain has 2 to %d tables", SJ_MAX_TABLES);
    if (options->kind || options->nulls_equal || options->on_pairs || options->placed_by ||
        options->popular[SJ_LEFT] || options->popular[SJ_RIGHT])
        return sj_refuse(error, SJ_INVALID,
                         "a chain takes kind, nulls_equal and popular from its steps, and has no "
                         "on_pairs or placed_by");
    sj_status status = SJ_OK;
    for (size_t table = 0, rows = 0; status == SJ_OK && table <= count; table++) {
        status = sj_source_check(&tables[table], table ? SJ_RIGHT : SJ_LEFT, &rows, error);
        if (status == SJ_OK)
            status = sj_check_payload(options, table, rows, error);
    }
    for (size_t index = 0; status == SJ_OK && index < count; index++)
        status = check_step(tables, steps, index, error);
    return status;
}

typedef struct {
    sj_context *context;
    sj_options options;
    sj_outcome outcome; /* of the chain's own work, between its joins */
    sj_budget budget;   /* for that work and the joins together */
    sj_chain_state state;
} chain;

/* Joins table `table`. If it is the chain's own work that fails, only self->outcome says why. */
static sj_status run_step(chain *self, const sj_step *step, size_t table, sj_result **result,
                          sj_error *error) {
    sj_input inputs[2];
    sj_chain_inputs(&self->state, step, table, inputs);
    if (sj_failed(&self->outcome))
        return self->outcome.status;
    sj_options options = self->options;
    options.kind = step->kind;
    options.nulls_equal = step->nulls_equal;
    memcpy((void *)options.popular, (const void *)step->popular, sizeof options.popular);
    const void *payloads[2] = {NULL, NULL};
    if (options.payload_bytes) {
        /* After the first join the left one is not read, but must not be NULL. */
        payloads[SJ_LEFT] = table == 1 ? options.payloads[0] : self->state.output;
        payloads[SJ_RIGHT] = options.payloads[table];
        options.payloads = payloads;
    }
    const sj_intermediate *earlier = self->state.output;
    sj_request request;
    sj_status status = sj_request_init(&request, self->context, &inputs[SJ_LEFT], &inputs[SJ_RIGHT],
                                       &options, SJ_COLLECT, error);
    sj_intermediate *rows =
        status ? NULL
               : sj_chain_next_output(&self->state, request.options.dop, options.payload_bytes);
    if (!rows)
        return status ? status : self->outcome.status;

    const sj_left_placement left = sj_chain_left_placement(&self->state, step);
    sj_output_placement output = {.stayed = false};
    request.budget = &self->budget;
    request.consumer = (sj_consumer){sj_intermediate_add, rows,
                                     rows->tables * (sizeof(uint32_t) + options.payload_bytes)};
    request.left_payload = earlier ? &earlier->payload : NULL;
    request.left_placement = &left;
    request.output_placement = &output;
    status = sj_execute(&request, result, error);
    if (status == SJ_OK)
        sj_chain_advance(&self->state, step, table, &left, &output);
    return status ? status : self->outcome.status;
}

static sj_status run_chain(chain *self, const sj_input *tables, const sj_step *steps, size_t count,
                           sj_result **result, sj_error *error) {
    sj_result *joins[SJ_MAX_TABLES] = {0};
    sj_chain_init(&self->state, tables, steps, count, &self->budget);
    sj_status status = SJ_OK;
    sj_error cause;
    size_t begun = 0;
    for (; status == SJ_OK && begun < count; begun++)
        status = run_step(self, &steps[begun], begun + 1, &joins[begun], &cause);
    /* The chain's result takes over the last output, and keeps each join's result for its
     * statistics. */
    sj_intermediate *output = self->state.output;
    if (status == SJ_OK)
        *result = sj_result_for_chain(joins, count, output->rows, &output->arena);
    if (status == SJ_OK && *result) {
        (*result)->payloads = output->payloads;
        (*result)->stats.peak_bytes = self->budget.peak;
    }
    for (size_t index = 0; index < count; index++)
        sj_result_release(joins[index]);
    sj_chain_release(&self->state);
    if (sj_failed(&self->outcome)) {
        status = self->outcome.status;
        cause = self->outcome.error;
    }
    return status == SJ_OK ? SJ_OK : sj_refuse(error, status, "join %zu: %s", begun, cause.message);
}

sj_status sj_chain(sj_context *context, const sj_input *tables, const sj_step *steps, size_t count,
                   const sj_options *options, sj_result **result, sj_error *error) {
    chain self = {context, .options = options ? *options : (sj_options){0}};
    sj_status status = sj_context_enter(context, options, (void *)result, error);
    if (status != SJ_OK)
        return status;
    self.budget = (sj_budget){context->memory, &self.outcome, .limit = self.options.memory_limit};
    status = check_chain(tables, steps, count, &self.options, error);
    if (status == SJ_OK)
        status = run_chain(&self, tables, steps, count, result, error);
    return sj_context_leave(context, status);
}
