/* Turns a cell's axes into a call of sj_join or sj_chain, and verifies the result. */
#include "measure/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "measure/across_ranks.h"
#include "support/fatal.h"
#include "support/interruption.h"
#include "support/ranks.h"
#include "workloads/payloads.h"

/* --row-cost stands for a query's work on each output row. Each round of arithmetic depends on the
 * one before, so neither the compiler nor the CPU can shorten it. */
static bool spend_row_cost(void *state, const sj_pairs *pairs, unsigned thread) {
    const size_t rounds = (size_t)((const trial *)state)->shape->at[AXIS_ROW_COST];
    const uint32_t *rows = pairs->left ? pairs->left : pairs->right;
    uint64_t x = thread;
    for (size_t i = 0; i < pairs->count; i++) {
        x += rows[i];
        for (size_t round = 0; round < rounds; round++)
            x = (x ^ (x >> 29)) * UINT64_C(0x9E3779B97F4A7C15);
    }
    __asm__ volatile("" : : "r"(x));
    return true;
}

static bool not_interrupted(void *state) {
    (void)state;
    return !interruption_signal();
}

static void run_chain(trial *self, sj_options options) {
    static const size_t COLUMNS[MOST_KEY_COLUMNS] = {0, 1};
    static const sj_key_source OF_LEFT[] = {{0, 0}, {0, 1}}, OF_RIGHT[] = {{1, 0}, {1, 1}};
    const workload_side *sides = self->data->sides;
    const size_t keys = sides[SJ_LEFT].input.keys;
    const sj_input *popular = workload_popular_in_output(self->shape, options.popular[SJ_LEFT]);
    sj_input tables[] = {sides[0].input, sides[1].input, sides[2].input};
    sj_step steps[] = {{options.kind,
                        false,
                        keys,
                        OF_LEFT,
                        COLUMNS,
                        {options.popular[SJ_LEFT], options.popular[SJ_RIGHT]}},
                       {options.kind, false, keys, OF_RIGHT, COLUMNS, {popular, NULL}}};
    const sj_key_source reference = {1, keys};
    if (self->shape->at[AXIS_CHAIN] == CHAIN_PADDED) {
        tables[1].keys++;
        steps[1] = (sj_step){options.kind, false, 1, &reference, COLUMNS, {popular, NULL}};
    }
    options.kind = SJ_JOIN_INNER;
    options.popular[SJ_LEFT] = options.popular[SJ_RIGHT] = NULL;
    sj_chain(self->context, tables, steps, MOST_JOINS, &options, &self->pending, &self->error);
}

static double run_once(trial *self, bool profile) {
    const double *at = self->shape->at;
    const workload_side *sides = self->data->sides;
    const bool informed = at[AXIS_STATISTICS] == STATISTICS_EXACT;
    const sj_options options = {
        .kind = (sj_kind)at[AXIS_JOIN],
        .strategy = sj_name(SJ_NAMES_STRATEGY, (size_t)at[AXIS_STRATEGY]),
        .dop = (unsigned)at[AXIS_DOP],
        .threads = (unsigned)at[AXIS_THREADS],
        .algorithm = (sj_algorithm)at[AXIS_ALGORITHM],
        .isa = (sj_isa)at[AXIS_ISA],
        .build = (sj_build)at[AXIS_BUILD],
        .popular = {informed ? &sides[SJ_LEFT].popular : NULL,
                    informed ? &sides[SJ_RIGHT].popular : NULL},
        .placed_by = (size_t)at[AXIS_PLACED_BY],
        .profile = profile && !cell_crosses_ranks(self->shape),
        .on_pairs = at[AXIS_ROW_COST] > 0 && !profile ? spend_row_cost : NULL,
        .on_tick = not_interrupted,
        .state = self,
        .payload_bytes = (size_t)at[AXIS_PAYLOAD],
        .payloads = self->data->payloads,
        .link_rate = at[AXIS_LINK],
    };
    /* The remaining runs are skipped, but their time must still be positive. Across ranks, the
     * check is also the barrier at which the timed run begins. */
    if (interruption_on_any_rank() || !trial_verified(self))
        return 1e-9;
    const double began = sj_now();
    if (cell_crosses_ranks(self->shape))
        self->pending =
            across_ranks_join(self->context, self->data, self->shape, &options, &self->error);
    else if (self->join_count > 1)
        run_chain(self, options);
    else
        sj_join(self->context, &sides[SJ_LEFT].input, &sides[SJ_RIGHT].input, &options,
                &self->pending, &self->error);
    const double seconds = sj_now() - began;
    if (self->pending && cell_crosses_ranks(self->shape))
        across_ranks_complete(self->pending);
    return seconds;
}

