/* Tests of bad arguments, malformed columns, and the calls that the random tests do not reach. */
#include "tests/testing.h"

static const int64_t NUMBERS[] = {5, 6, 7, 8};
static const sj_column GOOD[] = {{SJ_INT64, 4, .values = NUMBERS},
                                 {SJ_INT64, 4, .values = NUMBERS}};

static void expect_refusal(sj_input left, sj_input right, sj_options options, sj_status status,
                           const char *message) {
    sj_context *context = new_context((sj_context_options){0});
    sj_result *result = NULL;
    sj_error error;
    assert_int_equal(sj_join(context, &left, &right, &options, &result, &error), status);
    assert_contains(error.message, message);
    assert_int_equal(sj_count(context, &left, &right, &options, &result, NULL), status);
    assert_null(result);
    sj_context_destroy(context);
}

static void bad_options_are_named(void **state) {
    (void)state;
    const struct {
        sj_options options;
        const char *message;
    } cases[] = {
        {{.strategy = "clever"}, "unknown strategy \"clever\"; choose from naive, hybrid"},
        {{.kind = (sj_kind)99}, "out of range"},
        {{.dop = SJ_MAX_DOP + 1}, "dop is 4097"},
        {{.threads = SJ_MAX_THREADS + 1}, "threads is 1025"},
        {{.popular_share = 1.5}, "popular_share"},
        {{.isa = sj_isa_available(SJ_ISA_NEON) ? SJ_ISA_AVX2 : SJ_ISA_NEON}, "this CPU cannot run"},
        {{.kind = SJ_JOIN_NOT_IN, .nulls_equal = true}, "use anti"},
    };
    const sj_input one = {GOOD, 1, 1}, two = {GOOD, 2, 1};
    for (size_t i = 0; i < SJ_COUNT(cases); i++)
        expect_refusal(one, one, cases[i].options, SJ_INVALID, cases[i].message);
    expect_refusal(two, two, (sj_options){.kind = SJ_JOIN_NOT_IN}, SJ_INVALID, "one key column");
    expect_refusal(two, one, (sj_options){0}, SJ_INVALID, "has 2 keys and the right 1");
    expect_refusal(one, (sj_input){0}, (sj_options){0}, SJ_INVALID, "right input has no columns");
}

static void bad_columns_are_named(void **state) {
    (void)state;
    static const int32_t BACKWARDS[] = {0, 3, 1, 4}, BEYOND[] = {20, 0, 0, 1};
    static const void *const TEXT = "abcd";
    static const int64_t TEXT_SIZE = 4;
    const struct {
        sj_column column;
        sj_status status;
        const char *message;
    } cases[] = {
        {{NULL, 4, .values = NUMBERS}, SJ_INVALID, "has no format"},
        {{SJ_INT64, 4, .values = NULL}, SJ_INVALID, "lacks a buffer"},
        {{SJ_INT64, UINT32_MAX, .values = NUMBERS}, SJ_INVALID, "more than 4294967294 rows"},
        {{"+l", 4, .values = NUMBERS}, SJ_BAD_TYPE, "cannot be joined: list"},
        {{"?", 4, .values = NUMBERS}, SJ_BAD_TYPE, "unknown Arrow format \"?\""},
        {{"d:10,2,7", 1, .values = NUMBERS}, SJ_BAD_TYPE, "cannot be joined"},
        {{SJ_STRING, 3, BACKWARDS, .data = &TEXT}, SJ_INVALID, "out of bounds"},
        {{"vu", 1, BEYOND, .data = &TEXT, .data_sizes = &TEXT_SIZE, .data_count = 1},
         SJ_INVALID,
         "out of bounds"},
        {{SJ_INT64, 4, NUMBERS, .dictionary = GOOD}, SJ_INVALID, "out of bounds"},
    };
    for (size_t i = 0; i < SJ_COUNT(cases); i++) {
        const sj_input input = {&cases[i].column, 1, 1};
        expect_refusal(input, input, (sj_options){0}, cases[i].status, cases[i].message);
    }
    const sj_column uneven[] = {GOOD[0], {SJ_INT32, 3, .values = NUMBERS}};
    expect_refusal((sj_input){uneven, 2, 1}, (sj_input){GOOD, 2, 1}, (sj_options){0}, SJ_INVALID,
                   "differs in length");
    expect_refusal((sj_input){uneven, 1, 2}, (sj_input){GOOD, 1, 1}, (sj_options){0}, SJ_INVALID,
                   "changes its type in chunk 2");
}

static void every_name_is_parsed_back(void **state) {
    (void)state;
    for (sj_names names = SJ_NAMES_KIND; names <= SJ_NAMES_FINDING; names++) {
        size_t parsed = 0;
        assert_int_equal(sj_parse_name(names, "?", &parsed, NULL), SJ_INVALID);
        for (size_t index = 0; sj_name(names, index); index++) {
            assert_int_equal(sj_parse_name(names, sj_name(names, index), &parsed, NULL), SJ_OK);
            assert_int_equal(parsed, index);
        }
    }
    assert_contains(sj_finding_text(SJ_FINDING_NULLS), "NULL");
    assert_null(sj_finding_text(SJ_FINDING_PRODUCT + 1));
    assert_int_equal(strspn(sj_version(), "0123456789."), strlen("0.0.0"));
}

static void a_chain_names_the_join_that_failed(void **state) {
    (void)state;
    const sj_column dates = {"tdm", 4, .values = NUMBERS};
    const sj_input tables[] = {{GOOD, 1, 1}, {GOOD, 1, 1}, {&dates, 1, 1}};
    const sj_step step = {.keys = 1, .left = &(sj_key_source){0, 0}, .right = &(size_t){0}};
    sj_context *context = new_context((sj_context_options){0});
    sj_result *result = NULL;
    sj_error error;
    assert_int_equal(sj_chain(context, tables, (sj_step[]){step, step}, 2, NULL, &result, &error),
                     SJ_BAD_TYPE);
    assert_contains(error.message, "join 2: ");
    assert_contains(error.message, "date64");
    assert_int_equal(sj_chain(context, tables, &step, 0, NULL, &result, &error), SJ_INVALID);
    assert_null(result);
    sj_context_destroy(context);
}

static void advice_weighs_each_row_by_its_count(void **state) {
    (void)state;
    static const uint64_t COUNTS[] = {1000000, 1, 2, 3};
    const sj_input input = {GOOD, 1, 1};
    sj_context *context = new_context((sj_context_options){0});
    sj_result *result = NULL;
    assert_int_equal(sj_advise(context, &input, &input, (const uint64_t *[]){COUNTS, NULL},
                               &(sj_options){.dop = 8}, &result, NULL),
                     SJ_OK);
    const sj_profile *profile = result->stats.profile;
    assert_int_equal(profile->rows[SJ_LEFT], 1000006);
    assert_int_equal(profile->distinct_keys[SJ_LEFT], 4);
    assert_int_equal(profile->output_rows, 1000006);
    assert_int_equal(profile->keys[0].example[SJ_LEFT], 0);
    assert_true(profile->findings & 1U << SJ_FINDING_POPULAR_KEY);
    sj_result_release(result);
    sj_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(bad_columns_are_named),
        cmocka_unit_test(every_name_is_parsed_back),
        cmocka_unit_test(a_chain_names_the_join_that_failed),
        cmocka_unit_test(advice_weighs_each_row_by_its_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
