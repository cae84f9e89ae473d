#include "trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "runtime/clock.h"

/* The operator above the join: a chain that neither the compiler nor the CPU can shorten. */
static bool burn(void *state, const sj_pairs *pairs, unsigned thread) {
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
    return !record_interruption();
}

static double run(void *state) {
    trial *self = state;
    const double *at = self->shape->at;
    const sj_options options = {
        .kind = (sj_kind)at[AXIS_JOIN],
        .strategy = sj_name(SJ_NAMES_STRATEGY, (size_t)at[AXIS_STRATEGY]),
        .dop = (unsigned)at[AXIS_DOP],
        .threads = (unsigned)at[AXIS_THREADS],
        .algorithm = (sj_algorithm)at[AXIS_ALGORITHM],
        .isa = (sj_isa)at[AXIS_ISA],
        .build = (sj_build)at[AXIS_BUILD],
        .on_pairs = at[AXIS_ROW_COST] > 0 ? burn : NULL,
        .on_tick = not_interrupted,
        .state = self,
    };
    const double began = sj_now();
    if (trial_verified(self) && !record_interruption())
        sj_join(self->context, &self->data->sides[SJ_LEFT].input,
                &self->data->sides[SJ_RIGHT].input, &options, &self->pending, &self->error);
    return fmax(sj_now() - began, 1e-9);
}

static void keep_stats(trial *self, const sj_stats *stats) {
    self->peak_bytes = sj_max(self->peak_bytes, stats->peak_bytes);
    sj_worker_stats *workers = self->workers + (size_t)self->kept * stats->dop;
    memcpy(workers, stats->workers, stats->dop * sizeof *workers);
    self->serial_seconds[self->kept] = stats->serial_seconds;
    self->stats = *stats;
    self->stats.workers = workers;
    if (self->iterations && ++self->runs % self->iterations == 0 && self->kept < self->room)
        self->kept++;
}

static void check(void *state) {
    trial *self = state;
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
    keep_stats(self, &self->pending->stats);
    sj_result_release(self->pending);
    self->pending = NULL;
}

gbench_case trial_start(trial *self, const cell *shape, const workload *data, sj_context *context,
                        unsigned repetitions) {
    *self = (trial){.shape = shape, .data = data, .context = context, .room = repetitions};
    cell_name(shape, self->name, sizeof self->name);
    self->workers =
        must(calloc((repetitions + 1) * (size_t)shape->at[AXIS_DOP], sizeof *self->workers));
    self->serial_seconds = must(calloc(repetitions + 1, sizeof *self->serial_seconds));
    const double seconds = run(self);
    check(self);
    self->iterations = iterations_for(seconds);
    return (gbench_case){self->name, self->iterations, run, check, self};
}

/* The median over the kept runs of a worker's time in the phases `first` to `last`. */
static double task_seconds(const trial *self, size_t worker, sj_phase first, sj_phase last) {
    double seconds[self->kept];
    for (size_t kept = 0; kept < self->kept; kept++) {
        seconds[kept] = 0;
        for (sj_phase phase = first; phase <= last; phase++)
            seconds[kept] += self->workers[kept * self->stats.dop + worker].seconds[phase];
    }
    return median_of(seconds, self->kept);
}

double trial_modelled_seconds(const trial *self) {
    /* Workers wait for each other after the exchange and before finishing, not after building. */
    static const sj_phase TASKS[][2] = {{SJ_PHASE_PARTITION, SJ_PHASE_PARTITION},
                                        {SJ_PHASE_BUILD, SJ_PHASE_PROBE},
                                        {SJ_PHASE_FINISH, SJ_PHASE_FINISH}};
    if (!self->kept || !self->stats.exchanged)
        return NAN;
    double total = median_of(self->serial_seconds, self->kept);
    for (size_t task = 0; task < SJ_COUNT(TASKS); task++) {
        double slowest = 0;
        for (size_t worker = 0; worker < self->stats.dop; worker++)
            slowest = fmax(slowest, task_seconds(self, worker, TASKS[task][0], TASKS[task][1]));
        total += slowest;
    }
    return total;
}

static json_t *describe_workers(const trial *self) {
    json_t *loads = json_array(), *times = json_object();
    for (size_t worker = 0; worker < self->stats.dop; worker++)
        json_array_append_new(loads, json_integer((json_int_t)self->stats.workers[worker].load));
    for (sj_phase phase = 0; self->kept && phase < SJ_PHASE_COUNT; phase++) {
        json_t *list = json_array();
        bool ran = false;
        for (size_t worker = 0; worker < self->stats.dop; worker++) {
            const json_int_t microseconds = llround(task_seconds(self, worker, phase, phase) * 1e6);
            json_array_append_new(list, json_integer(microseconds));
            ran |= microseconds > 0;
            if (phase == SJ_PHASE_PLAN)
                break;
        }
        if (ran)
            json_object_set(times, sj_name(SJ_NAMES_PHASE, phase), list);
        json_decref(list);
    }
    return json_pack("{so so}", "load", loads, "microseconds", times);
}

static json_t *describe_run(const sj_stats *stats, const sj_machine *machine) {
    json_t *cpus = json_array();
    for (size_t thread = 0; thread < sj_min(stats->threads, machine->cpus); thread++)
        json_array_append_new(cpus, json_integer(machine->places[thread].cpu));
    return json_pack(
        "{ss ss ss si si sI so}", "algorithm", sj_name(SJ_NAMES_ALGORITHM, stats->algorithm), "isa",
        sj_name(SJ_NAMES_ISA, stats->isa), "build", stats->build == SJ_LEFT ? "left" : "right",
        "partitions", stats->partitions, "threads", stats->threads, "popular_keys",
        (json_int_t)stats->popular_keys, "cpus", cpus);
}

void trial_describe(const trial *self, const timing *timed) {
    const sj_stats *stats = &self->stats;
    const double modelled = trial_modelled_seconds(self);
    record_describe(timed, record_axes(self->shape));
    if (self->shape->label)
        record_describe(timed, json_pack("{ss}", "cell", self->shape->label));
    record_describe(timed, json_pack("{sI sf sI sI so sb}", "output_rows",
                                     (json_int_t)self->found.rows, "overload", stats->overload,
                                     "replicated_rows", (json_int_t)stats->replicated_rows,
                                     "comparisons", (json_int_t)stats->comparisons, "modelled_time",
                                     isnan(modelled) ? json_null() : json_real(modelled * 1e3),
                                     "verified", trial_verified(self)));
    if (!trial_verified(self))
        record_describe(timed, json_pack("{sb ss}", "error_occurred", true, "error_message",
                                         self->error.message));
    json_object_update_new(json_array_get(timed->entries, 0),
                           json_pack("{so sI so so}", "checksum",
                                     json_sprintf("%016" PRIx64, self->found.checksum),
                                     "peak_bytes", (json_int_t)self->peak_bytes, "ran",
                                     describe_run(stats, sj_context_machine(self->context)),
                                     "workers", describe_workers(self)));
}

void trial_release(trial *self) {
    free(self->workers);
    free(self->serial_seconds);
}
