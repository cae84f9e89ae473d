/* Tests of joins across ranks: what crosses the network, and how a failure on one rank ends them
 * all. test_random.c checks their rows. */
#include <unistd.h>

#include "api/cluster.h"
#include "tests/meter.h"
#include "tests/testing.h"
#include "tests/thread_ranks.h"

enum { RANKS = 4, ROWS = 20000, CULPRIT = 2 };

typedef struct {
    sj_input tables[2]; /* of one column, the key */
    sj_options options;
    meter memory;
    sj_status status;
    sj_error error;
    sj_rank_stats stats;
} rank_join;

static void join_on_rank(void *state, const sj_network *network) {
    static const char *const NAMES[] = {"k"};
    static const sj_output_column KEY = {{0, SJ_NO_COLUMN}, "k"};
    rank_join *self = (rank_join *)state + network->rank;
    const sj_context_options settings = metered(&self->memory);
    sj_context *context = NULL;
    sj_context_create(&settings, &context, NULL);
    const sj_cluster_call call = {
        network,
        {{&self->tables[0], &self->tables[1]}, .columns = &KEY, .count = 1},
        1,
        {NAMES, NAMES}};
    sj_owned_column *made = NULL;
    self->status = sj_cluster_join(context, &call, &self->options, &(sj_gathered){&made},
                                   &self->stats, &self->error);
    sj_owned_column_release(made);
    sj_context_destroy(context);
}

typedef struct {
    int64_t keys[RANKS][2][ROWS];
    sj_column columns[RANKS][2];
    rank_join ranks[RANKS];
} cluster;

/* The right keys are unique, and each rank has `right_rows` of them. Of the left rows, so many in
 * four have key 7, and the rest have keys that are all different. */
static cluster *new_cluster(size_t right_rows, size_t hot_in_four, sj_options options) {
    cluster *self = test_allocate(sizeof *self);
    for (size_t rank = 0; rank < RANKS; rank++) {
        self->ranks[rank].options = options;
        self->ranks[rank].memory.until_failure = -1;
        for (size_t side = 0; side < 2; side++) {
            for (size_t row = 0; row < ROWS; row++)
                self->keys[rank][side][row] =
                    !side && row % 4 < hot_in_four ? 7 : (int64_t)(rank * ROWS + row);
            self->columns[rank][side] =
                (sj_column){SJ_INT64, side ? right_rows : ROWS, self->keys[rank][side]};
            self->ranks[rank].tables[side] = (sj_input){&self->columns[rank][side], 1, 1};
        }
    }
    return self;
}

/* Runs the join, and returns the status that every rank must share. */
static sj_status run(cluster *self) {
    run_on_thread_ranks(RANKS, join_on_rank, self->ranks);
    for (const rank_join *rank = self->ranks; rank < self->ranks + RANKS; rank++) {
        assert_int_equal(rank->status, self->ranks->status);
        assert_int_equal(rank->memory.live_bytes, 0);
        if (rank->status != SJ_OK)
            assert_string_equal(rank->error.message, self->ranks->error.message);
    }
    return self->ranks->status;
}

static uint64_t most_received(size_t right_rows, size_t hot_in_four, const char *strategy,
                              sj_side side) {
    cluster *self = new_cluster(right_rows, hot_in_four, (sj_options){.strategy = strategy});
    assert_int_equal(run(self), SJ_OK);
    uint64_t most = 0;
    for (size_t rank = 0; rank < RANKS; rank++)
        most = sj_max(most, self->ranks[rank].stats.worker.rows_received[side]);
    free(self);
    return most;
}

static void adaptive_sends_only_what_it_must(void **state) {
    (void)state;
    /* Three quarters of a rank's rows that are hashed go to other ranks. */
    assert_in_range(most_received(ROWS, 3, "naive", SJ_LEFT), 3 * ROWS * 3 / 4, 3 * ROWS);
    assert_in_range(most_received(ROWS, 3, "hybrid", SJ_LEFT), ROWS * 7 / 10, ROWS * 8 / 10);
    assert_in_range(most_received(ROWS, 3, "adaptive", SJ_LEFT), ROWS * 17 / 100, ROWS / 5);
    assert_int_equal(most_received(ROWS, 0, "adaptive", SJ_RIGHT),
                     most_received(ROWS, 0, "naive", SJ_RIGHT));
    assert_int_equal(most_received(100, 0, "adaptive", SJ_LEFT), 0);
    assert_int_equal(most_received(100, 0, "adaptive", SJ_RIGHT), 100 * (RANKS - 1));
}

/* The limits fail the join at each of its steps in turn, among them the settling of replicas. */
static void a_memory_limit_on_one_rank_fails_them_all(void **state) {
    (void)state;
    static const char *const STRATEGIES[] = {"adaptive", "broadcast", "prpd"};
    for (size_t i = 0; i < SJ_COUNT(STRATEGIES); i++) {
        cluster *self = new_cluster(ROWS, 2, (sj_options){SJ_JOIN_FULL, .strategy = STRATEGIES[i]});
        size_t *limit = &self->ranks[CULPRIT].options.memory_limit, failures = 0;
        for (*limit = 1; run(self) != SJ_OK; *limit += *limit / 4 + 30000, failures++) {
            assert_int_equal(self->ranks->status, SJ_NO_MEMORY);
            assert_contains(self->ranks->error.message, "rank 2: the join needs more than");
        }
        assert_true(failures > 5);
        free(self);
    }
}

