/* The public operator: its guards, its lifetimes and its failures. test_random.c checks its rows.
 */
#include "tests/embedded.h"
#include "tests/meter.h"
#include "tests/testing.h"

typedef struct {
    sj_operator *built;
    sj_session *session;
    sj_cursor *cursor;
    sj_error error;
    uint32_t left[8], right[8];
    size_t count;
} fixture;

static const int64_t KEYS[] = {5, 7, 7, 7, 9};
static const sj_column KEY_COLUMN = {SJ_INT64, SJ_COUNT(KEYS), KEYS};
static const sj_input RIGHT = {&KEY_COLUMN, 1, 1};
static const sj_input SEVEN = {&(sj_column){SJ_INT32, 1, (int32_t[]){7}}, 1, 1};

/* Only the cursor is kept: it must hold everything else alive. */
static fixture open_on(const sj_input *right, sj_kind kind, sj_predicate *predicate, void *state) {
    fixture self = {0};
    sj_context *context = new_context((sj_context_options){0});
    assert_int_equal(sj_operator_build(context, right, NULL, &self.built, NULL), SJ_OK);
    sj_context_destroy(context);
    assert_int_equal(sj_session_open(self.built, kind, &self.session, NULL), SJ_OK);
    assert_int_equal(sj_cursor_open(self.session, predicate, state, &self.cursor, NULL), SJ_OK);
    sj_operator_release(self.built);
    sj_session_release(self.session);
    return self;
}

static sj_status next(fixture *self, size_t capacity) {
    return sj_cursor_next(self->cursor, self->left, self->right, capacity, &self->count,
                          &self->error);
}

static void expect(sj_status status, sj_status wanted, const sj_error *error, const char *message) {
    assert_int_equal(status, wanted);
    assert_contains(error->message, message);
}

static void a_cursor_resumes_within_a_key(void **state) {
    (void)state;
    fixture self = open_on(&RIGHT, SJ_JOIN_INNER, NULL, NULL);
    assert_int_equal(next(&self, 8), SJ_OK);
    assert_int_equal(self.count, 0);
    assert_int_equal(sj_cursor_probe(self.cursor, &SEVEN, NULL), SJ_OK);
    for (uint32_t partner = 1; partner <= 3; partner++) {
        assert_int_equal(next(&self, 1), SJ_OK);
        assert_true(self.count == 1 && self.left[0] == 0 && self.right[0] == partner);
    }
    assert_int_equal(next(&self, 1), SJ_OK);
    assert_int_equal(self.count, 0);

    /* A new batch drops what is left of the old one. */
    assert_int_equal(sj_cursor_probe(self.cursor, &RIGHT, NULL), SJ_OK);
    assert_int_equal(next(&self, 2), SJ_OK);
    assert_int_equal(sj_cursor_probe(self.cursor, &SEVEN, NULL), SJ_OK);
    assert_int_equal(next(&self, 8), SJ_OK);
    assert_int_equal(self.count, 3);
    sj_cursor_release(self.cursor);
}

static void unmatched_rows_wait_for_every_batch(void **state) {
    (void)state;
    fixture self = open_on(&RIGHT, SJ_JOIN_RIGHT, NULL, NULL);
    sj_error *error = &self.error;
    sj_cursor *other = NULL;
    assert_int_equal(sj_cursor_open(self.session, NULL, NULL, &other, NULL), SJ_OK);
    assert_int_equal(sj_cursor_probe(self.cursor, &SEVEN, NULL), SJ_OK);
    expect(sj_cursor_probe(self.cursor, &SEVEN, error), SJ_INVALID, error, "not exhausted");
    expect(sj_cursor_finish(self.cursor, error), SJ_INVALID, error, "not exhausted");
    expect(sj_cursor_finish(other, error), SJ_INVALID, error, "until every batch is exhausted");
    assert_int_equal(next(&self, 8), SJ_OK);
    assert_int_equal(self.count, 3);

    assert_int_equal(sj_cursor_finish(self.cursor, NULL), SJ_OK);
    assert_int_equal(next(&self, 8), SJ_OK);
    assert_int_equal(self.count, 2);
    assert_memory_equal(self.left, ((uint32_t[]){SJ_NO_ROW, SJ_NO_ROW}), 8);
    assert_memory_equal(self.right, ((uint32_t[]){0, 4}), 8);
    expect(sj_cursor_probe(other, &SEVEN, error), SJ_INVALID, error, "session is finished");
    sj_cursor_release(other);
    sj_cursor_release(self.cursor);
}

static bool accept_and_cancel(void *state, const sj_pairs *candidates, bool *keep) {
    (void)state, (void)candidates;
    return !keep[0];
}

