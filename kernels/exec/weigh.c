/* Weighing the homes for a schedule.
 *
 * Their input rows are known exactly. A key that could matter in the output has many rows, and so
 * makes its home stand out among its neighbours; only those homes are joined on trial, counting.
 * A few ordinary ones give the output to expect of the rest. */
#include <math.h>
#include <stdlib.h>

#include "exec/exchanged.h"

enum { TRIAL_PROBES = 4 * SJ_BATCH, HOMES_PER_ORDINARY_TRIAL = 64, NEIGHBOURS = 16 };

/* Of a worker's even share of the input: what one key may add to a home unnoticed. */
#define NOTICEABLE_ROWS 0.04
#define NOTICEABLE_PAIRS 0.08
#define UNKNOWN (-1.0)

typedef struct {
    sj_exchange *exchange;
    sj_local counting;
    sj_sink sink;
    sj_weight *weights;
    bool *ordinary;
} scales;

static double try_join(scales *self, sj_thread *thread, uint32_t home) {
    sj_execution *execution = self->exchange->execution;
    const double *rows = self->weights[home].rows;
    const sj_side build = rows[SJ_LEFT] < rows[SJ_RIGHT] ? SJ_LEFT : SJ_RIGHT,
                  probe = sj_other(build);
    sj_table table;
    if (!sj_table_build(
            &table, &self->counting, build, sj_shape_of(execution, 0),
            (sj_guess){2 * execution->keys.sources[build].rows / self->exchange->route.homes,
                       false},
            sj_partition_of(execution, build, home), &thread->passing))
        return 0;
    /* Marks need all the probes, unless the build side is too small to matter. */
    const bool sampled = !table.marks || rows[probe] > NEIGHBOURS * rows[build];
    sj_partition_reader reader = {
        .partition = sj_partition_part(sj_partition_of(execution, probe, home), 0,
                                       sampled ? (uint32_t)(rows[probe] / TRIAL_PROBES) : 1,
                                       !self->ordinary[home])};
    sj_output output = {.sink = &self->sink};
    for (sj_batch batch; sj_partition_read(&reader, &batch);)
        sj_probe(&table, batch, &output);
    const double probed = (double)output.rows;
    sj_probe_finish(&table, 0, NULL, &output);
    return probed * rows[probe] / fmax((double)sj_partition_rows(reader.partition), 1) +
           (double)output.rows - probed;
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

static void weigh_homes(scales *self, sj_thread *thread, uint32_t begin, uint32_t end) {
    const sj_execution *execution = self->exchange->execution;
    double typical[2], even = 0;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        for (uint32_t home = begin; home < end; home++)
            self->weights[home].rows[side] =
                (double)sj_partition_rows(sj_partition_of(execution, side, home));
        typical[side] = median_rows(self->weights + begin, end - begin, side);
        even += (double)execution->keys.sources[side].rows / self->exchange->route.dop;
    }
    for (uint32_t home = begin; home < end; home++) {
        sj_weight *weight = &self->weights[home];
        const double left = fmax(weight->rows[SJ_LEFT] - typical[SJ_LEFT], 0);
        const double right = fmax(weight->rows[SJ_RIGHT] - typical[SJ_RIGHT], 0);
        self->ordinary[home] = end - begin >= NEIGHBOURS / 2 &&
                               left + right <= NOTICEABLE_ROWS * even &&
                               left * right <= NOTICEABLE_PAIRS * even;
        weight->output = UNKNOWN;
    }
    for (uint32_t home = begin, owed = 0; home < end; home++) {
        owed += home % HOMES_PER_ORDINARY_TRIAL == 0;
        if (!self->ordinary[home] || owed)
            self->weights[home].output = try_join(self, thread, home);
        owed -= owed && self->ordinary[home];
    }
}

static void weigh_task(void *argument, unsigned index) {
    scales *self = argument;
    sj_execution *execution = self->exchange->execution;
    const sj_route *route = &self->exchange->route;
    sj_thread *thread = sj_clock_in(execution, index);
    for (size_t worker = 0; sj_job_take(&execution->job, route->dop, &worker);) {
        weigh_homes(self, thread, (uint32_t)sj_slice_start(route->homes, worker, route->dop),
                    (uint32_t)sj_slice_start(route->homes, worker + 1, route->dop));
        sj_account(execution, thread, worker, SJ_PHASE_WEIGH);
    }
}

static void estimate_the_rest(const scales *self, uint32_t homes) {
    double input = 1, output = 0;
    for (uint32_t home = 0; home < homes; home++)
        if (self->ordinary[home] && self->weights[home].output != UNKNOWN) {
            input += self->weights[home].rows[SJ_LEFT] + self->weights[home].rows[SJ_RIGHT];
            output += self->weights[home].output;
        }
    const double ratio = output / input;
    for (sj_weight *weight = self->weights; weight < self->weights + homes; weight++)
        if (weight->output == UNKNOWN)
            weight->output = (weight->rows[SJ_LEFT] + weight->rows[SJ_RIGHT]) * ratio;
}

bool sj_exchange_weigh(sj_exchange *exchange) {
    sj_execution *execution = exchange->execution;
    const sj_route *route = &exchange->route;
    scales self = {exchange, execution->local, execution->sink,
                   sj_arena_allocate(&execution->arena, route->homes * sizeof(sj_weight)),
                   sj_arena_allocate(&execution->arena, route->homes * sizeof(bool))};
    double *loads = sj_arena_allocate(&execution->arena, route->dop * sizeof *loads);
    self.counting.count_only = true;
    self.sink.mode = SJ_COUNT_ONLY;
    if (!sj_job_step(&execution->job, weigh_task, &self))
        return false;
    estimate_the_rest(&self, route->homes);
    for (uint32_t w = 0; w < route->dop; w++)
        loads[w] = (double)sj_load_of(&execution->workers[w]);
    return sj_schedule_make(&exchange->schedule, self.weights, route->homes, loads, route->dop,
                            &execution->arena);
}
