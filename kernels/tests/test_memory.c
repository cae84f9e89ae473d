/* Tests of how much memory a join may take and retain, and how soon it finds that it has too
 * little. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/quota.h"
#include "tests/meter.h"
#include "tests/testing.h"

#define MIB ((size_t)1 << 20)

typedef struct {
    const char *path, *text;
} system_file;

/* While this is set, the library finds these files and no others. */
static const system_file *pretended;
static atomic_size_t lent_bytes;

/* The linker's --wrap sends the library's calls of fopen and madvise here. */
// NOLINTBEGIN(bugprone-reserved-identifier)
FILE *__real_fopen64(const char *path, const char *mode);
FILE *__wrap_fopen64(const char *path, const char *mode) {
    for (const system_file *file = pretended; file && file->path; file++)
        if (strcmp(file->path, path) == 0)
            return fmemopen((void *)file->text, strlen(file->text), "r");
    return pretended ? NULL : __real_fopen64(path, mode);
}
int __real_madvise(void *block, size_t size, int advice);
int __wrap_madvise(void *block, size_t size, int advice) {
    if (advice != MADV_FREE)
        return __real_madvise(block, size, advice);
    lent_bytes += size;
    return __real_madvise(block, size, MADV_DONTNEED); /* as if the system took the pages at once */
}
// NOLINTEND(bugprone-reserved-identifier)

static int stop_pretending(void **state) {
    (void)state;
    pretended = NULL;
    return 0;
}

#define PRETEND(...) (pretended = (const system_file[]){__VA_ARGS__, {0}})
#define LARGE_MACHINE                                                                              \
    { "/proc/meminfo", "MemAvailable: 104857600 kB\nCommitLimit: 4096 kB\nCommitted_AS: 1024 kB\n" }

/* Every row has the same key, so a join has rows * rows pairs. */
static sides same_keys(size_t rows) {
    sides data = {0};
    model_add(&data.tables[SJ_LEFT], rows, 1, 0);
    model_add(&data.tables[SJ_RIGHT], rows, 1, 0);
    return data;
}

static void a_cgroups_page_cache_is_available(void **state) {
    (void)state;
    PRETEND(LARGE_MACHINE, {"/proc/self/cgroup", "0::/pod/box\n"},
            {"/sys/fs/cgroup//pod/box/memory.max", "max\n"},
            {"/sys/fs/cgroup//pod/memory.max", "8000\n"},
            {"/sys/fs/cgroup//pod/memory.current", "7900\n"},
            {"/sys/fs/cgroup//pod/memory.stat",
             "anon 880\ninactive_file 1000\nactive_file 6000\nslab_reclaimable 20\n"});
    assert_int_equal(sj_available_memory(), 7120);
    PRETEND(LARGE_MACHINE, {"/proc/self/cgroup", "4:memory:/box\n"},
            {"/sys/fs/cgroup/memory/box/memory.limit_in_bytes", "8000\n"},
            {"/sys/fs/cgroup/memory/box/memory.usage_in_bytes", "7900\n"},
            {"/sys/fs/cgroup/memory/box/memory.stat",
             "active_file 1\ntotal_inactive_file 1000\ntotal_active_file 6000\n"});
    assert_int_equal(sj_available_memory(), 7100);
}

static void either_version_of_a_cpu_quota_counts(void **state) {
    (void)state;
    PRETEND({"/proc/self/cgroup", "0::/\n"}, {"/sys/fs/cgroup//cpu.max", "250000 100000\n"});
    assert_int_equal(sj_cpu_quota(), 3);
    PRETEND({"/proc/self/cgroup", "3:cpu,cpuacct:/box\n"},
            {"/sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_quota_us", "-1\n"},
            {"/sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_period_us", "100000\n"},
            {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "400000\n"},
            {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"});
    assert_int_equal(sj_cpu_quota(), 4);
}

static void address_space_is_a_limit_too(void **state) {
    (void)state;
    PRETEND(LARGE_MACHINE, {"/proc/sys/vm/overcommit_memory", "2\n"});
    assert_int_equal(sj_available_memory(), 3 * MIB);

    if (INSTRUMENTED)
        return; /* qemu ignores this ulimit, and the sanitizers have exceeded any already. */
    PRETEND(LARGE_MACHINE, {"/proc/self/status", "VmSize: 1048576 kB\n"});
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){4096 * MIB, before.rlim_max}), 0);
    const size_t available = sj_available_memory();
    setrlimit(RLIMIT_AS, &before);
    assert_int_equal(available, 3072 * MIB);
}

static bool ignore_pairs(void *state, const sj_pairs *pairs, unsigned thread) {
    (void)state, (void)pairs, (void)thread;
    return true;
}

