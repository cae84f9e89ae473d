/* Weighing the homes for a schedule.
 *
 * Their input rows are known exactly. Their output is found by joining them on trial, counting, and
 * that is done for as few as the data allows:
 *
 *   1. A key that could matter makes its home stand out among its neighbours. Only the homes that
 *      do so unmistakably are tried. If they prove ordinary after all, that is the end of it.
 *   2. Otherwise all that stand out at all are tried, with a few others to estimate the rest from.
 *   3. If some then defy that estimate, keys repeat on both sides, and every home is tried. */
#include <math.h>

#include "exec/exchanged.h"

enum { TRIAL_PROBES = 4 * SJ_BATCH, NEIGHBOURS = 16, MOST_INTERLEAVED = 16 * SJ_BATCH };

/* What one key may add to a home unnoticed, as fractions of a worker's even share of the input. */
#define NOTICEABLE_ROWS 0.02
#define NOTICEABLE_PAIRS 0.03
/* In multiples of those. Chance alone seldom adds so much. */
#define UNMISTAKABLE 6
#define UNKNOWN (-1.0)

typedef enum { UNMISTAKABLE_HOMES, NOTICEABLE_HOMES, ALL_HOMES } round_of_trials;

typedef struct {
    sj_exchange *exchange;
    sj_local counting;
    sj_sink sink;
    double even;
    round_of_trials round;
    sj_weight *weights;
    double *excess; /* by home, in multiples of what is noticeable */
} scales;

static double try_join(scales *self, sj_thread *thread, uint32_t home) {
    sj_execution *execution = self->exchange->execution;
    const double *rows = self->weights[home].rows;
    const sj_side build = sj_side_to_build(self->exchange, rows[SJ_LEFT], rows[SJ_RIGHT]);
    const sj_side probe = sj_other(build);
    const sj_guess guess = {2 * execution->keys.sources[build].rows / self->exchange->route.homes,
                            self->round == ALL_HOMES};
    sj_table table;
    if (!sj_table_build(&table, &self->counting, build, sj_shape_of(execution, 0), guess,
                        sj_partition_of(execution, build, home), &thread->passing))
        return 0;
    /* Marks need all the probes, unless the build side is too small to matter. */
    const bool sampled = !table.marks || rows[probe] > NEIGHBOURS * rows[build];
    sj_partition_reader reader = {
        .partition = sj_partition_part(sj_partition_of(execution, probe, home), 0,
                                       sampled ? (uint32_t)(rows[probe] / TRIAL_PROBES) : 1,
                                       table.groups ? SJ_FINE_STRIPES : SJ_COARSE_STRIPES)};
    sj_output output = {.sink = &self->sink};
    for (sj_batch batch; sj_partition_read(&reader, &batch);)
        sj_probe(&table, batch, NULL, &output);
    const double probed = (double)output.rows;
    sj_probe_finish(&table, 0, NULL, &output);
    return probed * rows[probe] / fmax((double)sj_partition_rows(reader.partition), 1) +
           (double)output.rows - probed;
}

/* Chance would give the parts of a small home unequal shares of the key that matters. */
static void interleave_if_explosive(scales *self, sj_thread *thread, uint32_t home) {
    const sj_weight *weight = &self->weights[home];
    if (!sj_is_explosive(weight) || weight->output < self->even / 2 ||
        weight->rows[SJ_LEFT] + weight->rows[SJ_RIGHT] > MOST_INTERLEAVED)
        return;
    sj_partition *sides = sj_arena_allocate(&thread->lasting, 2 * sizeof *sides);
    for (sj_side side = SJ_LEFT; sides && side <= SJ_RIGHT; side++)
        sides[side] = sj_partition_interleave(
            sj_partition_of(self->exchange->execution, side, home), &thread->lasting);
    self->exchange->interleaved[home] = sides;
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

static void measure_homes(scales *self, uint32_t begin, uint32_t end) {
    double typical[2];
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        for (uint32_t home = begin; home < end; home++)
            self->weights[home].rows[side] =
                (double)sj_partition_rows(sj_partition_of(self->exchange->execution, side, home));
        /* Too few neighbours say nothing of what is typical. */
        typical[side] = end - begin < NEIGHBOURS / 4
                            ? 0
                            : median_rows(self->weights + begin, end - begin, side);
    }
    for (uint32_t home = begin; home < end; home++) {
        const double left = fmax(self->weights[home].rows[SJ_LEFT] - typical[SJ_LEFT], 0);
        const double right = fmax(self->weights[home].rows[SJ_RIGHT] - typical[SJ_RIGHT], 0);
        self->excess[home] =
            fmax((left + right) / NOTICEABLE_ROWS, left * right / NOTICEABLE_PAIRS) / self->even;
        self->weights[home].output = UNKNOWN;
    }
}

