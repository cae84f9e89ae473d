/* Tests of sj_join_tables. test_whole_property.py covers the types and the kinds of join. */
#include <stdio.h>

#include "api/gather.h"
#include "base/hash.h"
#include "skewjoin/tables.h"
#include "tests/meter.h"
#include "tests/small_table.h"
#include "tests/testing.h"
#include "tests/thread_ranks.h"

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

enum { NUMBERS = 7, MIB = 1 << 20 };

/* A table of int64 columns, which all are its keys: i % distinct, in a scrambled order. */
typedef struct {
    sj_column columns[NUMBERS];
    sj_input keys, all;
} numbers;

static void write_numbers(numbers *self, size_t rows, size_t distinct, uint64_t factor) {
    uint64_t *keys = test_allocate(rows * sizeof *keys);
    for (size_t i = 0; i < rows; i++)
        keys[i] = i * 1000003 % distinct * factor;
    for (size_t c = 0; c < NUMBERS; c++)
        self->columns[c] = (sj_column){SJ_INT64, rows, keys};
    self->keys = (sj_input){self->columns, 1, 1};
    self->all = (sj_input){self->columns, NUMBERS, 1};
}

/* The most memory that a join of the tables holds beyond its result. */
static size_t bytes_beyond_result(sj_context *context, meter *memory, const numbers *sides,
                                  const sj_options *options, bool keep_order) {
    enum { MOST_COLUMNS = 2 * NUMBERS };
    sj_output_column columns[MOST_COLUMNS];
    for (size_t c = 0; c < MOST_COLUMNS; c++)
        columns[c] = (sj_output_column){
            {c < NUMBERS ? c : SJ_NO_COLUMN, c < NUMBERS ? SJ_NO_COLUMN : c - NUMBERS}, ""};
    const sj_gather_plan plan = {{&sides[0].all, &sides[1].all},
                                 false,
                                 columns,
                                 options->kind < SJ_JOIN_SEMI ? MOST_COLUMNS : NUMBERS,
                                 keep_order};
    sj_owned_column *made[MOST_COLUMNS] = {0};
    memory->most_bytes = 0;
    assert_int_equal(sj_join_and_gather(context, &sides[0].keys, &sides[1].keys, options, &plan,
                                        &(sj_gathered){made}, NULL),
                     SJ_OK);
    const size_t beyond = (size_t)(memory->most_bytes - memory->live_bytes);
    for (size_t c = 0; c < plan.count; c++)
        sj_owned_column_release(made[c]);
    return beyond;
}

static void memory_is_within_the_joins_own_and_a_copy_of_the_smaller_table(void **state) {
    (void)state;
    static const struct {
        sj_options options;
        size_t right_rows, left_keys, right_keys; /* in thousandths of the left rows */
    } CASES[] = {{{SJ_JOIN_LEFT}, 2, 3, 2},
                 {{SJ_JOIN_INNER}, 2, 100, 2},
                 {{SJ_JOIN_INNER}, 20, 10, 10},
                 {{SJ_JOIN_SEMI}, 2, 4, 2},
                 {{SJ_JOIN_FULL}, 500, 400, 500},
                 {{SJ_JOIN_LEFT, .algorithm = SJ_ALGORITHM_RADIX}, 100, 120, 100},
                 {{SJ_JOIN_INNER, .strategy = "remapped"}, 100, 120, 50},
                 {{SJ_JOIN_INNER}, 2000, 1000, 1000}};
    const size_t unit = SLOW_BUILD ? 50 : 1000;
    meter memory = {-1};
    sj_context_options settings = metered(&memory);
    settings.retain_limit = 1;
    sj_context *context = new_context(settings);
    for (size_t i = 0; i < 2 * SJ_COUNT(CASES); i++) {
        sj_options options = CASES[i / 2].options;
        options.threads = 2;
        const size_t left_rows = 1000 * unit, right_rows = CASES[i / 2].right_rows * unit;
        numbers sides[2];
        write_numbers(&sides[0], left_rows, CASES[i / 2].left_keys * unit,
                      i / 2 % 2 ? 1 : SJ_GOLDEN);
        write_numbers(&sides[1], right_rows, CASES[i / 2].right_keys * unit,
                      i / 2 % 2 ? 1 : SJ_GOLDEN);
        sj_result *pairs = NULL;
        assert_int_equal(sj_join(context, &sides[0].keys, &sides[1].keys, &options, &pairs, NULL),
                         SJ_OK);
        /* Each thread also has a morsel's locations, and slabs that it has not filled. */
        const size_t allowed = pairs->stats.peak_bytes +
                               sj_min(left_rows, right_rows) * NUMBERS * sizeof(uint64_t) +
                               (size_t)options.threads * MIB;
        sj_result_release(pairs);
        assert_in_range(bytes_beyond_result(context, &memory, sides, &options, i % 2), 0, allowed);
        free((void *)sides[0].columns->values);
        free((void *)sides[1].columns->values);
    }
    sj_context_destroy(context);
}

static void join_on_rank(void *state, const sj_network *network) {
    rank_tables own;
    open_rank_tables(&own, network->rank);
    sj_context *context = NULL;
    sj_context_create(NULL, &context, NULL);
    const sj_table_options names = {(const char *[]){"k"}, .keys = 1};
    struct ArrowArrayStream joined;
    sj_join_tables_over(context, network, &own.streams[0], &own.streams[1], &names,
                        &(sj_options){.strategy = "naive"}, &joined, NULL);
    sj_context_destroy(context);
    describe_right_strings(&joined, ((char(*)[256])state)[network->rank]);
}

static void ranks_share_the_joined_table(void **state) {
    (void)state;
    char texts[3][256] = {""}, all[3 * 256];
    run_on_thread_ranks(3, join_on_rank, texts);
    sprintf(all, "%s%s%s", texts[0], texts[1], texts[2]);
    assert_string_equal(all, "yy,yy,yy,yy,yy,yy,");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_share_the_joined_table),
        cmocka_unit_test(the_joined_table_outlives_its_context),
        cmocka_unit_test(a_malformed_column_is_named),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(memory_is_within_the_joins_own_and_a_copy_of_the_smaller_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
