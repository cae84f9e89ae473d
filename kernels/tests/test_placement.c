/* Tests of where threads and their memory are placed: as planned for synthetic machines, and as
 * bound on the real one. */
#include <sched.h>
#include <stdatomic.h>

#include "base/pages.h"
#include "tests/testing.h"

#define TWO_SOCKETS "pack:2 [numa] l3:1(size=33554432) l2:4(size=1048576) core:1 pu:2"

static sj_context *synthetic(const char *description, sj_context_options options) {
    setenv("HWLOC_SYNTHETIC", description, 1);
    setenv("HWLOC_THISSYSTEM", "0", 1);
    sj_context *context = new_context(options);
    unsetenv("HWLOC_SYNTHETIC");
    unsetenv("HWLOC_THISSYSTEM");
    return context;
}

static sides some_rows(void) {
    sides data = {0};
    model_add(&data.tables[SJ_LEFT], 100000, 0, 1);
    model_add(&data.tables[SJ_RIGHT], 100000, 0, 1);
    return data;
}

static void cores_come_before_siblings_and_nodes_alternate(void **state) {
    (void)state;
    static const int CPUS[] = {0, 8, 2, 10, 4, 12, 6, 14, 1, 9, 3, 11, 5, 13, 7, 15};
    sj_context *context = synthetic(TWO_SOCKETS, (sj_context_options){0});
    const sj_machine *machine = sj_context_machine(context);
    assert_int_equal(machine->cpus, 16);
    assert_int_equal(machine->cores, 8);
    assert_int_equal(machine->nodes, 2);
    assert_in_range(machine->default_threads, 1, 8);
    assert_int_equal(machine->l2_bytes, 1 << 20);
    assert_int_equal(machine->l3_bytes, 32 << 20);
    for (size_t thread = 0; thread < SJ_COUNT(CPUS); thread++) {
        assert_int_equal(machine->places[thread].cpu, CPUS[thread]);
        assert_int_equal(machine->places[thread].node, thread % 2);
    }
    sj_context_destroy(context);
}

static void missing_levels_are_assumed(void **state) {
    (void)state;
    sj_context *context = synthetic("pack:2 group:2 [numa] pu:3", (sj_context_options){0});
    const sj_machine *machine = sj_context_machine(context);
    assert_int_equal(machine->cores, 12);
    assert_int_equal(machine->nodes, 4);
    assert_true(machine->l2_bytes > 0 && machine->l3_bytes > machine->l2_bytes);
    for (size_t thread = 0; thread < 12; thread++)
        assert_int_equal(machine->places[thread].node, thread % 4);
    sj_context_destroy(context);
}

static _Thread_local int last_node = -2;

static void *note_node(void *state, size_t size, size_t alignment, int node) {
    last_node = node >= 0 ? node : last_node;
    return sj_page_allocator.allocate(state, size, alignment, node);
}

static bool check_node(void *state, const sj_pairs *pairs, unsigned thread) {
    (void)pairs;
    atomic_fetch_add((atomic_int *)state, last_node != (int)thread % 2);
    return true;
}

static void each_thread_allocates_on_its_own_node(void **state) {
    (void)state;
    sj_context *context = synthetic(
        TWO_SOCKETS, (sj_context_options){.allocator = {note_node, sj_page_allocator.release, NULL},
                                          .pinned = true});
    sides data = some_rows();
    sides_write(&data, PLAIN_INT64, 1);
    atomic_int misplaced = 0;
    const sj_options options = {
        .strategy = "naive", .dop = 16, .threads = 2, .on_pairs = check_node, .state = &misplaced};
    sj_result *result = must_run(sj_join, context, &data, options);
    assert_int_equal(misplaced, 0);
    for (size_t w = 0; w < 16; w++)
        assert_int_equal(result->stats.workers[w].cpu, 8 * result->stats.workers[w].thread);
    sj_result_release(result);
    sides_release(&data);
    sj_context_destroy(context);
}

