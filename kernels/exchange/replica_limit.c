/* Refusing an exchange whose replicas cannot fit in memory, before it has made any. */
#include "exchange/exchange.h"

/* Replicas that take less than LEAST_BYTES are not worth asking the system for its free memory. */
enum { LEAST_BYTES = 16 << 20, SAMPLED_ROWS = 2048 };

/* The rows that a batch of any length becomes once it is sent. */
static size_t rows_sent(const sj_exchange *exchange, sj_side side, sj_batch batch) {
    const sj_origin origin = {exchange->spec.codec, side, 0, SJ_ALL_ROWS};
    size_t rows = batch.count;
    sj_routed routed;
    for (size_t first = 0; first < batch.count; first += SJ_BATCH) {
        const void *codes = sj_advance(batch.codes, first, origin.codec->width);
        const sj_batch part =
            sj_batch_of(codes, batch.rows + first, sj_min(batch.count - first, SJ_BATCH));
        sj_route_batch(&exchange->route, origin, part, NULL, &routed);
        rows += routed.extra_rows;
    }
    return rows;
}

static size_t count_rows_sent(const sj_exchange *exchange, sj_encoder *encoder, sj_side side) {
    const sj_codec *codec = exchange->spec.codec;
    const size_t end = codec->sources[side].rows;
    size_t rows = 0;
    for (size_t row = 0; row < end && sj_job_alive(&exchange->team->job);)
        rows += rows_sent(exchange, side, sj_encode(encoder, codec, side, &row, end, false));
    return rows;
}

/* Tries an upper bound, then a sample, then an exact count. Each costs more than the one before,
 * and runs only if that one says that the replicas may not fit. */
void sj_exchange_check_replicas(const sj_exchange *exchange, sj_side side) {
    sj_team *team = exchange->team;
    const sj_codec *codec = exchange->spec.codec;
    const sj_payload *payload = team->sink.payloads[side];
    const size_t slot_bytes = payload ? sj_payload_bytes(payload) + sizeof(uint32_t) : 0;
    const size_t row_bytes = sj_encoded_row_bytes(codec) + slot_bytes;
    const size_t replicas = sj_route_most_replicas(&exchange->route, side);
    const size_t side_rows = codec->sources[side].rows;
    if (replicas == 1 || side_rows * replicas * row_bytes < LEAST_BYTES)
        return;
    sj_thread *thread = sj_team_enter(team, 0);
    if (!thread)
        return;

    sj_encoder *encoder = thread->encoder;
    const sj_sample sample = sj_sample_take(encoder, codec, side, SAMPLED_ROWS, &thread->scratch);
    const size_t sample_sent = rows_sent(exchange, side, sample.batch);
    const size_t estimate = sample_sent * side_rows / sj_max(sample.sampled_rows, 1) * row_bytes;
    if (estimate < LEAST_BYTES)
        return;

    const sj_balance balance = sj_budget_balance(&team->budget);
    const size_t rows =
        estimate > balance.unused / 2 ? count_rows_sent(exchange, encoder, side) : 0;
    if (rows * row_bytes > balance.unused)
        sj_fail(&team->job.outcome, SJ_NO_MEMORY,
                "with its copies for %u workers the %s side has %zu rows, too many for the memory "
                "limit of %zu bytes; lower the DOP or choose another strategy",
                exchange->route.dop, sj_side_name(side), rows, balance.limit);
}
