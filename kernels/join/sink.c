#include "join/sink.h"

#include <unistd.h>

#include "base/pages.h"

enum {
    SMALL_BATCH = SJ_BATCH / 2, /* too short to pay for a callback or a streaming copy */
    SMALLEST_CHUNK_BYTES = 32 << 10,
    LARGEST_FIRST_CHUNK_BYTES = 256 << 10,
};
_Static_assert(SJ_LONGEST_CHUNK * sizeof(uint32_t) == SJ_HUGE_PAGE, "a chunk is one huge page");

/* A count takes as long as joining the input does, so it is put off until the output is several
 * times the input, or has taken much of the `room` that it had. */
static bool is_worth_counting(const sj_sink *sink, size_t kept, size_t room) {
    const size_t rows = kept / sj_sink_row_bytes(sink);
    return (rows >= 8 * sink->input_rows && kept >= room / 16) || kept >= room / 4;
}

/* Called before `bytes` more output is kept. Asks for a count if the output may not fit, and holds
 * this thread back if memory would run out before the answer. */
static void note_growth(sj_sink *sink, size_t bytes) {
    enum { LEAST_BYTES = 16 << 20, PAUSE_MICROSECONDS = 500 };
    sj_job *job = sink->job;
    const size_t kept = atomic_fetch_add(&sink->kept_bytes, bytes) + bytes;
    if (kept < sj_max(sink->input_rows * sj_sink_row_bytes(sink), LEAST_BYTES) ||
        sink->count == SJ_COUNT_OVER)
        return;
    const size_t unused = sj_budget_balance(job->budget).unused;
    if (is_worth_counting(sink, kept, kept + unused))
        atomic_compare_exchange_strong(&sink->count, &(sj_count_state){SJ_COUNT_UNNEEDED},
                                       SJ_COUNT_WANTED);
    while (sink->count == SJ_COUNT_WANTED && kept > unused / 2 && sj_job_alive(job))
        usleep(PAUSE_MICROSECONDS);
}

static bool open_chunk(sj_output *output, sj_output_queue *queue, const uint32_t *const rows[2]) {
    sj_sink *sink = output->sink;
    /* A multiple of this many rows keeps each of a chunk's arrays aligned to a cache line. */
    enum { ROWS_PER_LINE = SJ_LINE / sizeof(uint32_t) };
    const size_t payload_bytes = sj_payload_bytes(sink->payloads[SJ_LEFT]);
    const size_t row_bytes =
        (rows[SJ_LEFT] && rows[SJ_RIGHT] ? 2 : 1) * (sizeof(uint32_t) + payload_bytes);
    if (!queue->open)
        queue->next_bytes = sj_clamp(sink->expected_rows * row_bytes, SMALLEST_CHUNK_BYTES,
                                     LARGEST_FIRST_CHUNK_BYTES);
    queue->next_bytes = sj_max(queue->next_bytes, ROWS_PER_LINE * row_bytes);
    note_growth(sink, queue->next_bytes);
    sj_chunk *chunk = sj_arena_allocate(output->arena, sizeof *chunk);
    if (!chunk || sj_failed(&sink->job->outcome))
        return false;
    sj_slab *slab = sj_budget_take(sink->job->budget, queue->next_bytes, output->arena->node);
    if (!slab)
        return false;
    slab->next = output->slabs;
    output->slabs = slab;
    queue->next_bytes = sj_min(slab->size * 2, SJ_HUGE_PAGE);

    const size_t capacity = slab->size / row_bytes / ROWS_PER_LINE * ROWS_PER_LINE;
    *chunk =
        (sj_chunk){output->chunks, .capacity = capacity, .is_large = slab->size >= SJ_HUGE_PAGE};
    char *space = sj_slab_use(slab);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (rows[side]) {
            chunk->rows[side] = (uint32_t *)space;
            space += capacity * sizeof(uint32_t);
        }
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (rows[side] && payload_bytes) {
            chunk->payloads[side] = space;
            space += capacity * payload_bytes;
        }
    output->chunks = queue->open = chunk;
    return true;
}

