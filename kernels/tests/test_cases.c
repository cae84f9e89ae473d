/* Inputs that stand for known kinds of fault in parallel joins. Each runs under every strategy and
 * algorithm, at DOP 1, 3 and 8, with either build side. */
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/context.h"
#include "base/hash.h"
#include "tests/testing.h"

#define L (&data.tables[SJ_LEFT])
#define R (&data.tables[SJ_RIGHT])

/* With an input of LARGE rows or more, a slow build runs only every LARGE_STRIDE-th variant. That
 * stride still reaches every strategy. */
enum { LARGE = 20000, LARGE_STRIDE = SLOW_BUILD ? 23 : 1 };

/* Sets the DOP, build side, algorithm and strategy of variant `index`. False past the last one. */
static bool variant(size_t index, sj_options *options) {
    static const unsigned DOPS[] = {1, 3, 8};
    options->dop = DOPS[index % 3];
    options->build = index / 3 % 2 ? SJ_BUILD_LEFT : SJ_BUILD_RIGHT;
    size_t algorithms = 1;
    while (sj_name(SJ_NAMES_ALGORITHM, algorithms))
        algorithms++;
    options->algorithm = (sj_algorithm)(index / 6 % algorithms);
    options->strategy = sj_name(SJ_NAMES_STRATEGY, index / 6 / algorithms);
    return options->strategy != NULL;
}

/* A checksum that ignores the order of the pairs, so that a large result need not be sorted. */
static uint64_t checksum(const pair_list *list) {
    uint64_t sum = 0;
    for (size_t i = 0; i < list->count; i++)
        sum += sj_mix64(list->pairs[i]);
    return sum;
}

static bool add_to_checksum(void *sum, const sj_pairs *pairs, unsigned thread) {
    (void)thread;
    pair_list list = {0};
    pair_list_add(&list, pairs);
    atomic_fetch_add((_Atomic uint64_t *)sum, checksum(&list));
    free(list.pairs);
    return true;
}

/* Runs the variants and expects `rows` pairs, with work and memory linear in the input. Small
 * results are compared with the model pair by pair, and large ones by checksum. Huge ones are only
 * counted. */
static void expect(void **context, const sides *data, sj_options options, uint64_t rows) {
    const bool small = rows < LARGE;
    const bool huge = rows > 2000000;
    const size_t stride = data->tables[0].count + data->tables[1].count < LARGE ? 1 : LARGE_STRIDE;
    pair_list expected = {0};
    if (!huge)
        expected =
            model_join(&data->tables[0], &data->tables[1], options.kind, options.nulls_equal);
    const uint64_t expected_sum = checksum(&expected);
    for (size_t index = 0; variant(index, &options); index += stride) {
        _Atomic uint64_t sum = 0;
        options.on_pairs = huge ? NULL : add_to_checksum;
        options.state = (void *)&sum;
        sj_result *result = must_run(small  ? sj_join
                                     : huge ? sj_count
                                            : sj_stream,
                                     *context, data, options);
        assert_int_equal(result->stats.output_rows, rows);
        if (small)
            assert_pairs(result, &expected);
        else if (!huge)
            assert_int_equal(sum, expected_sum);
        const uint64_t input = result->stats.input_rows[0] + result->stats.input_rows[1];
        assert_in_range(result->stats.comparisons, 0,
                        4 * (input + result->stats.replicated_rows) + 64);
        if (!small)
            assert_in_range(result->stats.peak_bytes, 0,
                            (16 << 20) + 100 * (input + result->stats.replicated_rows));
        sj_result_release(result);
    }
    free(expected.pairs);
}

static sj_options kind(sj_kind kind) {
    return (sj_options){.kind = kind};
}

static void a_copied_row_is_preserved_once(void **context) {
    sides data = {0};
    model_add(L, 1000, 7, 0);
    model_add(R, 2, 7, 1);
    sides_write(&data, PLAIN_INT64, 1);
    expect(context, &data, kind(SJ_JOIN_RIGHT), 1001);
    expect(context, &data, kind(SJ_JOIN_FULL), 1001);
    sides_release(&data);
}