static void by_default_only_a_join_on_every_core_is_pinned(void **state) {
    (void)state;
    sides data = some_rows();
    sides_write(&data, PLAIN_INT64, 1);
    for (int unpinned = 0; unpinned <= 1; unpinned++) {
        sj_context *context = synthetic(TWO_SOCKETS, (sj_context_options){.unpinned = unpinned});
        static const unsigned THREADS[] = {4, 8, 1, 12, 16};
        for (size_t i = 0; i < SJ_COUNT(THREADS); i++) {
            const unsigned threads = THREADS[i];
            sj_result *result = must_run(sj_count, context, &data,
                                         (sj_options){.dop = threads, .threads = threads});
            assert_int_equal(result->stats.workers[0].cpu, unpinned || threads % 8 ? -1 : 0);
            sj_result_release(result);
        }
        sj_context_destroy(context);
    }
    sides_release(&data);
}

static bool count_cpus(void *count, const sj_pairs *pairs, unsigned thread) {
    (void)pairs, (void)thread;
    cpu_set_t mine;
    sched_getaffinity(0, sizeof mine, &mine);
    *(atomic_int *)count = CPU_COUNT(&mine);
    return true;
}

static void a_thread_is_set_free_after_a_join_on_every_core(void **state) {
    (void)state;
    sj_context *context = new_context((sj_context_options){0});
    const sj_machine *machine = sj_context_machine(context);
    sides data = some_rows();
    sides_write(&data, PLAIN_INT64, 1);
    atomic_int cpus = 0;
    sj_options options = {.dop = machine->cores, .threads = machine->cores};
    sj_result_release(must_run(sj_count, context, &data, options));
    options = (sj_options){.dop = 1, .on_pairs = count_cpus, .state = &cpus};
    sj_result_release(must_run(sj_stream, context, &data, options));
    assert_int_equal(cpus, machine->cpus);
    sides_release(&data);
    sj_context_destroy(context);
}

static bool note_cpu(void *state, const sj_pairs *pairs, unsigned thread) {
    (void)pairs, (void)thread;
    cpu_set_t mine;
    sched_getaffinity(0, sizeof mine, &mine);
    return CPU_COUNT(&mine) == 1 && CPU_ISSET(*(int *)state, &mine);
}

static void pinning_stays_within_the_allowed_cpus(void **state) {
    (void)state;
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    int cpu = CPU_SETSIZE - 1;
    while (!CPU_ISSET(cpu, &allowed))
        cpu--;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sj_context *context = new_context((sj_context_options){0});
    sched_setaffinity(0, sizeof one, &one); /* after the context was made */

    sides data = some_rows();
    sides_write(&data, PLAIN_INT64, 1);
    for (unsigned threads = 0; threads <= 2; threads += 2) {
        const sj_options options = {
            .strategy = "naive", .dop = 2, .threads = threads, .on_pairs = note_cpu, .state = &cpu};
        sj_result *result = must_run(sj_stream, context, &data, options);
        assert_int_equal(result->stats.threads, threads ? threads : 1);
        assert_int_equal(result->stats.workers[0].cpu, cpu);
        assert_int_equal(result->stats.workers[1].cpu, cpu);
        sj_result_release(result);
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
    sj_result_release(must_run(sj_count, context, &data, (sj_options){.dop = 1}));
    assert_int_equal(sj_context_machine(context)->cpus, CPU_COUNT(&allowed));
    sched_getaffinity(0, sizeof one, &one);
    assert_true(CPU_EQUAL(&one, &allowed));
    sides_release(&data);
    sj_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pinning_stays_within_the_allowed_cpus),
        cmocka_unit_test(cores_come_before_siblings_and_nodes_alternate),
        cmocka_unit_test(by_default_only_a_join_on_every_core_is_pinned),
        cmocka_unit_test(a_thread_is_set_free_after_a_join_on_every_core),
        cmocka_unit_test(missing_levels_are_assumed),
        cmocka_unit_test(each_thread_allocates_on_its_own_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