static void weigh_homes(scales *self, sj_thread *thread, uint32_t begin, uint32_t end) {
    static const double LEAST_EXCESS[] = {UNMISTAKABLE, 1, -1};
    if (self->round == UNMISTAKABLE_HOMES)
        measure_homes(self, begin, end);
    bool ordinary_wanted = self->round == NOTICEABLE_HOMES;
    for (uint32_t home = begin; home < end; home++) {
        const bool stands_out = self->excess[home] > LEAST_EXCESS[self->round];
        if (self->weights[home].output != UNKNOWN || !(stands_out || ordinary_wanted))
            continue;
        ordinary_wanted &= stands_out;
        self->weights[home].output = try_join(self, thread, home);
        interleave_if_explosive(self, thread, home);
    }
}

static void weigh_task(void *argument, unsigned index) {
    scales *self = argument;
    sj_execution *execution = self->exchange->execution;
    const sj_route *route = &self->exchange->route;
    sj_thread *thread = sj_clock_in(execution, index);
    for (size_t worker = 0; sj_job_take(&execution->job, route->dop, &worker);) {
        weigh_homes(self, thread, (uint32_t)sj_part_start(route->homes, worker, route->dop),
                    (uint32_t)sj_part_start(route->homes, worker + 1, route->dop));
        sj_account(execution, thread, worker, SJ_PHASE_WEIGH);
    }
}

/* An ordinary home's output, as a multiple of one side's rows. */
typedef struct {
    sj_side side;
    double ratio;
} estimate;

/* Without a trial, each left row is taken to have one partner. */
static estimate fit(const scales *self, double most_excess) {
    double squares[2] = {0, 0}, products[2] = {0, 0}, fits[2];
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        for (uint32_t home = 0; home < self->exchange->route.homes; home++) {
            const sj_weight *weight = &self->weights[home];
            if (weight->output != UNKNOWN && self->excess[home] <= most_excess) {
                squares[side] += weight->rows[side] * weight->rows[side];
                products[side] += weight->rows[side] * weight->output;
            }
        }
        fits[side] = products[side] * products[side] / fmax(squares[side], 1);
    }
    /* One trial fits either side. Then a side with far more rows is the steadier measure. */
    const bool tied = fabs(fits[SJ_LEFT] - fits[SJ_RIGHT]) <= 1e-6 * fits[SJ_LEFT];
    const sj_side side =
        (tied ? squares[SJ_RIGHT] > 2 * squares[SJ_LEFT] : fits[SJ_RIGHT] > fits[SJ_LEFT])
            ? SJ_RIGHT
            : SJ_LEFT;
    return (estimate){side, squares[side] > 0 ? products[side] / squares[side] : 1};
}

/* Whether the trials so far call for the next round. */
static bool surprising(const scales *self, estimate usual) {
    const double usual_rows = self->even * self->exchange->route.dop / self->exchange->route.homes;
    for (const sj_weight *home = self->weights; home < self->weights + self->exchange->route.homes;
         home++) {
        const double rows = home->rows[SJ_LEFT] + home->rows[SJ_RIGHT];
        const double likely = fmax(home->rows[usual.side] * usual.ratio, rows);
        if (home->output != UNKNOWN &&
            (home->output > 1.5 * likely + NOTICEABLE_PAIRS * self->even ||
             (self->round == UNMISTAKABLE_HOMES && rows > 1.5 * usual_rows)))
            return true;
    }
    return false;
}

bool sj_exchange_weigh(sj_exchange *exchange) {
    sj_execution *execution = exchange->execution;
    const sj_route *route = &exchange->route;
    const size_t *rows = execution->request->rows;
    scales self = {exchange,
                   execution->local,
                   execution->sink,
                   (double)(rows[SJ_LEFT] + rows[SJ_RIGHT] + 1) / route->dop,
                   UNMISTAKABLE_HOMES,
                   sj_arena_allocate(&execution->arena, route->homes * sizeof(sj_weight)),
                   sj_arena_allocate(&execution->arena, route->homes * sizeof(double))};
    self.counting.count_only = true;
    self.sink.mode = SJ_COUNT_ONLY;
    exchange->interleaved =
        sj_arena_zeroed(&execution->arena, route->homes * sizeof(sj_partition *));
    double *loads = sj_arena_allocate(&execution->arena, route->dop * sizeof *loads);

    estimate usual = {SJ_LEFT, 1};
    for (bool more = true; more; self.round++) {
        if (!sj_job_step(&execution->job, weigh_task, &self))
            return false;
        more = self.round != ALL_HOMES &&
               surprising(&self, self.round == UNMISTAKABLE_HOMES ? usual : fit(&self, 1));
        usual = fit(&self, self.round == UNMISTAKABLE_HOMES ? INFINITY : 1);
    }
    for (sj_weight *weight = self.weights; weight < self.weights + route->homes; weight++)
        if (weight->output == UNKNOWN)
            weight->output = weight->rows[usual.side] * usual.ratio;
    for (uint32_t w = 0; w < route->dop; w++)
        loads[w] = (double)sj_load_of(&execution->workers[w]);
    return sj_schedule_make(&exchange->schedule, self.weights, route->homes, loads, route->dop,
                            &execution->arena);
}
