/* Tests of threads and cancellation, and that a context stays usable after each kind of failure. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/meter.h"
#include "tests/testing.h"

/* The linker's --wrap sends the library's calls to start and bind threads to the functions below.
 * Each fails once, when its counter reaches 0. */
static atomic_int threads_until_failure = -1, bindings_until_failure = -1;
// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument);
int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
    return threads_until_failure-- == 0 ? EAGAIN
                                        : __real_pthread_create(id, attributes, run, argument);
}
int __wrap_hwloc_set_thread_cpubind(void *topology, pthread_t id, const void *cpus, int flags) {
    (void)topology, (void)id, (void)cpus, (void)flags;
    errno = EINVAL;
    return bindings_until_failure-- == 0 ? -1 : 0;
}
// NOLINTEND(bugprone-reserved-identifier)

enum { MIXED_PAIRS = 1000 + 3000 + 1000 };

/* Popular keys on both sides, NULLs, repeats and unmatched rows. */
static void mixed_rows(sides *data, const column_style *style) {
    const sj_int128 step = INT64_C(0x0123456789ABC);
    model_table *left = &data->tables[SJ_LEFT], *right = &data->tables[SJ_RIGHT];
    model_add(left, 6000, 0, 3 * step);
    model_add(left, 3000, 9 * step, 0);
    model_add(left, 500, MODEL_NULL, 0);
    model_add(right, 3000, 0, step);
    model_add(right, 1000, 3 * step, 0);
    model_add(right, 10, MODEL_NULL, 0);
    sides_write(data, style, 1);
}

/* Returns whether the allocation that was set to fail was reached. */
static bool join_with_failure(long allocation, const sides *data, sj_options options,
                              pair_list *expected) {
    meter memory = {allocation, 0};
    sj_context_options settings = metered(&memory);
    settings.l2_bytes = 16 << 10;
    settings.l3_bytes = 128 << 10;
    sj_context *context = NULL;
    sj_result *result = NULL;
    sj_error error;
    sj_status status = sj_context_create(&settings, &context, &error);
    if (status == SJ_OK)
        status = sj_join(context, data->left, data->right, &options, &result, &error);
    const bool reached = memory.until_failure < 0;
    memory.until_failure = -1;
    assert_int_equal(status, reached ? SJ_NO_MEMORY : SJ_OK);
    if (reached) {
        assert_null(result);
        assert_contains(error.message, "out of memory");
    }
    if (context) {
        result = result ? result : must_run(sj_join, context, data, options);
        sj_context_destroy(context);
        assert_pairs(result, expected);
        sj_result_release(result);
    }
    assert_int_equal(memory.live_bytes, 0);
    return reached;
}

static void each_allocation_can_fail(void **state) {
    (void)state;
    static const column_style STYLES[] = {{.format = SJ_INT64}, {"u", false, "", 36}};
    for (size_t style = 0; style < SJ_COUNT(STYLES); style++) {
        sides data = {0};
        mixed_rows(&data, &STYLES[style]);
        pair_list expected = model_join(&data.tables[0], &data.tables[1], SJ_JOIN_FULL, false);
        sj_options options = {.kind = SJ_JOIN_FULL, .dop = 3, .threads = 2};
        for (size_t s = 0; (options.strategy = sj_name(SJ_NAMES_STRATEGY, s)); s++) {
            options.algorithm = style ? SJ_ALGORITHM_HASH : SJ_ALGORITHM_RADIX;
            long allocation = 0;
            while (join_with_failure(allocation, &data, options, &expected))
                allocation++;
            assert_true(allocation > 10);
        }
        free(expected.pairs);
        sides_release(&data);
    }
}

static void each_allocation_of_a_chain_can_fail(void **state) {
    (void)state;
    sides data = {0};
    mixed_rows(&data, &(column_style){"u", 1, "", 36});
    const sj_input tables[] = {*data.left, *data.right, *data.right};
    const sj_key_source first = {0, 0};
    const sj_step steps[] = {{SJ_JOIN_LEFT, false, 1, &first, &first.column},
                             {SJ_JOIN_SEMI, false, 1, &first, &first.column}};
    long allocation = 0;
    for (bool reached = true; reached; allocation++) {
        meter memory = {-1};
        sj_context *context = new_context(metered(&memory));
        sj_result *result = NULL;
        memory.until_failure = allocation;
        const sj_status status =
            sj_chain(context, tables, steps, 2, &(sj_options){.strategy = "adaptive", .dop = 3},
                     &result, NULL);
        reached = memory.until_failure < 0;
        assert_int_equal(status, reached ? SJ_NO_MEMORY : SJ_OK);
        assert_int_equal(result ? result->stats.output_rows : 0, reached ? 0 : MIXED_PAIRS);
        sj_result_release(result);
        sj_context_destroy(context);
        assert_int_equal(memory.live_bytes, 0);
    }
    assert_true(allocation > 10);
    sides_release(&data);
}