static void both_sides_agree_on_salts(void **context) {
    sides data = {0};
    model_add(L, 900, 5, 0);
    model_add(L, 100, 100, 1);
    model_add(R, 1, 5, 0);
    model_add(R, 100, 100, 1);
    sides_write(&data, PLAIN_INT64, 1);
    expect(context, &data, kind(SJ_JOIN_INNER), 1000);
    for (unsigned dop = 2; dop <= SJ_MAX_DOP; dop += dop < 16 ? 1 : dop) {
        sj_result *result =
            must_run(sj_join, *context, &data, (sj_options){.strategy = "remapped", .dop = dop});
        assert_int_equal(result->stats.output_rows, 1000);
        assert_int_equal(result->stats.replicated_rows, dop - 1);
        sj_result_release(result);
    }
    sides_release(&data);
}

static void a_key_heavy_on_both_sides_is_counted_without_its_pairs(void **context) {
    sides data = {0};
    model_add(L, 1000, 1, 0);
    model_add(R, 100000, 1, 0);
    sides_write(&data, PLAIN_INT64, 1);
    expect(context, &data, kind(SJ_JOIN_INNER), 100000000);
    sides_release(&data);
}

static void no_stand_in_for_null_meets_a_real_key(void **context) {
    sides data = {0};
    model_add(L, 750, MODEL_NULL, 0);
    model_add(L, 250, 1, 1);
    model_add(R, 10251, -10000, 1);
    sides_write(&data, PLAIN_INT64, 1);
    expect(context, &data, kind(SJ_JOIN_INNER), 250);
    expect(context, &data, kind(SJ_JOIN_LEFT), 1000);
    expect(context, &data, kind(SJ_JOIN_FULL), 11001);
    sides_release(&data);
}

static void every_partition_knows_the_null_of_not_in(void **context) {
    sides data = {0};
    model_add(L, 100, 1, 1);
    model_add(R, 1, 3, 0);
    model_add(R, 1, MODEL_NULL, 0);
    sides_write(&data, PLAIN_INT64, 1);
    expect(context, &data, kind(SJ_JOIN_NOT_IN), 0);
    expect(context, &data, kind(SJ_JOIN_ANTI), 99);
    sides_release(&data);
}

static void packing_keeps_a_null(void **context) {
    sides data = {0};
    for (size_t side = 0; side < 2; side++) {
        model_add(&data.tables[side], 2, 1, 0);
        data.tables[side].rows[0].keys[1] = MODEL_NULL;
    }
    sides_write(&data, PLAIN_INT64, 2);
    expect(context, &data, kind(SJ_JOIN_INNER), 1);
    expect(context, &data, kind(SJ_JOIN_FULL), 3);
    expect(context, &data, (sj_options){.nulls_equal = true}, 2);
    sides_release(&data);
}

/* Small values pack into one word; large ones are hashed. */
static void equal_columns_do_not_cancel(void **context) {
    for (sj_int128 step = 1; step <= (sj_int128)1 << 40; step <<= 40) {
        sides data = {0};
        for (size_t side = 0; side < 2; side++) {
            model_add(&data.tables[side], 200000, step, step);
            for (size_t row = 0; row < 200000; row++)
                data.tables[side].rows[row].keys[1] = data.tables[side].rows[row].keys[0];
        }
        sides_write(&data, PLAIN_INT64, 2);
        expect(context, &data, kind(SJ_JOIN_INNER), 200000);
        sides_release(&data);
    }
}

static void a_few_repeats_among_unique_keys(void **context) {
    sides data = {0};
    model_add(L, 2500, 0, 1000);
    model_add(R, 3000, 0, 1000);
    model_add(R, 30, 0, 100000);
    sides_write(&data, PLAIN_INT64, 1);
    expect(context, &data, kind(SJ_JOIN_INNER), 2525);
    expect(context, &data, kind(SJ_JOIN_FULL), 3030);
    sides_release(&data);
}

