/* Tests of sj_join_tables. test_whole_property.py covers the types and the kinds of join. */
#include <stdio.h>

#include "skewjoin/tables.h"
#include "tests/meter.h"
#include "tests/testing.h"

enum { COLUMNS = 2, ROWS = 3 };

/* A stream of one batch, with the columns k (int64) and s (string). */
typedef struct {
    const int64_t *keys;
    const int32_t *offsets;
    const char *text;

    struct ArrowSchema fields[COLUMNS], *field_list[COLUMNS];
    struct ArrowArray arrays[COLUMNS], *array_list[COLUMNS];
    const void *buffers[COLUMNS][3];
    bool given;
    int unreleased;
} table;

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    for (int64_t c = 0; c < array->n_children; c++)
        if (array->children[c]->release)
            array->children[c]->release(array->children[c]);
    ((table *)array->private_data)->unreleased--;
    array->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    table *self = stream->private_data;
    for (size_t c = 0; c < COLUMNS; c++) {
        self->fields[c] =
            (struct ArrowSchema){c ? "u" : "l", c ? "s" : "k", .release = release_schema};
        self->field_list[c] = &self->fields[c];
    }
    *out = (struct ArrowSchema){"+s", .n_children = COLUMNS, .children = self->field_list,
                                .release = release_schema};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    table *self = stream->private_data;
    *out = (struct ArrowArray){0};
    if (self->given)
        return 0;
    self->given = true;
    self->unreleased = COLUMNS + 1;
    self->buffers[0][1] = self->keys;
    self->buffers[1][1] = self->offsets;
    self->buffers[1][2] = self->text;
    for (size_t c = 0; c < COLUMNS; c++) {
        self->arrays[c] =
            (struct ArrowArray){ROWS, .n_buffers = c ? 3 : 2, .buffers = self->buffers[c],
                                .release = release_array, .private_data = self};
        self->array_list[c] = &self->arrays[c];
    }
    *out = (struct ArrowArray){ROWS,
                               .n_buffers = 1,
                               .n_children = COLUMNS,
                               .buffers = self->buffers[0],
                               .children = self->array_list,
                               .release = release_array,
                               .private_data = self};
    return 0;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

/* Appends a row's string and a comma to `text`, with "-" for NULL. */
static void describe(const struct ArrowArray *strings, size_t row, char *text) {
    const int32_t *offsets = strings->buffers[1];
    const size_t at = (size_t)strings->offset + row;
    if (strings->buffers[0] && !(((const uint8_t *)strings->buffers[0])[at / 8] >> at % 8 & 1))
        sprintf(strchr(text, 0), "-,");
    else
        sprintf(strchr(text, 0), "%.*s,", offsets[at + 1] - offsets[at],
                (const char *)strings->buffers[2] + offsets[at]);
}

static const int32_t SOUND[] = {0, 1, 3, 6};

/* Joins the keys 5 6 5 to 4 5 7, and writes the rows into `text`. */
static sj_status join(sj_kind kind, const int32_t *right_offsets, meter *memory, char *text,
                      sj_error *error) {
    table tables[2] = {{(int64_t[]){5, 6, 5}, SOUND, "abbccc"},
                       {(int64_t[]){4, 5, 7}, right_offsets, "xyyzzz"}};
    struct ArrowArrayStream streams[2], joined;
    for (size_t side = 0; side < 2; side++)
        streams[side] =
            (struct ArrowArrayStream){get_schema, get_next, NULL, release_stream, &tables[side]};
    const sj_context_options settings = metered(memory);
    sj_context *context = NULL;
    sj_status status = sj_context_create(&settings, &context, error);
    if (status != SJ_OK)
        return status;
    const sj_table_options names = {(const char *[]){"k"}, .keys = 1, .keep_order = true};
    status = sj_join_tables(context, &streams[0], &streams[1], &names, &(sj_options){kind}, &joined,
                            error);
    sj_context_destroy(context);
    *text = 0;
    for (struct ArrowArray batch;
         status == SJ_OK && !joined.get_next(&joined, &batch) && batch.release;
         batch.release(&batch))
        for (size_t row = 0; row < (size_t)batch.length; row++) {
            const struct ArrowArray *keys = batch.children[0];
            sprintf(strchr(text, 0), " %d,",
                    (int)((const int64_t *)keys->buffers[1])[keys->offset + (int64_t)row]);
            for (int64_t c = 1; c < batch.n_children; c++)
                describe(batch.children[c], row, text);
        }
    assert_int_equal(status == SJ_OK, joined.release != NULL);
    if (joined.release)
        joined.release(&joined);
    assert_int_equal(tables[0].unreleased + tables[1].unreleased, 0);
    assert_int_equal(memory->live_bytes, 0);
    return status;
}

static void the_joined_table_outlives_its_context(void **state) {
    (void)state;
    static const struct {
        sj_kind kind;
        const char *rows;
    } CASES[] = {{SJ_JOIN_INNER, " 5,a,yy, 5,ccc,yy,"},
                 {SJ_JOIN_LEFT, " 5,a,yy, 6,bb,-, 5,ccc,yy,"},
                 {SJ_JOIN_FULL, " 5,a,yy, 6,bb,-, 5,ccc,yy, 4,-,x, 7,-,zzz,"},
                 {SJ_JOIN_ANTI, " 6,bb,"}};
    char text[100];
    for (size_t i = 0; i < SJ_COUNT(CASES); i++) {
        assert_int_equal(join(CASES[i].kind, SOUND, &(meter){-1}, text, NULL), SJ_OK);
        assert_string_equal(text, CASES[i].rows);
    }
}

static void a_malformed_column_is_named(void **state) {
    (void)state;
    char text[100];
    sj_error error;
    assert_int_equal(join(SJ_JOIN_INNER, (int32_t[]){0, 1, 99, 6}, &(meter){-1}, text, &error),
                     SJ_INVALID);
    assert_contains(error.message, "\"s_right\" is malformed");
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    char text[100];
    long allocations = 0;
    for (meter memory = {0}; memory.until_failure <= 0; allocations++) {
        memory.until_failure = allocations;
        const sj_status status = join(SJ_JOIN_FULL, SOUND, &memory, text, NULL);
        assert_true(status == SJ_OK || (status == SJ_NO_MEMORY && memory.until_failure < 0));
    }
    assert_true(allocations > 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_joined_table_outlives_its_context),
        cmocka_unit_test(a_malformed_column_is_named),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
