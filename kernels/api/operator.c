/* The public operator: building its table, and opening sessions on it. */
#include "api/operator.h"

#include "drivers/shared.h"

void *sj_handle_allocate(sj_memory *memory, size_t size, sj_error *error) {
    void *handle = sj_memory_allocate(memory, size);
    if (handle)
        sj_memory_share(memory);
    else
        sj_refuse(error, SJ_NO_MEMORY, "out of memory allocating %zu bytes", size);
    return handle;
}

void sj_handle_free(sj_memory *memory, void *handle, size_t size) {
    sj_memory_free(memory, handle, size);
    sj_memory_lend_idle(memory);
    sj_memory_drop(memory);
}

/* Nothing is known of the probe side yet, so the table is made as for very many probe rows. It gets
 * a filter too, which each cursor uses only while few of its rows match. */
static void build_table(void *argument, unsigned thread) {
    (void)thread;
    sj_operator *self = argument;
    sj_shared shared;
    if (!sj_call_plan(&self->call, &self->spec) ||
        !sj_shared_begin(&shared, &self->call.team, &self->spec, SJ_RIGHT) ||
        !sj_shared_build_table(&shared, &self->table, SIZE_MAX, &self->table_arena))
        return;
    self->right_has_null = sj_codec_any_null(self->spec.codec, SJ_RIGHT);
    if (sj_shared_open_filter(&shared, SIZE_MAX) &&
        sj_shared_fill_filter(&shared, shared.partitions))
        self->filter = shared.filter;
}

static sj_status check_build(const sj_input *right, const sj_options *options, sj_error *error) {
    if (options->kind || options->strategy || options->dop || options->algorithm ||
        options->build || options->popular_share != 0 || options->popular[SJ_LEFT] ||
        options->popular[SJ_RIGHT] || options->placed_by || options->profile || options->on_pairs)
        return sj_refuse(error, SJ_INVALID,
                         "an operator takes only nulls_equal, threads, isa, memory_limit and "
                         "on_tick; the kind belongs to its sessions");
    size_t rows = 0;
    return sj_source_check(right, SJ_RIGHT, &rows, error);
}

/* The right side stands in for the left one, so the codec is planned from the right side alone. */
static sj_status build(sj_context *context, const sj_input *right, sj_options options,
                       sj_operator **built, sj_error *error) {
    sj_request request;
    sj_status status = check_build(right, &options, error);
    options.algorithm = SJ_ALGORITHM_HASH;
    options.build = SJ_BUILD_RIGHT;
    if (status == SJ_OK)
        status = sj_request_init(&request, context, right, right, &options, SJ_COLLECT, error);
    if (status != SJ_OK)
        return status;
    sj_operator *self = sj_handle_allocate(request.memory, sizeof *self, error);
    if (!self)
        return SJ_NO_MEMORY;
    self->references = 1;
    self->right = *right;
    request.inputs[SJ_LEFT] = request.inputs[SJ_RIGHT] = &self->right;
    sj_call_open(&self->call, &request);
    sj_arena_init(&self->table_arena, &self->call.team.budget, -1, 0);
    sj_call_run(&self->call, build_table, self);
    sj_team_release_threads(&self->call.team);
    status = sj_call_status(&self->call, error);
    if (status == SJ_OK)
        *built = self;
    else
        sj_operator_release(self);
    return status;
}

sj_status sj_operator_build(sj_context *context, const sj_input *right, const sj_options *options,
                            sj_operator **built, sj_error *error) {
    const sj_status status = sj_context_enter(context, options, (void *)built, error);
    if (status != SJ_OK)
        return status;
    return sj_context_leave(
        context, build(context, right, options ? *options : (sj_options){0}, built, error));
}

void sj_operator_release(sj_operator *built) {
    if (!built || atomic_fetch_sub(&built->references, 1) > 1)
        return;
    built->call.team.budget.has_locked = false; /* the process may have forked since */
    sj_arena_release(&built->table_arena);
    sj_call_close(&built->call);
    sj_handle_free(built->call.request.memory, built, sizeof *built);
}

/* The marks are by row, since any cursor may have a predicate. That also covers the right rows
 * whose key is NULL, which are not in the table. */
static void open_marks(sj_session *self) {
    const sj_operator *built = self->built;
    const sj_request *request = &built->call.request;
    sj_spec spec = built->spec;
    spec.rule = sj_rule_for(self->kind, request->rows[SJ_RIGHT], built->right_has_null);
    self->budget =
        (sj_budget){request->memory, &self->outcome, .limit = request->options.memory_limit};
    sj_arena_init(&self->arena, &self->budget, -1, 0);
    if (sj_probe_session_init(&self->probing, &built->table, &spec, SJ_ANY_THREADS, true,
                              &self->arena))
        sj_marks_clear(&self->probing.marks, 0, self->probing.mark_count);
}

sj_status sj_session_open(sj_operator *built, sj_kind kind, sj_session **session, sj_error *error) {
    if (session)
        *session = NULL;
    if (!built || !session)
        return sj_refuse(error, SJ_INVALID,
                         "a session needs an operator and a place for its handle");
    const sj_request *request = &built->call.request;
    sj_status status = sj_check_kind(kind, request->options.nulls_equal, built->right.keys, error);
    sj_session *self = status ? NULL : sj_handle_allocate(request->memory, sizeof *self, error);
    if (!self)
        return status ? status : SJ_NO_MEMORY;
    atomic_fetch_add(&built->references, 1);
    self->built = built;
    self->references = 1;
    self->kind = kind;
    open_marks(self);
    status = self->outcome.status;
    if (status == SJ_OK) {
        *session = self;
        return SJ_OK;
    }
    sj_refuse(error, status, "%s", self->outcome.error.message);
    sj_session_release(self);
    return status;
}

void sj_session_release(sj_session *session) {
    if (!session || atomic_fetch_sub(&session->references, 1) > 1)
        return;
    sj_operator *built = session->built;
    session->budget.has_locked = false; /* the process may have forked since */
    sj_arena_release(&session->arena);
    sj_handle_free(built->call.request.memory, session, sizeof *session);
    sj_operator_release(built);
}
