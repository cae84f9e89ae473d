/* The public cursor: it scans the caller's batch, runs the operator's cursor over it, and copies
 * the output into the caller's buffers. */
#include "api/operator.h"
#include "api/result.h"

struct sj_cursor {
    sj_call call; /* a team of one: whichever thread is using the cursor */
    sj_session *session;
    sj_thread *thread;
    sj_predicate *predicate;
    void *state;
    bool filtering; /* so few of the last rows matched that the filter should pay */

    sj_input batch;
    sj_codec codec; /* the operator's, with the batch as its left side */
    sj_range unscanned;
    enum {
        IDLE,
        PROBING,
        FINISHING
    } owes; /* the output of a right or full join, which must all be taken */

    sj_emitted emitted; /* the operator's last output */
    size_t copied;      /* how much of that the caller has had */
};

/* Takes the memory limit and the callbacks from `options`. */
static sj_status open_cursor(sj_session *session, const sj_options *options, sj_cursor **cursor,
                             sj_error *error) {
    const sj_operator *built = session->built;
    sj_request request = built->call.request;
    request.rows[SJ_LEFT] = request.rows[SJ_RIGHT] = 0; /* so that the arenas start small */
    request.pool = NULL;
    request.options =
        (sj_options){.kind = session->kind,
                     .nulls_equal = request.options.nulls_equal,
                     .dop = 1,
                     .threads = 1,
                     .memory_limit = options->memory_limit ? options->memory_limit
                                                           : request.options.memory_limit,
                     .on_pairs = options->on_pairs,
                     .on_tick = options->on_tick,
                     .state = options->state};
    sj_cursor *self = sj_handle_allocate(request.memory, sizeof *self, error);
    if (!self)
        return SJ_NO_MEMORY;
    atomic_fetch_add(&session->references, 1);
    self->session = session;
    self->codec = *built->spec.codec;
    self->codec.outcome = &self->call.team.job.outcome;
    sj_call_open(&self->call, &request);
    self->call.team.codec = &self->codec;
    if (!sj_failed(self->codec.outcome))
        self->thread = sj_team_enter(&self->call.team, 0);
    const sj_status status = sj_call_status(&self->call, error);
    if (status == SJ_OK)
        *cursor = self;
    else
        sj_cursor_release(self);
    return status;
}

sj_status sj_cursor_open(sj_session *session, sj_predicate *predicate, void *state,
                         sj_cursor **cursor, sj_error *error) {
    if (cursor)
        *cursor = NULL;
    if (!session || !cursor)
        return sj_refuse(error, SJ_INVALID, "a cursor needs a session and a place for its handle");
    if (predicate && session->kind == SJ_JOIN_NOT_IN)
        return sj_refuse(error, SJ_INVALID,
                         "not_in takes no predicate, because a NULL key would make every row a "
                         "candidate; anti is NOT EXISTS, and takes one");
    const sj_status status = open_cursor(session, &(sj_options){0}, cursor, error);
    if (*cursor) {
        (*cursor)->predicate = predicate;
        (*cursor)->state = state;
    }
    return status;
}

/* The cursor's output has ended: all of it was taken, or the rest is `lost`. */
static void end_output(sj_cursor *self, bool lost) {
    if (self->owes != IDLE && lost)
        atomic_fetch_or(&self->session->progress, SJ_SESSION_BROKEN);
    if (self->owes == PROBING)
        atomic_fetch_sub(&self->session->progress, SJ_SESSION_OPEN_BATCH);
    self->owes = IDLE;
}

void sj_cursor_release(sj_cursor *cursor) {
    if (!cursor)
        return;
    sj_session *session = cursor->session;
    end_output(cursor, true);
    cursor->call.team.budget.has_locked = false; /* the process may have forked since */
    sj_call_close(&cursor->call);
    sj_handle_free(cursor->call.request.memory, cursor, sizeof *cursor);
    sj_session_release(session);
}

/* Drops any output that is left, and any earlier failure. In a right or full join that output must
 * be taken instead, or the unmatched rows would be wrong. */
