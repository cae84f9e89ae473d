/* Refusing an exchange whose copies of rows cannot fit in memory, before it has made any. */
#include "exec/exchanged.h"
#include "keys/sample.h"

/* Copies that take less are not worth asking the system for its free memory. */
enum { LEAST_BYTES = 16 << 20, SAMPLED_ROWS = 2048 };

/* The rows that `batch` becomes once it is sent. */
static size_t rows_sent(const sj_exchange *self, sj_side side, sj_batch batch) {
    const sj_route *route = &self->route;
    if (route->broadcast)
        return batch.count * (side == route->build ? route->dop : 1);
    size_t rows = 0;
    for (size_t i = 0; i < batch.count; i++) {
        const sj_popular_key *key =
            sj_route_popular(route, sj_code_at(batch.codes, i, self->execution->keys.width));
        rows += key && key->spread != side ? key->ways : 1;
    }
    return rows;
}

static size_t most_ways(const sj_route *route, sj_side side) {
    size_t ways = route->broadcast && side == route->build ? route->dop : 1;
    for (size_t i = 0; i < route->popular_count; i++)
        if (route->popular[i].spread != side)
            ways = sj_max(ways, route->popular[i].ways);
    return ways;
}

static size_t estimate_rows_sent(const sj_exchange *self, sj_thread *thread, sj_side side) {
    const sj_codec *keys = &self->execution->keys;
    const sj_sample sample =
        sj_sample_take(thread->encoder, keys, side, SAMPLED_ROWS, &thread->passing);
    return rows_sent(self, side, sample.batch) * keys->sources[side].rows /
           sj_max(sample.looked_at, 1);
}

static size_t count_rows_sent(const sj_exchange *self, sj_thread *thread, sj_side side) {
    sj_execution *execution = self->execution;
    const size_t end = execution->keys.sources[side].rows;
    size_t rows = 0;
    for (size_t row = 0; row < end && sj_job_alive(&execution->job);)
        rows += rows_sent(
            self, side, sj_encode(thread->encoder, &execution->keys, side, &row, end, false).batch);
    return rows;
}

/* Tries an upper bound, then a sample, then an exact count. Each costs more than the one before,
 * and runs only if that one says that the copies may not fit. */
static void check_side(const sj_exchange *self, sj_side side) {
    sj_execution *execution = self->execution;
    const size_t row_bytes = execution->keys.width + sizeof(uint32_t);
    const size_t ways = most_ways(&self->route, side);
    if (ways == 1 || execution->keys.sources[side].rows * ways * row_bytes < LEAST_BYTES)
        return;
    sj_thread *thread = sj_clock_in(execution, 0);
    const size_t estimate = thread ? estimate_rows_sent(self, thread, side) * row_bytes : 0;
    if (estimate < LEAST_BYTES)
        return;
    const sj_balance balance = sj_budget_balance(&execution->budget);
    const size_t rows = estimate > balance.unused / 2 ? count_rows_sent(self, thread, side) : 0;
    if (rows * row_bytes > balance.unused)
        sj_fail(&execution->job.outcome, SJ_NO_MEMORY,
                "with its copies for %u workers the %s side has %zu rows, too many for the memory "
                "limit of %zu bytes; lower the DOP or choose another strategy",
                self->route.dop, sj_side_name(side), rows, balance.limit);
}

void sj_exchange_check_copies(const sj_exchange *exchange) {
    check_side(exchange, SJ_LEFT);
    check_side(exchange, SJ_RIGHT);
}
