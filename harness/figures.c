#include "figures.h"

#include <inttypes.h>
#include <math.h>

#include "explain.h"

/* Workers wait for each other between these tasks, but not between building and probing. */
static const sj_phase TASKS[][2] = {{SJ_PHASE_PARTITION, SJ_PHASE_PARTITION},
                                    {SJ_PHASE_WEIGH, SJ_PHASE_WEIGH},
                                    {SJ_PHASE_BUILD, SJ_PHASE_PROBE},
                                    {SJ_PHASE_FINISH, SJ_PHASE_FINISH}};

/* The median over the kept runs of a worker's time in the phases `first` to `last`. */
static double task_seconds(const trial *self, const join_history *join, size_t worker,
                           sj_phase first, sj_phase last) {
    double seconds[self->kept];
    for (size_t kept = 0; kept < self->kept; kept++) {
        seconds[kept] = 0;
        for (sj_phase phase = first; phase <= last; phase++)
            seconds[kept] += join->workers[kept * join->stats.dop + worker].seconds[phase];
    }
    return median_of(seconds, self->kept);
}

static void add_times(figures *sum, const trial *measured, const join_history *join) {
    const double serial = median_of(join->serial_seconds, measured->kept);
    sum->modelled_seconds += join->stats.exchanged ? serial : NAN;
    sum->work_seconds += serial;
    for (size_t task = 0; task < SJ_COUNT(TASKS); task++) {
        double slowest = 0;
        for (size_t worker = 0; worker < join->stats.dop; worker++) {
            const double seconds =
                task_seconds(measured, join, worker, TASKS[task][0], TASKS[task][1]);
            slowest = fmax(slowest, seconds);
            sum->work_seconds += seconds;
        }
        sum->modelled_seconds += slowest;
    }
}

figures figures_of(const trial *measured) {
    figures sum = {.worst = measured->joins, .modelled_seconds = measured->kept ? 0 : NAN};
    for (const join_history *join = measured->joins; join < measured->joins + measured->join_count;
         join++) {
        sum.worst = join->stats.overload > sum.worst->stats.overload ? join : sum.worst;
        sum.replicated_rows += join->stats.replicated_rows;
        sum.comparisons += join->stats.comparisons;
        sum.exchanges += count_exchanges(&join->stats, 1);
        if (measured->kept)
            add_times(&sum, measured, join);
    }
    return sum;
}

static json_t *microseconds(double seconds) {
    return json_integer(llround(seconds * 1e6));
}

static json_t *describe_workers(const trial *self, const join_history *join) {
    json_t *loads = json_array(), *times = json_object();
    for (size_t worker = 0; worker < join->stats.dop; worker++)
        json_array_append_new(loads, json_integer((json_int_t)join->stats.workers[worker].load));
    for (sj_phase phase = SJ_PHASE_PARTITION; self->kept && phase < SJ_PHASE_COUNT; phase++) {
        json_t *list = json_array();
        double total = 0;
        for (size_t worker = 0; worker < join->stats.dop; worker++) {
            const double seconds = task_seconds(self, join, worker, phase, phase);
            json_array_append_new(list, microseconds(seconds));
            total += seconds;
        }
        if (total > 0)
            json_object_set(times, sj_name(SJ_NAMES_PHASE, phase), list);
        json_decref(list);
    }
    return json_pack("{so so so}", "load", loads, "microseconds", times, "serial_microseconds",
                     microseconds(self->kept ? median_of(join->serial_seconds, self->kept) : 0));
}

static json_t *describe_run(const trial *self, const figures *sum) {
    const sj_machine *machine = sj_context_machine(self->context);
    const sj_stats *stats = &sum->worst->stats;
    json_t *cpus = json_array(), *overloads = json_array();
    for (size_t thread = 0; thread < sj_min(stats->threads, machine->cpus); thread++)
        json_array_append_new(cpus, json_integer(machine->places[thread].cpu));
    for (size_t j = 0; j < self->join_count; j++)
        json_array_append_new(overloads, json_real(self->joins[j].stats.overload));
    return json_pack("{ss ss ss si si sI sI so so}", "algorithm",
                     sj_name(SJ_NAMES_ALGORITHM, stats->algorithm), "isa",
                     sj_name(SJ_NAMES_ISA, stats->isa), "build",
                     stats->build == SJ_LEFT ? "left" : "right", "partitions", stats->partitions,
                     "threads", stats->threads, "popular_keys", (json_int_t)stats->popular_keys,
                     "exchanges", (json_int_t)sum->exchanges, "overloads", overloads, "cpus", cpus);
}

void figures_record(const trial *measured, const timing *timed) {
    const figures sum = figures_of(measured);
    const preset_part *part = measured->shape->part;
    record_describe(timed, record_axes(measured->shape));
    record_describe(
        timed,
        json_pack("{ss* sI sf sI sI so sb}", "cell", part->label, "output_rows",
                  (json_int_t)measured->found.rows, "overload", sum.worst->stats.overload,
                  "replicated_rows", (json_int_t)sum.replicated_rows, "comparisons",
                  (json_int_t)sum.comparisons, "modelled_time",
                  isnan(sum.modelled_seconds) ? json_null() : json_real(sum.modelled_seconds * 1e3),
                  "verified", trial_verified(measured)));
    if (!trial_verified(measured))
        record_describe(timed, json_pack("{sb ss}", "error_occurred", true, "error_message",
                                         measured->error.message));
    json_object_update_new(
        json_array_get(timed->entries, 0),
        json_pack("{so sI so so ss* ss* so*}", "checksum",
                  json_sprintf("%016" PRIx64, measured->found.checksum), "peak_bytes",
                  (json_int_t)measured->peak_bytes, "ran", describe_run(measured, &sum), "workers",
                  describe_workers(measured, sum.worst), "scenario", measured->shape->scenario,
                  "article", part->article, "article_seconds",
                  part->article_seconds > 0 ? json_real(part->article_seconds) : NULL));
}