static void streaming_memory_follows_the_input(void **state) {
    (void)state;
    sj_context *context = new_context((sj_context_options){0});
    sides data = same_keys(3000);
    sides_write(&data, PLAIN_INT64, 1);
    sj_result *result = must_run(sj_stream, context, &data,
                                 (sj_options){.on_pairs = ignore_pairs, .memory_limit = 2 * MIB});
    assert_int_equal(result->stats.output_rows, 9000000);
    assert_int_equal(result->chunk_count, 0);
    sj_result_release(result);
    sides_release(&data);
    sj_context_destroy(context);
}

static void retained_memory_is_bounded_and_can_be_released(void **state) {
    (void)state;
    meter memory = {-1};
    sj_context_options settings = metered(&memory);
    settings.retain_limit = 200000;
    sj_context *context = new_context(settings);
    const long idle = memory.live_bytes;
    sides data = same_keys(500);
    sides_write(&data, PLAIN_INT64, 1);
    sj_result_release(must_run(sj_join, context, &data, (sj_options){0}));
    assert_in_range(memory.live_bytes - idle, 1, 201000);
    assert_in_range(sj_context_trim(context), 1, 200000);
    assert_int_equal(memory.live_bytes, idle);

    sj_context_set_retain_limit(context, 0);
    sj_result_release(must_run(sj_join, context, &data, (sj_options){0}));
    assert_true(memory.live_bytes - idle > 2000000);
    sj_context_set_retain_limit(context, 1);
    assert_int_equal(memory.live_bytes, idle);
    sides_release(&data);
    sj_context_destroy(context);
}

static void retained_memory_is_lent_and_still_serves(void **state) {
    (void)state;
    PRETEND({"/proc/meminfo", "MemAvailable: 262144 kB\n"});
    sj_context *context = new_context((sj_context_options){0});
    sides data = same_keys(2000);
    sides_write(&data, PLAIN_INT64, 1);
    for (size_t round = 0; round < 2; round++) {
        lent_bytes = 0;
        sj_result *result = must_run(sj_join, context, &data, (sj_options){0});
        uint64_t sum = 0;
        for (const sj_pairs *c = result->chunks; c < result->chunks + result->chunk_count; c++)
            for (size_t i = 0; i < c->count; i++)
                sum += c->left[i] + c->right[i];
        assert_int_equal(sum, UINT64_C(2000) * 2000 * 1999);
        sj_result_release(result);
        assert_true(lent_bytes >= 24 * MIB);
    }
    assert_true(sj_context_trim(context) >= 30 * MIB);
    sj_context_set_lending(context, false);
    lent_bytes = 0;
    sj_result_release(must_run(sj_join, context, &data, (sj_options){0}));
    assert_int_equal(lent_bytes, 0);
    sj_context_set_lending(context, true);
    assert_true(lent_bytes >= 24 * MIB);
    sides_release(&data);
    sj_context_destroy(context);
}

static void few_addresses_are_retained_where_they_are_short(void **state) {
    (void)state;
    sj_context *context = new_context((sj_context_options){0});
    PRETEND({"/proc/meminfo", "CommitLimit: 262144 kB\n"}, {"/proc/sys/vm/overcommit_memory", "2"});
    sides data = same_keys(2000);
    sides_write(&data, PLAIN_INT64, 1);
    sj_result_release(must_run(sj_join, context, &data, (sj_options){.memory_limit = 99 * MIB}));
    assert_in_range(sj_context_trim(context), 1, 9 * MIB);
    sides_release(&data);
    sj_context_destroy(context);
}

static void a_child_can_release_what_it_inherits(void **state) {
    (void)state;
    meter memory = {-1};
    sj_context *context = new_context(metered(&memory));
    const long idle = memory.live_bytes;
    sides data = same_keys(500);
    sides_write(&data, PLAIN_INT64, 1);
    sj_result_release(must_run(sj_join, context, &data, (sj_options){.threads = 1}));
    const pid_t child = fork();
    if (child == 0)
        _exit(sj_context_trim(context) < 2000000 || memory.live_bytes != idle);
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    sides_release(&data);
    sj_context_destroy(context);
}

/* Runs a chain of `tables` copies of the left input, or a join if `tables` is 0. Expects it to run
 * out of memory before it holds more than `most_bytes`, and to retain nothing. */