static void lost_output_makes_the_unmatched_rows_unknown(void **state) {
    (void)state;
    for (int loss = 0; loss < 3; loss++) {
        fixture self = open_on(&RIGHT, SJ_JOIN_RIGHT, loss == 0 ? accept_and_cancel : NULL, NULL);
        sj_error *error = &self.error;
        sj_cursor *other = NULL;
        assert_int_equal(sj_cursor_open(self.session, NULL, NULL, &other, NULL), SJ_OK);
        assert_int_equal(loss == 2 ? sj_cursor_finish(self.cursor, NULL)
                                   : sj_cursor_probe(self.cursor, &SEVEN, NULL),
                         SJ_OK);
        assert_int_equal(next(&self, 1), loss == 0 ? SJ_CANCELLED : SJ_OK);
        if (loss == 2)
            expect(sj_cursor_finish(self.cursor, error), SJ_INVALID, error, "not exhausted");
        sj_cursor_release(self.cursor);
        expect(sj_cursor_finish(other, error), SJ_INVALID, error, "failed or was abandoned");
        sj_cursor_release(other);
    }
}

static void a_refused_allocation_costs_the_cursor_nothing(void **state) {
    (void)state;
    static const double ZEROS[300000];
    const sj_input needs_cast = {&(sj_column){SJ_FLOAT64, SJ_COUNT(ZEROS), ZEROS}, 1, 1};
    meter memory = {-1};
    sj_context *context = new_context(metered(&memory));
    fixture self = {0};
    sj_operator_build(context, &RIGHT, &(sj_options){.memory_limit = 8 << 20}, &self.built, NULL);
    sj_session_open(self.built, SJ_JOIN_INNER, &self.session, NULL);
    assert_int_equal(sj_cursor_open(self.session, NULL, NULL, &self.cursor, NULL), SJ_OK);
    for (int attempt = 0; attempt < 40; attempt++) {
        memory.until_failure = 0;
        assert_int_equal(sj_cursor_probe(self.cursor, &needs_cast, NULL), SJ_NO_MEMORY);
    }
    assert_int_equal(sj_cursor_probe(self.cursor, &needs_cast, NULL), SJ_OK);
    sj_cursor_release(self.cursor);
    sj_session_release(self.session);
    sj_operator_release(self.built);
    sj_context_destroy(context);
}

static void a_bad_batch_leaves_the_cursor_usable(void **state) {
    (void)state;
    fixture self = open_on(&RIGHT, SJ_JOIN_FULL, NULL, NULL);
    sj_error *error = &self.error;
    const sj_column date = {"tdD", 1, KEYS}, two[] = {KEY_COLUMN, KEY_COLUMN};
    const sj_column beyond = {SJ_INT64, 5, KEYS, .dictionary = &KEY_COLUMN};
    expect(sj_cursor_probe(self.cursor, &(sj_input){&date, 1, 1}, error), SJ_BAD_TYPE, error,
           "build key 1 is int64, but its probe values are date32");
    expect(sj_cursor_probe(self.cursor, &(sj_input){two, 2, 1}, error), SJ_INVALID, error,
           "2 keys");
    expect(sj_cursor_probe(self.cursor, NULL, error), SJ_INVALID, error, "no columns");
    const sj_input malformed = {&beyond, 1, 1};
    assert_int_equal(sj_cursor_probe(self.cursor, &malformed, error), SJ_OK);
    expect(next(&self, 8), SJ_INVALID, error, "left key 1 is malformed");
    expect(next(&self, 0), SJ_INVALID, error, "room for a left row");

    assert_int_equal(sj_cursor_probe(self.cursor, &SEVEN, NULL), SJ_OK);
    assert_int_equal(next(&self, 8), SJ_OK);
    assert_int_equal(self.count, 3);
    sj_cursor_release(self.cursor);
}

static bool count_candidates(void *state, const sj_pairs *candidates, bool *keep) {
    *(size_t *)state += candidates->count;
    return keep[0];
}

static bool cancel(void *state, const sj_pairs *candidates, bool *keep) {
    (void)state, (void)candidates;
    return keep[0] = false;
}