static void expect_failure(sj_context *context, const sides *data, sj_options options,
                           sj_status status, const char *message) {
    sj_result *result = NULL;
    sj_error error;
    assert_int_equal(sj_join(context, data->left, data->right, &options, &result, &error), status);
    assert_null(result);
    assert_contains(error.message, message);

    pair_list expected = model_join(&data->tables[0], &data->tables[1], options.kind, false);
    result = must_run(
        sj_join, context, data,
        (sj_options){.kind = options.kind, .dop = options.dop, .threads = options.threads});
    assert_pairs(result, &expected);
    sj_result_release(result);
    free(expected.pairs);
}

typedef struct {
    sj_context *context;
    sides data;
} scene;

static void a_thread_can_fail_to_start_or_pin(void **state) {
    scene *self = *state;
    threads_until_failure = 1;
    expect_failure(self->context, &self->data, (sj_options){.dop = 3, .threads = 3}, SJ_SYSTEM,
                   "cannot start thread 1");
    sj_context *pinned = new_context((sj_context_options){.pinned = true});
    bindings_until_failure = 4;
    expect_failure(pinned, &self->data, (sj_options){.dop = 5, .threads = 5}, SJ_SYSTEM,
                   "cannot pin thread 4");
    sj_context_destroy(pinned);
}

static void by_default_a_refusal_to_pin_is_no_failure(void **state) {
    scene *self = *state;
    sj_context *context = new_context((sj_context_options){0});
    const unsigned cores = sj_context_machine(context)->cores;
    bindings_until_failure = 0;
    sj_result *result =
        must_run(sj_count, context, &self->data, (sj_options){.dop = cores, .threads = cores});
    assert_int_equal(result->stats.workers[0].cpu, -1);
    sj_result_release(result);
    sj_context_destroy(context);
}

static void the_memory_limit_holds(void **state) {
    scene *self = *state;
    expect_failure(self->context, &self->data, (sj_options){.memory_limit = 100000}, SJ_NO_MEMORY,
                   "memory limit of 100000 bytes");
}

static bool refuse_pairs(void *state, const sj_pairs *pairs, unsigned thread) {
    (void)state, (void)pairs, (void)thread;
    return false;
}

static bool note_tick(void *state) {
    *(atomic_bool *)state = true;
    return false;
}

/* Stalls the join until on_tick has run, or for one tick's time: a join on the caller's own thread
 * cannot tick until this returns. */
static bool await_tick(void *state, const sj_pairs *pairs, unsigned thread) {
    (void)pairs, (void)thread;
    for (const double due = sj_now() + SJ_TICK_SECONDS; !*(atomic_bool *)state && sj_now() < due;)
        usleep(1000);
    return true;
}

static void callbacks_cancel(void **state) {
    scene *self = *state;
    sides data = {0};
    model_add(&data.tables[SJ_LEFT], 600, 1, 0);
    model_add(&data.tables[SJ_RIGHT], 600, 1, 0);
    sides_write(&data, PLAIN_INT64, 1);
    for (unsigned dop = 0; dop <= 2; dop += 2) {
        expect_failure(self->context, &self->data,
                       (sj_options){.dop = dop, .on_pairs = refuse_pairs}, SJ_CANCELLED,
                       "on_pairs");
        atomic_bool ticked = false;
        expect_failure(
            self->context, &data,
            (sj_options){
                .dop = dop, .on_pairs = await_tick, .on_tick = note_tick, .state = &ticked},
            SJ_CANCELLED, "on_tick");
    }
    sides_release(&data);
}

static uint64_t count_rows(const scene *self, unsigned dop) {
    sj_result *result = NULL;
    sj_count(self->context, self->data.left, self->data.right, &(sj_options){.dop = dop}, &result,
             NULL);
    const uint64_t rows = result ? result->stats.output_rows : 0;
    sj_result_release(result);
    return rows;
}

static bool join_again(void *state, const sj_pairs *pairs, unsigned thread) {
    (void)pairs, (void)thread;
    return count_rows(state, 0) == 0;
}

static void a_join_from_a_callback_is_refused(void **state) {
    scene *self = *state;
    for (unsigned dop = 0; dop <= 2; dop += 2)
        sj_result_release(
            must_run(sj_stream, self->context, &self->data,
                     (sj_options){.dop = dop, .on_pairs = join_again, .state = self}));
}

