/* Auditing a route that was chosen on a small sample, once its rows have been sent.
 *
 * Each worker's input rows are then known exactly. Its output can be uneven in two ways that they
 * do not show. Rows that were not hashed may match on some workers and not on others, so those get
 * a trial. And a key with modest numbers of hashed rows has their product as its output, so each
 * worker finds the key that repeats most on either side, and counts it on both. */
#include <math.h>

#include "exchange/exchange.h"
#include "exchange/thread_transport.h"

/* The most that the busiest worker's load may be, over the mean. */
#define MOST_OVERLOAD 1.09
/* A key whose output is this much of a worker's load should be seen HITS times. */
#define NOTICEABLE_OUTPUT 0.05
enum { HITS = 5, LEAST_HITS = 3, COUNTERS = 2048 };

/* A trial samples one probe row in ROWS_PER_PROBE, within these bounds. */
enum { ROWS_PER_PROBE = 16, LEAST_PROBES = 512, MOST_PROBES = 4096 };

typedef struct {
    double input, output;
    double hashed_probes; /* whose output is not among the above: each makes one row, or none */
} worker_rows;

typedef struct {
    const sj_exchange *exchange;
    size_t stride; /* between the build rows that are looked at */
    worker_rows *workers;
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

/* The output, beyond one row for each probe, of the key that either side repeats most. */
static double hidden_output(const audit *self, sj_partition build, sj_partition probe) {
    const size_t width = self->exchange->spec.codec->width;
    /* A key with too few build rows to be seen matters only if it has many more probe rows. */
    const counter suspects[] = {most_repeated(build, self->stride, width),
                                most_repeated(probe, 4 * self->stride + 1, width)};
    double most = 0;
    for (const counter *key = suspects; key < suspects + SJ_COUNT(suspects); key++) {
        const double partners =
            key->hits < LEAST_HITS ? 0 : rows_with_code(build, key->code, width);
        if (partners > 1)
            most = fmax(most, (partners - 1) * rows_with_code(probe, key->code, width));
    }
    return most;
}

static void add_partition(const audit *self, sj_thread *thread, uint32_t local_partition,
                          uint32_t worker) {
    const sj_exchange *exchange = self->exchange;
    const sj_local_partition holds = sj_route_local_partition(&exchange->route, local_partition);
    const size_t destination = sj_destination(&exchange->route, local_partition, worker);
    const sj_partition build = sj_transport_receive(exchange->transport, holds.build, destination);
    const sj_partition probe =
        sj_transport_receive(exchange->transport, sj_other(holds.build), destination);
    const size_t probes = sj_partition_rows(probe), rows = probes + sj_partition_rows(build);
    worker_rows *sum = &self->workers[worker];
    sum->input += (double)rows;
    if (holds.nulls) {
        sum->output += (double)rows;
    } else if (holds.movement[holds.build] != SJ_REPLICATED) {
        sum->hashed_probes += (double)probes;
        sum->output += exchange->spec.rule.pairs ? hidden_output(self, build, probe) : 0;
    } else if (probes) {
        const sj_trial trial = {
            holds.movement,
            {holds.build, build, holds.shared_bits, exchange->route.radix_partitions},
            probe,
            sj_clamp(probes / ROWS_PER_PROBE, LEAST_PROBES, MOST_PROBES),
            true};
        sum->output += sj_exchange_trial(exchange, thread, &trial);
    }
}

static void audit_worker(void *argument, sj_thread *thread, size_t worker) {
    const audit *self = argument;
    const sj_worker_stats *kept_nulls = &self->exchange->team->workers[worker];
    self->workers[worker] =
        (worker_rows){(double)kept_nulls->rows_out, (double)kept_nulls->rows_out, 0};
    for (uint32_t i = 0; i < sj_route_local_partitions(&self->exchange->route); i++)
        add_partition(self, thread, i, (uint32_t)worker);
}

static double overload_of(const audit *self, double output_per_hashed_probe) {
    const uint32_t dop = self->exchange->route.dop;
    double total = (double)self->exchange->team->sink.input_rows, most = 0;
    for (const worker_rows *each = self->workers; each < self->workers + dop; each++) {
        const double output = each->output + each->hashed_probes * output_per_hashed_probe;
        total += output;
        most = fmax(most, each->input + output);
    }
    return most * dop / fmax(total, 1);
}

bool sj_exchange_is_even(const sj_exchange *exchange) {
    sj_team *team = exchange->team;
    const uint32_t dop = exchange->route.dop;
    const double noticeable_rows = sqrt(NOTICEABLE_OUTPUT * (double)team->sink.input_rows / dop);
    /* An odd stride does not fall into step with rows that repeat every so many. */
    audit self = {exchange, (size_t)(noticeable_rows / HITS) | 1,
                  sj_arena_allocate(&team->arena, dop * sizeof(worker_rows))};
    /* Where the rule emits every probe row, each makes at least one. */
    const double least =
        exchange->spec.rule.pairs && exchange->spec.rule.unmatched[sj_other(exchange->route.build)];
    return sj_team_run(team, SJ_PHASE_WEIGH, SJ_EACH_WORKER, dop, audit_worker, &self) &&
           fmax(overload_of(&self, least), overload_of(&self, 1)) <= MOST_OVERLOAD;
}