/* A record's hash multiplies its words in pairs, each xored with a mask. These keys make one factor
 * 0 or all ones, which must not erase the other. */
static void no_value_hides_the_column_beside_it(void **context) {
    enum { ROWS = 300 };
    for (size_t fixed = 0; fixed < 2; fixed++) {
        const int64_t mask = (int64_t)sj_mix64(SJ_GOLDEN + fixed);
        sides data = {0};
        for (size_t side = 0; side < 2; side++) {
            model_add(&data.tables[side], ROWS, 0, 0);
            for (int64_t row = 0; row < ROWS; row++) {
                data.tables[side].rows[row].keys[fixed] = row % 2 ? mask : ~mask;
                data.tables[side].rows[row].keys[1 - fixed] = row << 50;
            }
        }
        sides_write(&data, PLAIN_INT64, 2);
        expect(context, &data, kind(SJ_JOIN_INNER), ROWS);
        sides_release(&data);
    }
}

static void partitions_and_buckets_use_different_bits(void **context) {
    enum { ROWS = 1 << 20 };
    sides data = {0};
    model_add(L, ROWS, 0, INT64_C(1) << 32);
    model_add(R, ROWS, 0, INT64_C(1) << 32);
    sides_write(&data, PLAIN_INT64, 1);
    expect(context, &data, kind(SJ_JOIN_INNER), ROWS);

    sj_context *tuned = new_context((sj_context_options){0});
    unsigned fewest = UINT32_MAX, most = 0;
    for (tuned->caches.l2 = 256 << 20; tuned->caches.l2 >= 64 << 10;
         tuned->caches.l2 /= SLOW_BUILD ? 64 : 2)
        for (unsigned dop = 1; dop <= 16; dop *= 16) {
            sj_result *result =
                must_run(sj_count, tuned, &data, (sj_options){.strategy = "naive", .dop = dop});
            assert_in_range(result->stats.comparisons, ROWS, ROWS + ROWS / 8);
            fewest = (unsigned)sj_min(fewest, (size_t)result->stats.partitions * dop);
            most = (unsigned)sj_max(most, (size_t)result->stats.partitions * dop);
            sj_result_release(result);
        }
    sj_result *result =
        must_run(sj_count, *context, &data, (sj_options){.strategy = "naive", .dop = 1024});
    assert_in_range(result->stats.comparisons, ROWS, ROWS + ROWS / 8);
    assert_int_equal(fewest, 1);
    assert_true(most >= 64);
    sj_result_release(result);
    sj_context_destroy(tuned);
    sides_release(&data);
}

static void duplicates_keep_the_build_linear(void **context) {
    sides data = {0};
    model_add(L, 2, 4, 1);
    model_add(R, 1000000, 4, 0);
    sides_write(&data, PLAIN_INT64, 1);
    expect(context, &data, kind(SJ_JOIN_INNER), 1000000);
    expect(context, &data, kind(SJ_JOIN_LEFT), 1000001);
    expect(context, &data, kind(SJ_JOIN_SEMI), 1);
    sides_release(&data);
}

static void counts_pass_32_bits(void **context) {
    sides data = {0};
    model_add(L, 70000, 1, 0);
    model_add(R, 70000, 1, 0);
    sides_write(&data, PLAIN_INT64, 1);
    expect(context, &data, kind(SJ_JOIN_INNER), UINT64_C(4900000000));
    sj_options options = {.memory_limit = 256 << 20};
    for (size_t index = 0; variant(index, &options); index += LARGE_STRIDE) {
        sj_result *result = NULL;
        sj_error error;
        assert_int_equal(sj_join(*context, data.left, data.right, &options, &result, &error),
                         SJ_NO_MEMORY);
        assert_null(result);
        assert_contains(error.message, "memory limit");
        if (options.dop == 1)
            assert_contains(error.message, "4900000000 rows");
    }
    sides_release(&data);
}

