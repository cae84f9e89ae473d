#include "tests/embedded.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    sj_session *session;
    const sj_input *left;
    embedding how;
    uint32_t *first_rows; /* by chunk */
    atomic_size_t next_chunk;
    bool finishing;
} engine;

typedef struct {
    engine *engine;
    pthread_t id;
    sj_cursor *cursor;
    uint32_t first_row; /* of its batch */
    uint32_t *buffers[2];
    pair_list found;
    sj_status status;
} prober;

static bool apply_predicate(void *state, const sj_pairs *candidates, bool *keep) {
    const prober *self = state;
    for (size_t i = 0; i < candidates->count; i++)
        if (!self->engine->how.accepts(self->first_row + candidates->left[i], candidates->right[i]))
            keep[i] = false;
    return true;
}

static void add_found(prober *self, const sj_pairs *pairs) {
    const size_t before = self->found.count;
    pair_list_add(&self->found, pairs);
    for (size_t i = before; i < self->found.count; i++)
        if (self->found.pairs[i] >> 32 != SJ_NO_ROW)
            self->found.pairs[i] += (uint64_t)self->first_row << 32;
}

/* Without a batch, takes the unmatched right rows. */
static sj_status take_output(prober *self, const sj_input *batch) {
    const size_t capacity = self->engine->how.capacity;
    if (!capacity) {
        sj_result *result = NULL;
        const sj_status status =
            sj_session_collect(self->engine->session, batch, !batch, NULL, &result, NULL);
        for (size_t i = 0; result && i < result->chunk_count; i++)
            add_found(self, &result->chunks[i]);
        sj_result_release(result);
        return status;
    }
    sj_status status =
        batch ? sj_cursor_probe(self->cursor, batch, NULL) : sj_cursor_finish(self->cursor, NULL);
    for (size_t count = capacity; status == SJ_OK && count == capacity;) {
        status = sj_cursor_next(self->cursor, self->buffers[0], self->buffers[1], capacity, &count,
                                NULL);
        add_found(self, &(sj_pairs){self->buffers[0], self->buffers[1], count});
    }
    return status;
}

static void *run_prober(void *argument) {
    prober *self = argument;
    engine *shared = self->engine;
    const sj_input *left = shared->left;
    if (shared->finishing && self->status == SJ_OK)
        self->status = take_output(self, NULL);
    for (size_t chunk; self->status == SJ_OK && (chunk = shared->next_chunk++) < left->chunks;) {
        self->first_row = shared->first_rows[chunk];
        self->status =
            take_output(self, &(sj_input){left->columns + chunk * left->keys, left->keys, 1});
    }
    return NULL;
}

static void run_probers(prober *probers, unsigned threads) {
    for (unsigned t = 1; t < threads; t++)
        if (pthread_create(&probers[t].id, NULL, run_prober, &probers[t]))
            abort();
    run_prober(probers);
    for (unsigned t = 1; t < threads; t++)
        pthread_join(probers[t].id, NULL);
}

sj_status embedded_join(sj_operator *built, const sj_input *left, embedding how, pair_list *found) {
    engine shared = {.left = left, .how = how};
    sj_status status = sj_session_open(built, how.kind, &shared.session, NULL);
    if (status != SJ_OK)
        return status;
    shared.first_rows = test_allocate(left->chunks * sizeof *shared.first_rows);
    for (size_t chunk = 1; chunk < left->chunks; chunk++)
        shared.first_rows[chunk] =
            shared.first_rows[chunk - 1] + (uint32_t)left->columns[(chunk - 1) * left->keys].length;
    prober probers[EMBEDDED_THREADS] = {{&shared}};

    for (prober *each = probers; each < probers + how.threads; each++) {
        *each = (prober){&shared, .buffers = {test_allocate(how.capacity * sizeof(uint32_t)),
                                              test_allocate(how.capacity * sizeof(uint32_t))}};
        each->status = sj_cursor_open(shared.session, how.accepts ? apply_predicate : NULL, each,
                                      &each->cursor, NULL);
    }
    run_probers(probers, how.threads);
    shared.finishing = true;
    run_probers(probers, how.threads);

    sj_session_release(shared.session);
    for (prober *each = probers; each < probers + how.threads; each++) {
        status = status ? status : each->status;
        for (size_t i = 0; i < each->found.count; i++)
            pair_list_add_one(found, each->found.pairs[i] >> 32, (uint32_t)each->found.pairs[i]);
        sj_cursor_release(each->cursor);
        free(each->found.pairs);
        free(each->buffers[0]);
        free(each->buffers[1]);
    }
    free(shared.first_rows);
    return status;
}

pair_list embedded_model(const model_table tables[2], bool nulls_equal, embedding how) {
    if (!how.accepts)
        return model_join(&tables[0], &tables[1], how.kind, nulls_equal);
    const sj_kind kind = how.kind;
    pair_list equal = model_join(&tables[0], &tables[1], SJ_JOIN_INNER, nulls_equal), output = {0};
    bool *matched[2] = {test_allocate(tables[0].count), test_allocate(tables[1].count)};
    for (size_t i = 0; i < equal.count; i++) {
        const uint32_t left = equal.pairs[i] >> 32, right = (uint32_t)equal.pairs[i];
        if (!how.accepts(left, right))
            continue;
        matched[0][left] = matched[1][right] = true;
        if (kind < SJ_JOIN_SEMI)
            pair_list_add_one(&output, left, right);
    }
    const bool keeps_left = kind == SJ_JOIN_LEFT || kind == SJ_JOIN_FULL || kind == SJ_JOIN_ANTI;
    for (uint32_t row = 0; row < tables[0].count; row++)
        if (matched[0][row] ? kind == SJ_JOIN_SEMI : keeps_left)
            pair_list_add_one(&output, row, SJ_NO_ROW);
    for (uint32_t row = 0; row < tables[1].count; row++)
        if (!matched[1][row] && (kind == SJ_JOIN_RIGHT || kind == SJ_JOIN_FULL))
            pair_list_add_one(&output, SJ_NO_ROW, row);
    free(equal.pairs);
    free(matched[0]);
    free(matched[1]);
    return output;
}
