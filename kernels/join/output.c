#include "join/output.h"

#include "base/pages.h"

enum {
    SMALL_BATCH = SJ_BATCH / 2, /* too short to pay for a callback or a streaming copy */
    SMALLEST_CHUNK_BYTES = 32 << 10,
    LARGEST_FIRST_CHUNK_BYTES = 256 << 10,
};
_Static_assert(SJ_LONGEST_CHUNK * sizeof(uint32_t) == SJ_HUGE_PAGE, "a chunk is one huge page");

static bool open_chunk(sj_output *output, sj_output_lane *lane, const uint32_t *const rows[2]) {
    const sj_sink *sink = output->sink;
    const size_t row_bytes = (rows[SJ_LEFT] && rows[SJ_RIGHT] ? 2 : 1) * sizeof(uint32_t);
    if (!lane->open)
        lane->next_bytes = sj_clamp(sink->expected_rows * row_bytes, SMALLEST_CHUNK_BYTES,
                                    LARGEST_FIRST_CHUNK_BYTES);
    sink->on_growth(sink->owner, lane->next_bytes);
    sj_chunk *chunk = sj_arena_allocate(output->arena, sizeof *chunk);
    sj_slab *slab = chunk && !sj_failed(&sink->job->outcome)
                        ? sj_budget_take(sink->job->budget, lane->next_bytes, output->arena->node)
                        : NULL;
    if (!slab)
        return false;
    slab->next = output->slabs;
    output->slabs = slab;
    lane->next_bytes = sj_min(slab->size * 2, SJ_HUGE_PAGE);

    *chunk = (sj_chunk){.next = output->chunks, .capacity = slab->size / row_bytes};
    uint32_t *space = sj_slab_use(slab);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (rows[side]) {
            chunk->rows[side] = space;
            space += chunk->capacity;
        }
    output->chunks = lane->open = chunk;
    return true;
}

static void collect(sj_output *output, sj_output_lane *lane, const uint32_t *const rows[2],
                    size_t count) {
    for (size_t done = 0, n = 0; done < count; done += n) {
        if ((!lane->open || lane->open->count == lane->open->capacity) &&
            !open_chunk(output, lane, rows))
            return;
        sj_chunk *chunk = lane->open;
        n = sj_min(count - done, chunk->capacity - chunk->count);
        /* A small result stays in the cache for its reader; a large one would only evict tables. */
        const bool large = chunk->capacity >= SJ_LONGEST_CHUNK / 2;
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
            if (rows[side] && large)
                output->sink->simd->stream(chunk->rows[side] + chunk->count, rows[side] + done, n);
            else if (rows[side])
                memcpy(chunk->rows[side] + chunk->count, rows[side] + done, n * sizeof(uint32_t));
        }
        chunk->count += n;
    }
}

static void relay(const sj_output *output, const sj_pairs *pairs) {
    const sj_sink *sink = output->sink;
    sink->on_growth(sink->owner, pairs->count * sink->relay.row_bytes);
    if (!sink->relay.take(sink->relay.state, pairs, output->worker))
        sj_fail(&sink->job->outcome, SJ_NO_MEMORY, "out of memory");
}

static void deliver(sj_output *output, sj_output_lane *lane, const uint32_t *const rows[2],
                    size_t n) {
    const sj_sink *sink = output->sink;
    const sj_pairs pairs = {rows[SJ_LEFT], rows[SJ_RIGHT], n};
    if (!sj_job_alive(sink->job))
        return;
    if (sink->options->on_pairs &&
        !sink->options->on_pairs(sink->options->state, &pairs, output->thread))
        sj_fail(&sink->job->outcome, SJ_CANCELLED, "cancelled by on_pairs");
    else if (sink->relay.take)
        relay(output, &pairs);
    else if (sink->mode == SJ_COLLECT)
        collect(output, lane, rows, n);
}

static void deliver_waiting(sj_output *output, sj_output_lane *lane) {
    const uint32_t *const rows[2] = {lane->waiting[SJ_LEFT], lane->waiting[SJ_RIGHT]};
    if (lane->waiting_count)
        deliver(output, lane, rows, lane->waiting_count);
    lane->waiting_count = 0;
}

void sj_output_add(sj_output *output, const uint32_t *const rows[2], size_t n) {
    output->rows += n;
    if (output->sink->mode == SJ_COUNT_ONLY || n == 0)
        return;
    sj_output_lane *lane = &output->lanes[!rows[SJ_LEFT] ? 2 : !rows[SJ_RIGHT]];
    if (n >= SMALL_BATCH) {
        deliver(output, lane, rows, n);
        return;
    }
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        if (!rows[side])
            continue;
        if (!lane->waiting[side])
            lane->waiting[side] =
                sj_arena_allocate(output->arena, (SJ_BATCH + SMALL_BATCH) * sizeof(uint32_t));
        if (!lane->waiting[side])
            return;
        memcpy(lane->waiting[side] + lane->waiting_count, rows[side], n * sizeof(uint32_t));
    }
    lane->waiting_count += n;
    if (lane->waiting_count >= SJ_BATCH)
        deliver_waiting(output, lane);
}

void sj_output_flush(sj_output *output) {
    for (size_t i = 0; i < SJ_COUNT(output->lanes); i++)
        deliver_waiting(output, &output->lanes[i]);
    output->sink->simd->fence();
}
