/* Tests of importing inputs and exporting results through the Arrow C data and stream
 * interfaces. */
#include <errno.h>

#include "skewjoin/arrow.h"
#include "tests/testing.h"

static const int64_t NUMBERS[] = {5, 6, 7, 8};
static const sj_column GOOD[] = {{SJ_INT64, 4, .values = NUMBERS}};
static const char *const KEY[] = {"k"};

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
    assert_int_equal(sj_input_from_batch(&schema, &batch, KEY, 1, &left, NULL), SJ_OK);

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

/* A stream that gives one batch several times, and counts what is still to be released. */
typedef struct {
    struct ArrowSchema *field;
    struct ArrowArray column;
    const uint8_t *valid_rows; /* of the batch itself */
    size_t batches;
    int failure; /* the errno to return after the last batch, or 0 */

    struct ArrowArray child, *children;
    const void *buffers[1];
    int unreleased;
} repeater;

static void release_schema(struct ArrowSchema *schema) {
    ((repeater *)schema->private_data)->unreleased--;
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    ((repeater *)array->private_data)->unreleased--;
    if (array->children && array->children[0]->release)
        array->children[0]->release(array->children[0]);
    array->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    repeater *self = stream->private_data;
    self->unreleased++;
    *out = (struct ArrowSchema){"+s", .n_children = 1, .children = &self->field,
                                .release = release_schema, .private_data = self};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    repeater *self = stream->private_data;
    *out = (struct ArrowArray){0};
    if (self->batches == 0)
        return self->failure;
    self->batches--;
    self->unreleased += 2;
    self->child = self->column;
    self->child.release = release_array;
    self->child.private_data = self;
    self->children = &self->child;
    self->buffers[0] = self->valid_rows;
    *out =
        (struct ArrowArray){self->column.length, -1,  0, 1, 1, self->buffers, &self->children, NULL,
                            release_array,       self};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the disk is gone";
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

/* Joins the stream to `right`. Returns the number of pairs, or -1 with a message in `error`. */
static int64_t matches(repeater source, const sj_column *right, sj_error *error) {
    struct ArrowArrayStream stream = {get_schema, get_next, get_last_error, release_stream,
                                      &source};
    sj_context *context = new_context((sj_context_options){0});
    sj_input *left = NULL;
    sj_result *result = NULL;
    if (sj_input_from_stream(&stream, KEY, 1, &left, error) == SJ_OK)
        sj_join(context, left, &(sj_input){right, 1, 1}, NULL, &result, error);
    const int64_t rows = result ? (int64_t)result->stats.output_rows : -1;
    sj_result_release(result);
    sj_input_release(left);
    sj_context_destroy(context);
    assert_int_equal(source.unreleased, 0);
    return rows;
}

#define FIELD(...) (&(struct ArrowSchema){.name = "k", .format = __VA_ARGS__})
#define ARRAY(length, values, ...)                                                                 \
    ((struct ArrowArray){length, 0, 0, 2, .buffers = (const void *[]){NULL, values}, __VA_ARGS__})

/* Arrow's encoding of metadata that only names an extension of eleven letters. */
#define EXTENSION(name) "\1\0\0\0\24\0\0\0ARROW:extension:name\13\0\0\0" name

static void a_stream_is_read_to_its_end_or_its_failure(void **state) {
    (void)state;
    sj_error error;
    repeater source = {FIELD(SJ_INT64), ARRAY(3, NUMBERS, )};
    for (source.batches = 0; source.batches < 20; source.batches++)
        assert_int_equal(matches(source, GOOD, NULL), 3 * source.batches);
    source.failure = EIO;
    assert_int_equal(matches(source, GOOD, &error), -1);
    assert_contains(error.message, "the disk is gone");
}

static void the_null_rows_of_a_batch_match_nothing(void **state) {
    (void)state;
    const repeater source = {FIELD(SJ_INT64), ARRAY(4, NUMBERS, ), &(uint8_t){0x05}, 2};
    assert_int_equal(matches(source, GOOD, NULL), 4);
}

static void a_dictionary_is_followed_to_its_values(void **state) {
    (void)state;
    static const int64_t FIRST_TWO[] = {0, 1};
    const repeater source = {
        FIELD(SJ_INT64, .dictionary = FIELD(SJ_INT64, .dictionary = FIELD(SJ_INT64))),
        ARRAY(2, FIRST_TWO, .dictionary = &ARRAY(2, FIRST_TWO, .dictionary = &ARRAY(2, NUMBERS, ))),
        .batches = 1};
    assert_int_equal(matches(source, &(sj_column){SJ_INT64, 2, .values = FIRST_TWO}, NULL), 0);
    assert_int_equal(matches(source, GOOD, NULL), 2);
}

static void a_dictionary_keeps_its_values_extension(void **state) {
    (void)state;
    sj_error error;
    const repeater source = {
        FIELD(SJ_INT64, .dictionary = FIELD(SJ_INT64, .metadata = EXTENSION("store.month"))),
        ARRAY(1, &(int64_t){0}, .dictionary = &ARRAY(2, NUMBERS, )), .batches = 1};
    assert_int_equal(matches(source, GOOD, &error), -1);
    assert_contains(error.message, "int64 as store.month");
    const sj_column months = {SJ_INT64, 4, NUMBERS, .extension = "store.month"};
    assert_int_equal(matches(source, &months, NULL), 1);
}

static void any_byte_but_zero_is_true(void **state) {
    (void)state;
    static const int8_t BYTES[] = {1, 2, 0, -1};
    const repeater source = {FIELD("c", .metadata = EXTENSION("arrow.bool8")), ARRAY(4, BYTES, ),
                             .batches = 1};
    assert_int_equal(matches(source, &(sj_column){"b", 1, .values = &(uint8_t){1}}, NULL), 3);
}

static void runs_are_expanded_and_checked(void **state) {
    (void)state;
    sj_error error;
    int32_t ends[] = {2, 3, 7};
    struct ArrowSchema *parts[] = {FIELD(SJ_INT32), FIELD(SJ_INT64)};
    struct ArrowArray *arrays[] = {&ARRAY(3, ends, ), &ARRAY(3, NUMBERS, )};
    const repeater source = {FIELD("+r", .n_children = 2, .children = parts),
                             {5, .offset = 1, .n_children = 2, .children = arrays}, /* 5 6 7 7 7 */
                             .batches = 1};
    assert_int_equal(matches(source, &(sj_column){SJ_INT64, 1, .values = &NUMBERS[2]}, NULL), 3);
    assert_int_equal(matches(source, GOOD, NULL), 5);
    ends[2] = 5;
    assert_int_equal(matches(source, GOOD, &error), -1);
    assert_contains(error.message, "column \"k\" is shorter");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sliced_batch_goes_in_and_row_numbers_come_out),
        cmocka_unit_test(a_stream_is_read_to_its_end_or_its_failure),
        cmocka_unit_test(the_null_rows_of_a_batch_match_nothing),
        cmocka_unit_test(a_dictionary_is_followed_to_its_values),
        cmocka_unit_test(a_dictionary_keeps_its_values_extension),
        cmocka_unit_test(any_byte_but_zero_is_true),
        cmocka_unit_test(runs_are_expanded_and_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