static void collect(sj_output *output, sj_output_queue *queue, const sj_delivery *delivery) {
    const uint32_t *const rows[2] = {delivery->pairs.left, delivery->pairs.right};
    const size_t count = delivery->pairs.count;
    for (size_t done = 0, n = 0; done < count; done += n) {
        if ((!queue->open || queue->open->count == queue->open->capacity) &&
            !open_chunk(output, queue, rows))
            return;
        sj_chunk *chunk = queue->open;
        n = sj_min(count - done, chunk->capacity - chunk->count);
        /* A small result should stay in the cache for its reader. A large one is written past the
         * cache, where it would only evict the tables. */
        const bool large = chunk->is_large;
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
            if (rows[side] && large)
                output->sink->simd->stream(chunk->rows[side] + chunk->count, rows[side] + done, n);
            else if (rows[side])
                memcpy(chunk->rows[side] + chunk->count, rows[side] + done, n * sizeof(uint32_t));
            const sj_payload *payload = delivery->payloads[side];
            if (chunk->payloads[side])
                sj_payload_copy(payload, delivery->carried[side] + done, n,
                                (char *[]){chunk->payloads[side] + chunk->count * payload->width},
                                large);
        }
        chunk->count += n;
    }
}

static void deliver(sj_output *output, sj_output_queue *queue, const uint32_t *const rows[2],
                    size_t n) {
    sj_sink *sink = output->sink;
    if (!sj_job_alive(sink->job))
        return;
    uint32_t origins[2][SJ_MOST_EMITTED];
    const sj_delivery delivery = {
        {sj_payload_origins(output->payloads[SJ_LEFT], rows[SJ_LEFT], n, origins[SJ_LEFT]),
         sj_payload_origins(output->payloads[SJ_RIGHT], rows[SJ_RIGHT], n, origins[SJ_RIGHT]), n},
        output->payloads,
        rows};
    const sj_options *options = sink->options;
    if (options->on_pairs && !options->on_pairs(options->state, &delivery.pairs, output->thread)) {
        sj_fail(&sink->job->outcome, SJ_CANCELLED, "cancelled by on_pairs");
    } else if (sink->consumer.take) {
        note_growth(sink, n * sink->consumer.row_bytes);
        if (!sink->consumer.take(sink->consumer.state, &delivery, output->worker))
            sj_fail(&sink->job->outcome, SJ_NO_MEMORY, "out of memory");
    } else if (sink->mode == SJ_COLLECT) {
        collect(output, queue, &delivery);
    }
}

static void deliver_waiting(sj_output *output, sj_output_queue *queue) {
    const uint32_t *const rows[2] = {queue->waiting[SJ_LEFT], queue->waiting[SJ_RIGHT]};
    if (queue->waiting_count)
        deliver(output, queue, rows, queue->waiting_count);
    queue->waiting_count = 0;
}

void sj_output_add(sj_output *output, const uint32_t *const rows[2], size_t n) {
    output->rows += n;
    if (output->sink->mode == SJ_COUNT_ONLY || n == 0)
        return;
    sj_output_queue *queue = &output->queues[!rows[SJ_LEFT] ? 2 : !rows[SJ_RIGHT]];
    /* Rows with payloads cannot wait, since the next ones may have theirs elsewhere. */
    if (n >= SMALL_BATCH || output->payloads[SJ_LEFT]) {
        deliver(output, queue, rows, n);
        return;
    }
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        if (!rows[side])
            continue;
        if (!queue->waiting[side])
            queue->waiting[side] =
                sj_arena_allocate(output->arena, (SJ_BATCH + SMALL_BATCH) * sizeof(uint32_t));
        if (!queue->waiting[side])
            return;
        memcpy(queue->waiting[side] + queue->waiting_count, rows[side], n * sizeof(uint32_t));
    }
    queue->waiting_count += n;
    if (queue->waiting_count >= SJ_BATCH)
        deliver_waiting(output, queue);
}

void sj_output_drain(sj_output *output, sj_probe_cursor *cursor) {
    for (sj_emitted emitted; sj_probe_next(cursor, &emitted);)
        sj_output_add(output, emitted.rows, emitted.count);
}

void sj_output_flush(sj_output *output) {
    for (size_t i = 0; i < SJ_COUNT(output->queues); i++)
        deliver_waiting(output, &output->queues[i]);
    output->sink->simd->fence();
}