static void expect_refusal(const sides *data, size_t tables, sj_options options, size_t most_bytes,
                           const char *message) {
    meter memory = {-1};
    sj_context *context = new_context(metered(&memory));
    sj_input inputs[SJ_MAX_TABLES];
    sj_step steps[SJ_MAX_TABLES];
    const sj_key_source first = {0, 0};
    for (size_t i = 0; i < tables; i++) {
        inputs[i] = *data->left;
        steps[i] = (sj_step){.keys = 1, .left = &first, .right = &first.column};
    }
    sj_result *result = NULL;
    sj_error error;
    assert_int_equal(tables
                         ? sj_chain(context, inputs, steps, tables - 1, &options, &result, &error)
                         : sj_join(context, data->left, data->right, &options, &result, &error),
                     SJ_NO_MEMORY);
    assert_contains(error.message, message);
    assert_in_range(memory.most_bytes, 1, most_bytes);
    assert_int_equal(sj_context_trim(context), 0);
    sj_context_destroy(context);
}

static void a_long_chain_is_refused_early(void **state) {
    (void)state;
    sides data = same_keys(27);
    sides_write(&data, PLAIN_INT64, 1);
    expect_refusal(&data, 5, (sj_options){.threads = 1, .memory_limit = 200 * MIB}, 120 * MIB,
                   "join 4: the join has 14348907 rows");
    sides_release(&data);
}

static void copies_that_cannot_fit_are_not_made(void **state) {
    (void)state;
    sides data = same_keys(20000);
    sides_write(&data, PLAIN_INT64, 1);
    static const char *const COPYING[] = {"broadcast", "hybrid", "remapped", "split"};
    for (size_t i = 0; i < SJ_COUNT(COPYING); i++)
        expect_refusal(
            &data, 0,
            (sj_options){.strategy = COPYING[i], .dop = SJ_MAX_DOP, .memory_limit = 256 * MIB},
            16 * MIB, "side has 81920000 rows");
    sides_release(&data);
}

/* To refuse an oversized result early, a join counts its pairs ahead. That count builds a table of
 * its own, which must fit within the limit too. */
static void counting_ahead_stays_within_the_limit(void **state) {
    (void)state;
    sides data = same_keys(8000);
    model_add(&data.tables[SJ_LEFT], 1000000, 2, INT64_C(1) << 32);
    model_add(&data.tables[SJ_RIGHT], 1000000, 2, INT64_C(1) << 32);
    sides_write(&data, PLAIN_INT64, 1);
    for (size_t limit = 60 * MIB; limit <= 120 * MIB; limit += SLOW_BUILD ? 60 * MIB : 10 * MIB)
        expect_refusal(&data, 0, (sj_options){.threads = 2, .memory_limit = limit}, limit + MIB,
                       "memory limit");
    sides_release(&data);
}

static void a_chain_does_not_copy_a_dictionarys_strings(void **state) {
    (void)state;
    enum { ROWS = 100000, LENGTH = 1000 };
    char *text = memset(test_allocate(LENGTH), 'x', LENGTH);
    uint8_t *indices = test_allocate(ROWS);
    const sj_column words = {SJ_STRING, 1, (const int32_t[]){0, LENGTH},
                             .data = (const void *[]){text}};
    const sj_column halves[] = {{"C", ROWS / 2, indices, .dictionary = &words},
                                {"C", ROWS / 2, indices, .dictionary = &words}};
    const sj_input tables[] = {{halves, 1, 2}, {&words, 1, 1}, {&words, 1, 1}};
    const sj_key_source first = {0, 0};
    const sj_step step = {.keys = 1, .left = &first, .right = &first.column};
    sj_context *context = new_context((sj_context_options){0});
    sj_result *result = NULL;
    assert_int_equal(sj_chain(context, tables, (sj_step[]){step, step}, 2,
                              &(sj_options){.threads = 1, .memory_limit = 16 * MIB}, &result, NULL),
                     SJ_OK);
    assert_int_equal(result->stats.output_rows, ROWS);
    sj_result_release(result);
    sj_context_destroy(context);
    free(text);
    free(indices);
}

#define TEST(name) cmocka_unit_test_teardown(name, stop_pretending)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_cgroups_page_cache_is_available),
        TEST(either_version_of_a_cpu_quota_counts),
        TEST(address_space_is_a_limit_too),
        TEST(a_child_can_release_what_it_inherits),
        TEST(streaming_memory_follows_the_input),
        TEST(retained_memory_is_bounded_and_can_be_released),
        TEST(retained_memory_is_lent_and_still_serves),
        TEST(few_addresses_are_retained_where_they_are_short),
        TEST(a_long_chain_is_refused_early),
        TEST(copies_that_cannot_fit_are_not_made),
        TEST(counting_ahead_stays_within_the_limit),
        TEST(a_chain_does_not_copy_a_dictionarys_strings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
