/* Weighing the virtual partitions, for a schedule. In this file "partition" means one of those.
 *
 * A partition's input rows are known exactly. Its output rows are found by a trial: a join that
 * only counts. Trials cost time, so they go in up to three rounds, and the rest is estimated:
 *
 *   1. A key that could matter makes its partition larger than the neighbouring ones. Only the
 *      partitions that are unmistakably larger are tried. If they prove ordinary, weighing ends.
 *   2. Otherwise all that are noticeably larger are tried, with a few others to estimate from.
 *   3. If some trials then defy that estimate, keys repeat on both sides, and all are tried.
 *
 * After a failed audit something is known to be hidden, so all three rounds are run. */
#include <math.h>

#include "exchange/exchange.h"
#include "exchange/thread_transport.h"

enum {
    TRIAL_PROBES = 4 * SJ_BATCH,      /* a trial samples about this many of the probe rows */
    NEIGHBOURS = 16,                  /* partitions from which the typical size is judged */
    MOST_INTERLEAVED = 16 * SJ_BATCH, /* rows; in a larger partition, chance evens out */
};

/* What one key may add to a partition unnoticed, as fractions of a worker's even share of the
 * input.
 */
#define NOTICEABLE_ROWS 0.02
#define NOTICEABLE_PAIRS 0.03
/* In multiples of those two. Chance alone seldom adds so much. */
#define UNMISTAKABLE 6
#define NOT_TRIED (-1.0)

typedef enum { TRY_UNMISTAKABLE, TRY_NOTICEABLE, TRY_ALL } trial_round;

typedef struct {
    sj_exchange *exchange;
    uint32_t partitions;
    double even_share; /* of the input rows, for each worker */
    trial_round round;
    sj_weight *weights;
    double *excess; /* by partition: its rows beyond the typical, in multiples of the noticeable */
} weighing;

static sj_partition rows_of(const weighing *self, sj_side side, uint32_t partition) {
    return sj_transport_receive(self->exchange->transport, side, partition);
}

/* The partition's output rows, extrapolated from a sample of its probe rows. */
static double run_trial(const weighing *self, sj_thread *thread, uint32_t partition) {
    const double *rows = self->weights[partition].rows;
    const sj_side build = sj_side_to_build(self->exchange, rows), probe = sj_other(build);
    const sj_trial trial = {self->exchange->route.ordinary,
                            {build, rows_of(self, build, partition), 0, self->partitions},
                            rows_of(self, probe, partition),
                            .probes = TRIAL_PROBES};
    thread->expects_repeats = self->round == TRY_ALL;
    return sj_exchange_trial(self->exchange, thread, &trial);
}

/* If a small partition with a large output were cut as it lies, chance would give its pieces
 * unequal shares of the key that makes the output. So its rows are reordered first. */
static void interleave_if_explosive(const weighing *self, sj_thread *thread, uint32_t partition) {
    const sj_weight *weight = &self->weights[partition];
    if (!sj_is_explosive(weight) || weight->output < self->even_share / 2 ||
        weight->rows[SJ_LEFT] + weight->rows[SJ_RIGHT] > MOST_INTERLEAVED)
        return;
    sj_partition *sides = sj_arena_allocate(&thread->arena, 2 * sizeof *sides);
    if (!sides)
        return;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        sides[side] = sj_partition_interleave(rows_of(self, side, partition), &thread->arena);
    self->exchange->interleaved[partition] = sides;
}

static double median_rows(const sj_weight *weights, size_t count, sj_side side) {
    double rows[NEIGHBOURS] = {0};
    count = sj_min(count, NEIGHBOURS);
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; at > 0 && rows[at - 1] > weights[i].rows[side]; at--)
            rows[at] = rows[at - 1];
        rows[at] = weights[i].rows[side];
    }
    return rows[(count - 1) / 2];
}

/* Fills in the input rows and the excess of the partitions from `begin` to `end - 1`. */
static void count_input(weighing *self, uint32_t begin, uint32_t end) {
    double typical[2];
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        for (uint32_t p = begin; p < end; p++)
            self->weights[p].rows[side] = (double)sj_partition_rows(rows_of(self, side, p));
        /* Too few neighbours say nothing of what is typical. */
        const bool too_few = end - begin < NEIGHBOURS / 4;
        typical[side] = too_few ? 0 : median_rows(self->weights + begin, end - begin, side);
    }
    for (uint32_t p = begin; p < end; p++) {
        const double left = fmax(self->weights[p].rows[SJ_LEFT] - typical[SJ_LEFT], 0);
        const double right = fmax(self->weights[p].rows[SJ_RIGHT] - typical[SJ_RIGHT], 0);
        self->excess[p] = fmax((left + right) / NOTICEABLE_ROWS, left * right / NOTICEABLE_PAIRS) /
                          self->even_share;
        self->weights[p].output = NOT_TRIED;
    }
}