static double run(void *state) {
    return run_once(state, false);
}

static const sj_stats *joins_of(const sj_result *result) {
    return result->joins ? result->joins : &result->stats;
}

static void keep_stats(trial *self) {
    self->peak_bytes = sj_max(self->peak_bytes, self->pending->stats.peak_bytes);
    for (size_t j = 0; j < self->join_count; j++) {
        join_history *join = &self->joins[j];
        join->stats = joins_of(self->pending)[j];

        join->stats.workers = memcpy(join->workers + (size_t)self->kept * join->stats.dop,
                                     join->stats.workers, join->stats.dop * sizeof *join->workers);
        join->serial_seconds[self->kept] = join->stats.serial_seconds;
    }
    if (self->iterations && ++self->runs % self->iterations == 0 && self->kept < self->repetitions)
        self->kept++;
}

static void release_pending(trial *self) {
    if (self->pending)
        (cell_crosses_ranks(self->shape) ? across_ranks_release : sj_result_release)(self->pending);
    self->pending = NULL;
}

static void check(void *state) {
    trial *self = state;
    interruption_on_any_rank(); /* so that the leader does not take a cancelled run for a failure */
    if (!self->pending)
        return;
    const digest expected =
        oracle_answer(&self->data->answers, (sj_kind)self->shape->at[AXIS_JOIN]);
    self->found = digest_of(self->pending);
    if (self->found.rows != expected.rows || self->found.checksum != expected.checksum ||
        self->pending->stats.output_rows != expected.rows)
        sj_refuse(&self->error, SJ_INVALID,
                  "wrong result: %" PRIu64 " rows with checksum %016" PRIx64 ", expected %" PRIu64
                  " with %016" PRIx64,
                  self->found.rows, self->found.checksum, expected.rows, expected.checksum);
    const size_t width = (size_t)self->shape->at[AXIS_PAYLOAD];
    uint64_t wrong = width && trial_verified(self) ? payloads_wrong(self->pending, width) : 0;
    ranks_combine(RANKS_SUM, &wrong, 1);
    if (wrong)
        sj_refuse(&self->error, SJ_INVALID,
                  "wrong result: %" PRIu64 " payloads are not those of their rows", wrong);
    keep_stats(self);
    release_pending(self);
}

gbench_case trial_start(trial *self, const cell *shape, const workload *data, sj_context *context,
                        unsigned repetitions) {
    *self = (trial){.shape = shape, .data = data, .context = context, .repetitions = repetitions};
    self->join_count = cell_join_count(shape);
    cell_name(shape, self->name, sizeof self->name);
    for (join_history *join = self->joins; join < self->joins + self->join_count; join++) {
        join->workers =
            must(calloc((repetitions + 1) * (size_t)shape->at[AXIS_DOP], sizeof *join->workers));
        join->serial_seconds = must(calloc(repetitions + 1, sizeof *join->serial_seconds));
    }
    const double seconds = run(self);
    check(self);
    self->iterations = iterations_for(seconds);
    return (gbench_case){self->name, self->iterations, run, check, self};
}

const sj_stats *trial_profile(trial *self) {
    run_once(self, true);
    return self->pending ? joins_of(self->pending) : NULL;
}

void trial_release(trial *self) {
    release_pending(self);
    for (size_t j = 0; j < self->join_count; j++) {
        free(self->joins[j].workers);
        free(self->joins[j].serial_seconds);
    }
}