static void any_allocation_may_fail_on_one_rank(void **state) {
    (void)state;
    cluster *self = new_cluster(ROWS, 2, (sj_options){SJ_JOIN_FULL, .strategy = "broadcast"});
    meter *memory = &self->ranks[CULPRIT].memory;
    for (long fine = 0; memory->until_failure < 0; fine++) {
        memory->until_failure = fine;
        run(self);
    }
    assert_int_equal(self->ranks->status, SJ_OK);
    free(self);
}

static bool cancel(void *state) {
    (void)state;
    return false;
}

static void join_late_on_rank_0(void *state, const sj_network *network) {
    if (network->rank == 0)
        usleep(200000);
    join_on_rank(state, network);
}

static void a_rank_can_be_cancelled_while_it_waits(void **state) {
    (void)state;
    cluster *self = new_cluster(ROWS, 0, (sj_options){0});
    self->ranks[CULPRIT].options.on_tick = cancel;
    run_on_thread_ranks(RANKS, join_late_on_rank_0, self->ranks);
    for (size_t rank = 0; rank < RANKS; rank++) {
        assert_int_equal(self->ranks[rank].status, SJ_CANCELLED);
        assert_string_equal(self->ranks[rank].error.message, "rank 2: cancelled by on_tick");
    }
    free(self);
}

static void bad_arguments_on_one_rank_are_named_on_all(void **state) {
    (void)state;
    static const struct {
        sj_options options;
        const char *format, *message;
    } CASES[] = {
        {{SJ_JOIN_LEFT}, SJ_INT64, "kind inner where rank 2 has a join of kind left"},
        {{0}, SJ_INT32, "where rank 2 has left column \"k\" of Arrow format \"i\""},
        {{0}, "+l", "rank 2: left key 1 has a type that cannot be joined"},
        {{.strategy = "shared"}, SJ_INT64, "rank 2: ranks share no memory"},
        {{.strategy = "nonesuch"}, SJ_INT64, "rank 2: unknown"},
        {{.dop = 3}, SJ_INT64, "rank 2: dop is 3, but must be the number of ranks, 4"},
        {{.link_rate = -1}, SJ_INT64, "rank 2: link_rate must be"},
    };
    for (size_t i = 0; i < SJ_COUNT(CASES); i++) {
        cluster *self = new_cluster(ROWS, 0, (sj_options){0});
        self->ranks[CULPRIT].options = CASES[i].options;
        self->columns[CULPRIT][SJ_LEFT].format = CASES[i].format;
        assert_int_not_equal(run(self), SJ_OK);
        assert_contains(self->ranks->error.message, CASES[i].message);
        free(self);
    }
}

/* Each rank's left table is its keys, and then chunk after chunk of the same NULLs. */
static void the_tables_together_may_pass_32_bits_of_rows(void **state) {
    (void)state;
    enum { NULLS = 1 << 20, CHUNKS = 1 + (1 << 10) };
    if (SLOW_BUILD)
        skip();
    cluster *self = new_cluster(ROWS, 0, (sj_options){.strategy = "remapped"});
    void *zeros = test_allocate(NULLS * sizeof(int64_t));
    sj_column *chunks = test_allocate((size_t)RANKS * CHUNKS * sizeof *chunks);
    for (size_t i = 0; i < (size_t)RANKS * CHUNKS; i++)
        chunks[i] = i % CHUNKS ? (sj_column){SJ_INT64, NULLS, zeros, zeros}
                               : self->columns[i / CHUNKS][SJ_LEFT];
    for (size_t rank = 0; rank < RANKS; rank++)
        self->ranks[rank].tables[SJ_LEFT] = (sj_input){chunks + rank * CHUNKS, 1, CHUNKS};
    assert_int_equal(run(self), SJ_OK);
    uint64_t rows = 0;
    for (size_t rank = 0; rank < RANKS; rank++)
        rows += self->ranks[rank].stats.join.output_rows;
    assert_int_equal(rows, RANKS * ROWS);
    assert_int_equal(self->ranks->stats.join.input_rows[SJ_LEFT], (UINT64_C(1) << 32) + rows);
    free(chunks);
    free(zeros);
    free(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adaptive_sends_only_what_it_must),
        cmocka_unit_test(a_memory_limit_on_one_rank_fails_them_all),
        cmocka_unit_test(any_allocation_may_fail_on_one_rank),
        cmocka_unit_test(a_rank_can_be_cancelled_while_it_waits),
        cmocka_unit_test(bad_arguments_on_one_rank_are_named_on_all),
        cmocka_unit_test(the_tables_together_may_pass_32_bits_of_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