/* One worker's part in a round. In the second round it also tries its first ordinary partition. */
static void try_partitions(void *argument, sj_thread *thread, size_t worker) {
    weighing *self = argument;
    const uint32_t dop = self->exchange->route.dop;
    const uint32_t begin = (uint32_t)sj_part_start(self->partitions, worker, dop);
    const uint32_t end = (uint32_t)sj_part_start(self->partitions, worker + 1, dop);
    static const double LEAST_EXCESS[] = {
        [TRY_UNMISTAKABLE] = UNMISTAKABLE, [TRY_NOTICEABLE] = 1, [TRY_ALL] = -1};
    if (self->round == TRY_UNMISTAKABLE)
        count_input(self, begin, end);
    bool ordinary_wanted = self->round == TRY_NOTICEABLE;
    for (uint32_t p = begin; p < end; p++) {
        const bool stands_out = self->excess[p] > LEAST_EXCESS[self->round];
        if (self->weights[p].output != NOT_TRIED || !(stands_out || ordinary_wanted))
            continue;
        ordinary_wanted &= stands_out;
        self->weights[p].output = run_trial(self, thread, p);
        interleave_if_explosive(self, thread, p);
    }
}

/* The output of an ordinary partition, as a multiple of its rows on one side. */
typedef struct {
    sj_side side;
    double ratio;
} output_model;

/* Fits the model by least squares to the tried partitions whose excess is at most `most_excess`,
 * and chooses the side that fits better. If there are none, each left row is taken to have one
 * partner.
 */
static output_model fit(const weighing *self, double most_excess) {
    double squares[2] = {0, 0}, products[2] = {0, 0}, fits[2];
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        for (uint32_t p = 0; p < self->partitions; p++) {
            const sj_weight *weight = &self->weights[p];
            if (weight->output != NOT_TRIED && self->excess[p] <= most_excess) {
                squares[side] += weight->rows[side] * weight->rows[side];
                products[side] += weight->rows[side] * weight->output;
            }
        }
        fits[side] = products[side] * products[side] / fmax(squares[side], 1);
    }
    /* A single trial fits both sides perfectly. A side with far more rows then predicts better. */
    const bool tied = fabs(fits[SJ_LEFT] - fits[SJ_RIGHT]) <= 1e-6 * fits[SJ_LEFT];
    const bool right_is_larger = squares[SJ_RIGHT] > 2 * squares[SJ_LEFT];
    const bool by_right = tied ? right_is_larger : fits[SJ_RIGHT] > fits[SJ_LEFT];
    const sj_side side = by_right ? SJ_RIGHT : SJ_LEFT;
    return (output_model){side, squares[side] > 0 ? products[side] / squares[side] : 1};
}

/* Whether some tried partition has far more output than the model says, or, in the first round, far
 * more input than the average. Either calls for the next round. */
static bool needs_next_round(const weighing *self, output_model model) {
    const double average_rows = self->even_share * self->exchange->route.dop / self->partitions;
    for (const sj_weight *weight = self->weights; weight < self->weights + self->partitions;
         weight++) {
        const double rows = weight->rows[SJ_LEFT] + weight->rows[SJ_RIGHT];
        const double likely = fmax(weight->rows[model.side] * model.ratio, rows);
        if (weight->output != NOT_TRIED &&
            (weight->output > 1.5 * likely + NOTICEABLE_PAIRS * self->even_share ||
             (self->round == TRY_UNMISTAKABLE && rows > 1.5 * average_rows)))
            return true;
    }
    return false;
}

bool sj_exchange_weigh(sj_exchange *exchange) {
    sj_team *team = exchange->team;
    const uint32_t dop = exchange->route.dop, partitions = exchange->route.virtual_partitions;
    weighing self = {exchange, partitions, .round = TRY_UNMISTAKABLE};
    self.even_share = (double)(team->sink.input_rows + 1) / dop;
    self.weights = sj_arena_allocate(&team->arena, partitions * sizeof *self.weights);
    self.excess = sj_arena_allocate(&team->arena, partitions * sizeof *self.excess);
    exchange->interleaved = sj_arena_zeroed(&team->arena, partitions * sizeof(sj_partition *));
    double *loads = sj_arena_allocate(&team->arena, dop * sizeof *loads);

    output_model model = {SJ_LEFT, 1};
    for (bool more = true; more; self.round++) {
        if (!sj_team_run(team, SJ_PHASE_WEIGH, SJ_EACH_WORKER, dop, try_partitions, &self))
            return false;
        const bool first = self.round == TRY_UNMISTAKABLE;
        more = self.round != TRY_ALL && (exchange->is_second_attempt ||
                                         needs_next_round(&self, first ? model : fit(&self, 1)));
        model = fit(&self, first ? INFINITY : 1);
    }
    for (sj_weight *weight = self.weights; weight < self.weights + partitions; weight++)
        if (weight->output == NOT_TRIED)
            weight->output = weight->rows[model.side] * model.ratio;
    for (uint32_t w = 0; w < dop; w++)
        loads[w] = (double)sj_load_of(&team->workers[w]);
    return sj_schedule_make(&exchange->schedule, self.weights, partitions, loads, dop,
                            exchange->schedule_arena, &team->arena);
}
