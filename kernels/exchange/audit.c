/* Auditing a route that was chosen on a small sample, once its rows have been sent.
 *
 * Each worker's input rows are then known exactly. What they cannot show is a key with a modest
 * number of rows on both sides, whose output is their product. So each worker looks for the key
 * that its build rows repeat most, and counts it on both sides. */
#include <math.h>

#include "exchange/exchange.h"
#include "exchange/thread_transport.h"

/* The most that the busiest worker's load may be, over the mean. */
#define MOST_OVERLOAD 1.09
/* A key whose output is this much of a worker's load should be seen HITS times. */
#define NOTICEABLE_OUTPUT 0.05
enum { HITS = 5, LEAST_HITS = 3, COUNTERS = 2048 };

typedef struct {
    const sj_exchange *exchange;
    size_t stride; /* between the build rows that are looked at */
    double *loads; /* by worker */
} audit;

typedef struct {
    uint64_t code;
    size_t hits;
} counter;

/* A counter goes to a new key only once other keys have worn it down, so a frequent one keeps it.
 */
static counter most_repeated(sj_partition rows, size_t stride, size_t width) {
    counter counters[COUNTERS], most = {0, 0};
    const size_t mask =
        sj_low_mask(sj_bit_width(sj_min(2 * sj_partition_rows(rows) / stride, COUNTERS - 1)));
    memset(counters, 0, (mask + 1) * sizeof *counters);
    sj_partition_reader reader = {.partition = rows};
    size_t i = 0;
    for (sj_batch batch; sj_partition_read(&reader, &batch); i -= batch.count)
        for (; i < batch.count; i += stride) {
            const uint64_t code = sj_code_at(batch.codes, i, width);
            counter *own = &counters[code & mask];
            *own = own->code == code ? (counter){code, own->hits + 1}
                   : own->hits > 1   ? (counter){own->code, own->hits - 1}
                                     : (counter){code, 1};
            most = own->hits > most.hits ? *own : most;
        }
    return most;
}

static double rows_with_code(sj_partition rows, uint64_t code, size_t width) {
    size_t count = 0;
    sj_partition_reader reader = {.partition = rows};
    for (sj_batch batch; sj_partition_read(&reader, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            count += sj_code_at(batch.codes, i, width) == code;
    return (double)count;
}

/* Every probe row is taken to make one row of output, unless it has the most repeated key. */
static double load_of(const audit *self, uint32_t local_partition, uint32_t worker) {
    const sj_exchange *exchange = self->exchange;
    const sj_local_partition holds = sj_route_local_partition(&exchange->route, local_partition);
    const size_t destination = sj_destination(&exchange->route, local_partition, worker);
    const size_t width = exchange->spec.codec->width;
    const sj_partition build = sj_transport_receive(exchange->transport, holds.build, destination);
    const sj_partition probe =
        sj_transport_receive(exchange->transport, sj_other(holds.build), destination);
    const double load = (holds.nulls ? 2 : 1) * (double)sj_partition_rows(build) +
                        2 * (double)sj_partition_rows(probe);
    if (holds.nulls || !exchange->spec.rule.pairs)
        return load;
    const counter most = most_repeated(build, self->stride, width);
    return most.hits < LEAST_HITS ? load
                                  : load + (rows_with_code(build, most.code, width) - 1) *
                                               rows_with_code(probe, most.code, width);
}

static void audit_worker(void *argument, sj_thread *thread, size_t worker) {
    (void)thread;
    const audit *self = argument;
    self->loads[worker] = (double)sj_load_of(&self->exchange->team->workers[worker]);
    for (uint32_t i = 0; i < sj_route_local_partitions(&self->exchange->route); i++)
        self->loads[worker] += load_of(self, i, (uint32_t)worker);
}

bool sj_exchange_is_even(const sj_exchange *exchange) {
    sj_team *team = exchange->team;
    const uint32_t dop = exchange->route.dop;
    const double noticeable_rows = sqrt(NOTICEABLE_OUTPUT * (double)team->sink.input_rows / dop);
    /* An odd stride does not fall into step with rows that repeat every so many. */
    audit self = {exchange, (size_t)(noticeable_rows / HITS) | 1,
                  sj_arena_allocate(&team->arena, dop * sizeof(double))};
    if (!sj_team_run(team, SJ_PHASE_WEIGH, SJ_EACH_WORKER, dop, audit_worker, &self))
        return false;
    double total = 0, most = 0;
    for (uint32_t w = 0; w < dop; w++) {
        total += self.loads[w];
        most = fmax(most, self.loads[w]);
    }
    return most * dop <= MOST_OVERLOAD * total;
}