static sj_status restart(sj_cursor *self, sj_error *error) {
    if (!self)
        return sj_refuse(error, SJ_INVALID, "there is no cursor");
    if (self->owes != IDLE)
        return sj_refuse(error, SJ_INVALID,
                         "the cursor's last output is not exhausted, which a right or full join "
                         "needs; call sj_cursor_next until it gives fewer rows than its capacity");
    sj_probe_cursor_restart(self->thread->cursor, self->predicate, self->state);
    self->unscanned.end = self->emitted.count = self->copied = 0;

    self->call.team.job.outcome.status = SJ_OK;
    self->call.team.budget.has_locked = false; /* the process may have forked since */
    return SJ_OK;
}

/* Notes in a right or full session that the cursor begins to probe or to finish, if it may. */
static sj_status begin_output(sj_cursor *self, bool finishing, sj_error *error) {
    sj_session *session = self->session;
    if (!session->probing.marks.bytes)
        return SJ_OK;
    size_t seen = session->progress, next = 0;
    do {
        if (finishing && seen & SJ_SESSION_BROKEN)
            return sj_refuse(
                error, SJ_INVALID,
                "the unmatched rows are not known, because some of the session's output "
                "failed or was abandoned; start a new session");
        if (finishing && seen >= SJ_SESSION_OPEN_BATCH)
            return sj_refuse(error, SJ_INVALID,
                             "the unmatched rows are not known until every batch is exhausted");
        if (!finishing && seen & SJ_SESSION_FINISHING)
            return sj_refuse(error, SJ_INVALID,
                             "the session is finished, and takes no more batches");
        next = finishing ? seen | SJ_SESSION_FINISHING : seen + SJ_SESSION_OPEN_BATCH;
    } while (!atomic_compare_exchange_weak(&session->progress, &seen, next));
    self->owes = finishing ? FINISHING : PROBING;
    return SJ_OK;
}

sj_status sj_cursor_probe(sj_cursor *cursor, const sj_input *batch, sj_error *error) {
    size_t rows = 0;
    sj_status status = restart(cursor, error);
    if (status == SJ_OK)
        status = sj_source_check(batch, SJ_LEFT, &rows, error);
    if (status != SJ_OK)
        return status;
    const sj_codec *planned = cursor->session->built->spec.codec;
    if (batch->keys != planned->count)
        return sj_refuse(error, SJ_INVALID, "the left input has %zu keys and the right %zu",
                         batch->keys, planned->count);

    sj_arena *scratch = &cursor->thread->scratch;
    sj_arena_reset(scratch);
    cursor->batch = *batch;
    if (sj_codec_substitute(&cursor->codec, planned, SJ_LEFT, &cursor->batch,
                            (const char *[]){"build", "probe"}, scratch))
        sj_encode_dictionaries(&cursor->codec, SJ_LEFT, 1, scratch);
    status = sj_call_status(&cursor->call, error);
    if (status == SJ_OK)
        status = begin_output(cursor, false, error);
    cursor->unscanned = (sj_range){0, status == SJ_OK ? rows : 0};
    return status;
}

sj_status sj_cursor_finish(sj_cursor *cursor, sj_error *error) {
    const sj_status status = restart(cursor, error);
    return status ? status : begin_output(cursor, true, error);
}

static void probe_next_rows(sj_cursor *self) {
    const sj_operator *built = self->session->built;
    const sj_probe_session *probing = &self->session->probing;
    sj_thread *thread = self->thread;
    const sj_scanned scanned = sj_scan(thread->encoder, &self->codec, &probing->rule, SJ_LEFT,
                                       self->filtering ? &built->filter : NULL,
                                       &self->unscanned.begin, self->unscanned.end);
    sj_probe_scanned(thread->cursor, probing, &scanned, thread->encoder);
    if (built->filter.words && scanned.keyed)
        self->filtering = sj_tune_keep_filter(self->call.team.caches, built->table.index.bytes,
                                              (double)thread->cursor->hits / (double)scanned.keyed);
}

/* Gives the operator's cursor more work. False if there is none. */
static bool refill(sj_cursor *self) {
    sj_session *session = self->session;
    if (self->unscanned.begin < self->unscanned.end) {
        probe_next_rows(self);
        return true;
    }
    const size_t segments = (size_t)1 << session->built->table.index.shape.segment_bits;
    const size_t segment =
        self->owes == FINISHING ? atomic_fetch_add(&session->next_segment, 1) : segments;
    if (segment < segments)
        sj_probe_finish(self->thread->cursor, &session->probing, segment);
    return segment < segments;
}