static void nothing_is_read_past_a_buffer(void **context) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(
        mprotect(pages + page, page, PROT_NONE) | mprotect(pages + 3 * page, page, PROT_NONE), 0);
    memset(pages + 2 * page, 0xFF, page);
    for (size_t width = 4; width <= 8; width += 4)
        for (size_t n = 0; n <= 67; n++) {
            char *values = pages + page - n * width;
            for (size_t i = 0; i < n; i++)
                sj_set_code(values, i, width, i * (n % 2 ? 1 : UINT64_C(0x0101010101010101)));
            const sj_column column = {width == 8 ? SJ_INT64 : SJ_INT32, n, values,
                                      .validity = (uint8_t *)pages + 3 * page - (n + 7) / 8};
            const sj_input input = {&column, 1, 1};
            sides data = {.left = &input, .right = &input};
            model_add(L, n, 0, 1);
            model_add(R, n, 0, 1);
            expect(context, &data, kind(SJ_JOIN_INNER), n);
            sides_release(&data);
        }
    munmap(pages, 4 * page);
}

static void long_common_prefixes_keep_the_work_linear(void **context) {
    static const column_style URL = {"u", false,
                                     "https://example.org/a/long/path/that/all/keys/share/", 36};
    sides data = {0};
    model_add(L, 50000, 1, INT64_C(1) << 40);
    model_add(R, 50000, 1, INT64_C(1) << 40);
    sides_write(&data, &URL, 1);
    expect(context, &data, kind(SJ_JOIN_INNER), 50000);
    sides_release(&data);
}

static void colliding_hashes_are_told_apart(void **context) {
    static const column_style WORDS = {"u", false, "", 36};
    sides data = {0};
    model_add(L, 300, 1, (sj_int128)1 << 70);
    model_add(R, 100, 1, (sj_int128)1 << 71);
    model_add(R, 100, 1, (sj_int128)1 << 71);
    sides_write(&data, &WORDS, 1);
    (void)context;
    sj_context *colliding = new_context((sj_context_options){0});
    colliding->hash_mask = 0;
    sj_options options = kind(SJ_JOIN_FULL);
    pair_list expected = model_join(L, R, options.kind, false);
    for (size_t index = 0; variant(index, &options); index++) {
        sj_result *result = must_run(sj_join, colliding, &data, options);
        assert_pairs(result, &expected);
        assert_true(result->stats.comparisons > 5000); /* so they did collide */
        sj_result_release(result);
    }
    sj_context_destroy(colliding);
    free(expected.pairs);
    sides_release(&data);
}

static int create_context(void **context) {
    *context = new_context((sj_context_options){0});
    return 0;
}

static int destroy_context(void **context) {
    sj_context_destroy(*context);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copied_row_is_preserved_once),
        cmocka_unit_test(both_sides_agree_on_salts),
        cmocka_unit_test(a_key_heavy_on_both_sides_is_counted_without_its_pairs),
        cmocka_unit_test(no_stand_in_for_null_meets_a_real_key),
        cmocka_unit_test(every_partition_knows_the_null_of_not_in),
        cmocka_unit_test(packing_keeps_a_null),
        cmocka_unit_test(nothing_is_read_past_a_buffer),
        cmocka_unit_test(colliding_hashes_are_told_apart),
        cmocka_unit_test(a_few_repeats_among_unique_keys),
        cmocka_unit_test(no_value_hides_the_column_beside_it),
        cmocka_unit_test(long_common_prefixes_keep_the_work_linear),
        cmocka_unit_test(equal_columns_do_not_cancel),
        cmocka_unit_test(partitions_and_buckets_use_different_bits),
        cmocka_unit_test(duplicates_keep_the_build_linear),
        cmocka_unit_test(counts_pass_32_bits),
    };
    return cmocka_run_group_tests(tests, create_context, destroy_context);
}
