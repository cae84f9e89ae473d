/* Sums a trial's figures over its joins, and applies the time model. */
#include "measure/figures.h"

#include <math.h>

/* Workers wait for each other between these tasks, but not between building and probing. */
static const model_task MODEL_TASKS[] = {{SJ_PHASE_PARTITION, SJ_PHASE_PARTITION},
                                         {SJ_PHASE_WEIGH, SJ_PHASE_WEIGH},
                                         {SJ_PHASE_BUILD, SJ_PHASE_PROBE},
                                         {SJ_PHASE_FINISH, SJ_PHASE_FINISH}};

const model_task *model_task_at(size_t index) {
    return index < SJ_COUNT(MODEL_TASKS) ? &MODEL_TASKS[index] : NULL;
}

double worker_seconds(const trial *self, const join_history *join, size_t worker, sj_phase first,
                      sj_phase last) {
    double seconds[self->kept];
    for (size_t kept = 0; kept < self->kept; kept++) {
        seconds[kept] = 0;
        for (sj_phase phase = first; phase <= last; phase++)
            seconds[kept] += join->workers[kept * join->stats.dop + worker].seconds[phase];
    }
    return median_of(seconds, self->kept);
}

/* In one process, a worker's counts include the rows that it sends to itself. They are taken to be
 * an even share. */
static uint64_t link_bytes_of(const trial *measured, const sj_stats *stats) {
    uint64_t most = 0;
    for (const sj_worker_stats *worker = stats->workers; worker < stats->workers + stats->dop;
         worker++)
        most = sj_max(most, sj_max(worker->bytes_sent, worker->bytes_received));
    return cell_crosses_ranks(measured->shape) || !most ? most : most - most / stats->dop;
}

static double link_seconds_of(const trial *measured, uint64_t bytes) {
    const double rate = measured->shape->at[AXIS_LINK];
    return rate > 0 ? 8 * (double)bytes / rate : NAN;
}

static void add_times(figures *sum, const trial *measured, const join_history *join) {
    const double link = link_seconds_of(measured, link_bytes_of(measured, &join->stats));
    /* Across ranks, there is no model without the rate of the links. */
    const bool has_model =
        join->stats.exchanged && !(cell_crosses_ranks(measured->shape) && isnan(link));
    const double serial = median_of(join->serial_seconds, measured->kept);
    sum->modelled_seconds += has_model ? serial : NAN;
    sum->work_seconds += serial;
    for (size_t task = 0; task < SJ_COUNT(MODEL_TASKS); task++) {
        double slowest = task == 0 ? fmax(link, 0) : 0;
        for (size_t worker = 0; worker < join->stats.dop; worker++) {
            const double seconds = worker_seconds(measured, join, worker, MODEL_TASKS[task].first,
                                                  MODEL_TASKS[task].last);
            slowest = fmax(slowest, seconds);
            sum->work_seconds += seconds;
        }
        sum->modelled_seconds += slowest;
    }
}

size_t count_exchanges(const sj_stats *joins, size_t count) {
    size_t exchanges = 0;
    for (const sj_stats *join = joins; join < joins + count; join++)
        exchanges += (join->exchanges[SJ_LEFT] != NULL) + (join->exchanges[SJ_RIGHT] != NULL);
    return exchanges;
}

figures figures_of(const trial *measured) {
    figures sum = {.worst = measured->joins, .modelled_seconds = measured->kept ? 0 : NAN};
    for (const join_history *join = measured->joins; join < measured->joins + measured->join_count;
         join++) {
        sum.worst = join->stats.overload > sum.worst->stats.overload ? join : sum.worst;
        sum.replicated_rows += join->stats.replicated_rows;
        for (size_t worker = 0; worker < join->stats.dop; worker++)
            sum.exchanged_bytes += join->stats.workers[worker].bytes_received;
        sum.link_bytes += link_bytes_of(measured, &join->stats);
        sum.comparisons += join->stats.comparisons;
        sum.exchanges += count_exchanges(&join->stats, 1);
        if (measured->kept)
            add_times(&sum, measured, join);
    }
    sum.link_seconds = link_seconds_of(measured, sum.link_bytes);
    return sum;
}