/* Sets self->emitted. False if the cursor is exhausted, or has failed. */
static bool emit(sj_cursor *self) {
    while (!sj_probe_next(self->thread->cursor, &self->emitted))
        if (!sj_job_alive(&self->call.team.job) || !refill(self)) {
            self->emitted.count = 0;
            return false;
        }
    return true;
}

sj_status sj_cursor_next(sj_cursor *cursor, uint32_t *left, uint32_t *right, size_t capacity,
                         size_t *count, sj_error *error) {
    if (count)
        *count = 0;
    if (!cursor || !left || !capacity || !count)
        return sj_refuse(error, SJ_INVALID,
                         "sj_cursor_next needs a cursor, room for a left row, and a count");
    size_t written = 0;
    while (written < capacity) {
        if (cursor->copied == cursor->emitted.count) {
            cursor->copied = 0;
            if (!emit(cursor)) {
                end_output(cursor, sj_failed(cursor->codec.outcome));
                break;
            }
        }
        const size_t n = sj_min(cursor->emitted.count - cursor->copied, capacity - written);
        sj_copy_rows(left + written, cursor->emitted.rows[SJ_LEFT], cursor->copied, n);
        if (right)
            sj_copy_rows(right + written, cursor->emitted.rows[SJ_RIGHT], cursor->copied, n);
        cursor->copied += n;
        written += n;
    }
    const sj_status status = sj_call_status(&cursor->call, error);
    *count = status == SJ_OK ? written : 0;
    return status;
}

/* ---- Collecting ---- */

typedef struct {
    sj_cursor *cursor;
    const sj_input *batch;
    bool finish;
} collection;

static void collect_rest(sj_cursor *self, sj_phase phase) {
    sj_output *output = &self->thread->output;
    while (emit(self))
        sj_output_add(output, self->emitted.rows, self->emitted.count);
    sj_output_flush(output);
    end_output(self, sj_failed(self->codec.outcome));
    sj_team_book(&self->call.team, self->thread, 0, phase);
}

static void collect(void *argument, unsigned thread) {
    const collection *what = argument;
    sj_cursor *self = what->cursor;
    sj_call *call = &self->call;
    sj_outcome *outcome = &call->team.job.outcome;
    sj_team_enter(&call->team, thread);
    if (what->batch)
        outcome->status = sj_cursor_probe(self, what->batch, &outcome->error);
    if (sj_failed(outcome))
        return;
    const size_t rows = self->unscanned.end;
    call->request.inputs[SJ_LEFT] = what->batch;
    call->request.rows[SJ_LEFT] = call->team.sink.expected_rows = rows;
    call->request.rows[SJ_RIGHT] = self->codec.sources[SJ_RIGHT].rows;
    call->team.sink.input_rows = rows + call->request.rows[SJ_RIGHT];
    call->team.workers->rows_in[SJ_RIGHT] = call->request.rows[SJ_RIGHT];
    call->team.workers->rows_scanned = call->team.workers->rows_in[SJ_LEFT] = rows;
    collect_rest(self, SJ_PHASE_PROBE);
    if (what->finish && !sj_failed(outcome)) {
        outcome->status = sj_cursor_finish(self, &outcome->error);
        collect_rest(self, SJ_PHASE_FINISH);
    }
    call->stats.partitions = 1;
    sj_call_stop_clock(call);
}

sj_status sj_session_collect(sj_session *session, const sj_input *batch, bool finish,
                             const sj_options *options, sj_result **result, sj_error *error) {
    if (result)
        *result = NULL;
    if (!session || !result)
        return sj_refuse(error, SJ_INVALID,
                         "collecting needs a session and a place for its result");
    sj_cursor *cursor = NULL;
    sj_status status = open_cursor(session, options ? options : &(sj_options){0}, &cursor, error);
    if (!cursor)
        return status;
    sj_call_run(&cursor->call, collect, &(collection){cursor, batch, finish});
    const bool collected = !sj_failed(cursor->codec.outcome);
    *result = sj_result_create(&cursor->call);
    if (collected && !*result)
        atomic_fetch_or(&session->progress, SJ_SESSION_BROKEN);
    status = sj_call_status(&cursor->call, error);
    sj_cursor_release(cursor);
    return status;
}