static void a_predicate_can_cancel_and_a_semi_join_stops_early(void **state) {
    (void)state;
    fixture self = open_on(&RIGHT, SJ_JOIN_LEFT, cancel, NULL);
    assert_int_equal(sj_cursor_probe(self.cursor, &SEVEN, NULL), SJ_OK);
    expect(next(&self, 8), SJ_CANCELLED, &self.error, "cancelled by the predicate");
    assert_int_equal(self.count, 0);
    sj_cursor_release(self.cursor);

    static const int32_t ZEROS[100000];
    size_t candidates = 0;
    const sj_column all = {SJ_INT32, SJ_COUNT(ZEROS), ZEROS}, few = {SJ_INT32, 3, ZEROS};
    self = open_on(&(sj_input){&all, 1, 1}, SJ_JOIN_SEMI, count_candidates, &candidates);
    assert_int_equal(sj_cursor_probe(self.cursor, &(sj_input){&few, 1, 1}, NULL), SJ_OK);
    assert_int_equal(sj_cursor_next(self.cursor, self.left, NULL, 8, &self.count, NULL), SJ_OK);
    assert_int_equal(self.count, 3);
    assert_in_range(candidates, 3, 3 * 2048);
    sj_cursor_release(self.cursor);
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    sj_context *context = new_context((sj_context_options){0});
    fixture self = {0};
    sj_error *error = &self.error;
    expect(
        sj_operator_build(context, &RIGHT, &(sj_options){.kind = SJ_JOIN_LEFT}, &self.built, error),
        SJ_INVALID, error, "the kind belongs to its sessions");
    expect(sj_operator_build(context, NULL, NULL, &self.built, error), SJ_INVALID, error,
           "the right input has no columns");
    expect(
        sj_operator_build(context, &RIGHT, &(sj_options){.memory_limit = 1000}, &self.built, error),
        SJ_NO_MEMORY, error, "memory limit of 1000");
    assert_null(self.built);
    expect(sj_session_open(NULL, SJ_JOIN_INNER, &self.session, error), SJ_INVALID, error, "needs");
    expect(sj_cursor_open(NULL, NULL, NULL, &self.cursor, error), SJ_INVALID, error, "needs");
    expect(sj_cursor_finish(NULL, error), SJ_INVALID, error, "no cursor");

    assert_int_equal(sj_operator_build(context, &RIGHT, NULL, &self.built, NULL), SJ_OK);
    expect(sj_session_open(self.built, (sj_kind)7, &self.session, error), SJ_INVALID, error,
           "range");
    assert_int_equal(sj_session_open(self.built, SJ_JOIN_NOT_IN, &self.session, NULL), SJ_OK);
    expect(sj_cursor_open(self.session, cancel, NULL, &self.cursor, error), SJ_INVALID, error,
           "not_in takes no predicate");
    sj_session_release(self.session);
    sj_operator_release(self.built);
    sj_context_destroy(context);
}

static void a_huge_output_is_refused_before_it_is_collected(void **state) {
    (void)state;
    static const int32_t ZEROS[100000];
    const sj_input table = {&(sj_column){SJ_INT32, SJ_COUNT(ZEROS), ZEROS}, 1, 1};
    fixture self = open_on(&table, SJ_JOIN_INNER, NULL, NULL);
    sj_result *result = NULL;
    expect(sj_session_collect(self.session, &table, false, &(sj_options){.memory_limit = 256 << 20},
                              &result, &self.error),
           SJ_NO_MEMORY, &self.error, "the join has 10000000000 rows");
    assert_null(result);
    sj_cursor_release(self.cursor);
}

static void each_allocation_can_fail(void **state) {
    (void)state;
    sides data = {0};
    model_add(&data.tables[SJ_LEFT], 30000, 0, 3);
    model_add(&data.tables[SJ_RIGHT], 30000, 0, 2);
    model_add(&data.tables[SJ_RIGHT], 10, 6, 0);
    data.inputs[SJ_LEFT] = test_input_create(&data.tables[SJ_LEFT], PLAIN_INT64, 1, 0);
    data.inputs[SJ_RIGHT] =
        test_input_create(&data.tables[SJ_RIGHT], &(column_style){.format = SJ_INT32}, 1, 0);
    pair_list expected = model_join(&data.tables[0], &data.tables[1], SJ_JOIN_FULL, false);
    for (size_t capacity = 0; capacity <= 100; capacity += 100) {
        long allocation = 0;
        for (bool reached = true; reached; allocation++) {
            meter memory = {-1};
            sj_context *context = new_context(metered(&memory));
            sj_operator *built = NULL;
            pair_list found = {0};
            memory.until_failure = allocation;
            sj_status status = sj_operator_build(context, &data.inputs[SJ_RIGHT].input,
                                                 &(sj_options){.threads = 1}, &built, NULL);
            if (status == SJ_OK)
                status = embedded_join(built, &data.inputs[SJ_LEFT].input,
                                       (embedding){SJ_JOIN_FULL, 1, capacity, NULL}, &found);
            reached = memory.until_failure < 0;
            assert_int_equal(status, reached ? SJ_NO_MEMORY : SJ_OK);
            assert_true(reached || pair_lists_equal(&found, &expected));
            free(found.pairs);
            sj_context_destroy(context);
            sj_operator_release(built);
            assert_int_equal(memory.live_bytes, 0);
        }
        assert_true(allocation > 10);
    }
    free(expected.pairs);
    sides_release(&data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cursor_resumes_within_a_key),
        cmocka_unit_test(unmatched_rows_wait_for_every_batch),
        cmocka_unit_test(lost_output_makes_the_unmatched_rows_unknown),
        cmocka_unit_test(a_refused_allocation_costs_the_cursor_nothing),
        cmocka_unit_test(a_bad_batch_leaves_the_cursor_usable),
        cmocka_unit_test(a_predicate_can_cancel_and_a_semi_join_stops_early),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(a_huge_output_is_refused_before_it_is_collected),
        cmocka_unit_test(each_allocation_can_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
