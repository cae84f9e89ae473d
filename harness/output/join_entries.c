/* Turns a trial's figures and its workers' statistics into JSON. */
#include "output/join_entries.h"

#include <inttypes.h>
#include <math.h>

#include "measure/figures.h"
#include "output/record.h"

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
            const double seconds = worker_seconds(self, join, worker, phase, phase);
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
    const size_t pinned =
        cell_crosses_ranks(self->shape) ? 0 : sj_min(stats->threads, machine->cpus);
    for (size_t thread = 0; thread < pinned; thread++)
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

void describe_join_entries(const trial *measured, const timing *timed) {
    const figures sum = figures_of(measured);
    const preset_part *part = measured->shape->part;
    record_describe(timed, record_axes(measured->shape));
    record_describe(
        timed,
        json_pack("{ss* sI sf sI sI sI so sb}", "cell", part->label, "output_rows",
                  (json_int_t)measured->found.rows, "overload", sum.worst->stats.overload,
                  "replicated_rows", (json_int_t)sum.replicated_rows, "exchanged_bytes",
                  (json_int_t)sum.exchanged_bytes, "comparisons", (json_int_t)sum.comparisons,
                  "modelled_time",
                  isnan(sum.modelled_seconds) ? json_null() : json_real(sum.modelled_seconds * 1e3),
                  "verified", trial_verified(measured)));
    if (cell_crosses_ranks(measured->shape) || !isnan(sum.link_seconds))
        record_describe(
            timed, json_pack("{sI so*}", "link_bytes", (json_int_t)sum.link_bytes, "link_time",
                             isnan(sum.link_seconds) ? NULL : json_real(sum.link_seconds * 1e3)));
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
