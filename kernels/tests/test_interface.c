/* Bad arguments, malformed columns, and the Arrow interfaces. */
#include "skewjoin/arrow.h"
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
        {{"+l", 4, .values = NUMBERS}, SJ_BAD_TYPE, "Arrow format \"+l\""},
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

static void a_sliced_batch_goes_in_and_row_numbers_come_out(void **state) {
    (void)state;
    static const uint8_t LAST_IS_NULL = 0x07;
    const void *buffers[] = {&LAST_IS_NULL, NUMBERS};
    struct ArrowSchema field = {.format = SJ_INT64, .name = "k"}, *fields = &field;
    struct ArrowArray child = {3, -1, 1, 2, .buffers = buffers}, *children = &child;
    const struct ArrowSchema schema = {"+s", .n_children = 1, .children = &fields};
    const struct ArrowArray batch = {2, 0, 1, 1, 1, .children = &children}; /* 7 and NULL */

    sj_input *left = NULL;
    sj_error error;
    assert_int_equal(sj_input_from_batch(&schema, &batch, (const char *[]){"K"}, 1, &left, &error),
                     SJ_INVALID);
    assert_string_equal(error.message, "no column is named \"K\"; the columns are \"k\"");
    assert_int_equal(sj_input_from_batch(&schema, &batch, (const char *[]){"k"}, 1, &left, NULL),
                     SJ_OK);

    sj_context *context = new_context((sj_context_options){0});
    const sides data = {.left = left, .right = &(sj_input){GOOD, 1, 1}};
    sj_result *result = must_run(sj_join, context, &data, (sj_options){.kind = SJ_JOIN_LEFT});
    struct ArrowArrayStream stream;
    assert_int_equal(sj_result_export(result, SJ_RIGHT, &stream, NULL), SJ_OK);
    sj_result_release(result);
    sj_context_destroy(context);
    sj_input_release(left);

    struct ArrowArray arrays[3];
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(stream.get_next(&stream, &arrays[i]), 0);
    stream.release(&stream);
    assert_null(arrays[2].release);
    assert_int_equal(arrays[0].null_count + arrays[1].null_count, 1);
    assert_int_equal(*(const uint32_t *)arrays[arrays[0].null_count].buffers[1], 2);
    arrays[0].release(&arrays[0]);
    arrays[1].release(&arrays[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(bad_columns_are_named),
        cmocka_unit_test(a_sliced_batch_goes_in_and_row_numbers_come_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