static void *join_often(void *state) {
    bool right = true;
    for (unsigned round = 0; round < 30; round++)
        right &= count_rows(state, round % 3) == MIXED_PAIRS;
    return right ? state : NULL;
}

static void threads_share_a_context(void **state) {
    pthread_t callers[3];
    for (size_t i = 0; i < SJ_COUNT(callers); i++)
        assert_int_equal(pthread_create(&callers[i], NULL, join_often, *state), 0);
    for (size_t i = 0; i < SJ_COUNT(callers); i++) {
        void *outcome = NULL;
        pthread_join(callers[i], &outcome);
        assert_non_null(outcome);
    }
}

static void a_child_forked_in_mid_join_can_join(void **state) {
    if (INSTRUMENTED)
        skip(); /* Neither the sanitizers nor qemu can start threads after such a fork. */
    pthread_t busy;
    assert_int_equal(pthread_create(&busy, NULL, join_often, *state), 0);
    for (size_t round = 0; round < 10; round++) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(count_rows(*state, 2) != MIXED_PAIRS);
        }
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
    pthread_join(busy, NULL);
}

typedef struct {
    const scene *scene;
    atomic_bool running, may_end;
} slow_join;

static bool hold_on(void *state, const sj_pairs *pairs, unsigned thread) {
    (void)pairs, (void)thread;
    slow_join *self = state;
    for (self->running = true; !self->may_end;)
        usleep(1000);
    return true;
}

static void *join_slowly(void *state) {
    const scene *in = ((slow_join *)state)->scene;
    sj_result *result = NULL;
    sj_stream(in->context, in->data.left, in->data.right,
              &(sj_options){.dop = 2, .on_pairs = hold_on, .state = state}, &result, NULL);
    sj_result_release(result);
    return NULL;
}

/* A call that waits for a busy context is cancelled by its on_tick. The thread that holds the
 * context also gets pthread_cancel, which must not take effect until its join ends. */
static void a_call_that_waits_for_its_turn_can_be_cancelled(void **state) {
    scene *self = *state;
    slow_join slow = {self};
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, join_slowly, &slow), 0);
    while (!slow.running)
        usleep(1000);
    if (!INSTRUMENTED)
        pthread_cancel(other);
    atomic_bool ticked = false;
    sj_result *result = NULL;
    alarm(60);
    assert_int_equal(sj_count(self->context, self->data.left, self->data.right,
                              &(sj_options){.on_tick = note_tick, .state = &ticked}, &result, NULL),
                     SJ_CANCELLED);
    slow.may_end = true;
    pthread_join(other, NULL);
    assert_int_equal(count_rows(self, 2), MIXED_PAIRS);
    alarm(0);
}

/* A change of the allowed CPUs ends the pool's threads, while other callers are in
 * sj_pool_has_calling_thread. */
static void callers_come_and_go_while_the_pool_is_renewed(void **state) {
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    pthread_t callers[2];
    for (size_t i = 0; i < SJ_COUNT(callers); i++)
        assert_int_equal(pthread_create(&callers[i], NULL, join_often, *state), 0);
    for (size_t round = 0; round < 20; round++) {
        sched_setaffinity(0, sizeof one, round % 2 ? &allowed : &one);
        assert_int_equal(count_rows(*state, 2), MIXED_PAIRS);
    }
    for (size_t i = 0; i < SJ_COUNT(callers); i++) {
        void *outcome = NULL;
        pthread_join(callers[i], &outcome);
        assert_non_null(outcome);
    }
}

static int set_scene(void **state) {
    scene *self = *state = test_allocate(sizeof *self);
    self->context = new_context((sj_context_options){0});
    mixed_rows(&self->data, PLAIN_INT64);
    return 0;
}

static int clear_scene(void **state) {
    scene *self = *state;
    sj_context_destroy(self->context);
    sides_release(&self->data);
    free(self);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_can_fail_to_start_or_pin),
        cmocka_unit_test(by_default_a_refusal_to_pin_is_no_failure),
        cmocka_unit_test(each_allocation_can_fail),
        cmocka_unit_test(each_allocation_of_a_chain_can_fail),
        cmocka_unit_test(the_memory_limit_holds),
        cmocka_unit_test(callbacks_cancel),
        cmocka_unit_test(a_join_from_a_callback_is_refused),
        cmocka_unit_test(threads_share_a_context),
        cmocka_unit_test(a_child_forked_in_mid_join_can_join),
        cmocka_unit_test(a_call_that_waits_for_its_turn_can_be_cancelled),
        cmocka_unit_test(callers_come_and_go_while_the_pool_is_renewed),
    };
    return cmocka_run_group_tests(tests, set_scene, clear_scene);
}
