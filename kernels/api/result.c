#include "api/result.h"

/* The workers' statistics and the chunk list, or a chain's statistics, follow in the same block. */
typedef struct {
    sj_result result; /* first: the public pointer casts back */
    atomic_size_t references;
    sj_memory *memory;
    sj_slab *slabs;
    size_t bytes;
    sj_result *parts[SJ_MAX_TABLES]; /* of a chain */
} owned_result;

double sj_overload_of(const sj_stats *stats) {
    uint64_t heaviest = 0;
    for (unsigned w = 0; w < stats->dop; w++)
        heaviest = sj_max(heaviest, stats->workers[w].load);
    const uint64_t work =
        stats->input_rows[SJ_LEFT] + stats->input_rows[SJ_RIGHT] + stats->output_rows;
    return work ? (double)heaviest * stats->dop / (double)work : 1;
}

/* Completes the statistics with what was asked for, and with the sums over the workers. */
static void summarise(const sj_call *call, sj_stats *stats, sj_worker_stats *workers) {
    const sj_request *request = &call->request;
    const sj_pool *pool = request->pool;
    *stats = call->stats;
    if (request->mode != SJ_PROFILE_ONLY)
        stats->algorithm = request->options.algorithm == SJ_ALGORITHM_MERGE ? SJ_ALGORITHM_MERGE
                           : stats->partitions > 1                          ? SJ_ALGORITHM_RADIX
                                                                            : SJ_ALGORITHM_HASH;
    stats->isa = request->simd->isa;
    stats->build = request->build;
    stats->threads = request->options.threads;
    stats->dop = request->options.dop;
    stats->workers = workers;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        stats->input_rows[side] = request->rows[side];
        stats->row_bytes[side] = sj_team_row_bytes(&call->team, side);
    }

    for (sj_worker_stats *worker = workers; worker < workers + stats->dop; worker++) {
        *worker = call->team.workers[worker - workers];
        worker->cpu =
            pool && pool->pinned ? sj_topology_place(pool->topology, worker->thread).cpu : -1;
        worker->load = sj_load_of(worker);
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {

            worker->bytes_sent += worker->rows_sent[side] * stats->row_bytes[side];
            worker->bytes_received += worker->rows_received[side] * stats->row_bytes[side];
        }
        stats->output_rows += worker->rows_out;
        stats->comparisons += worker->comparisons;
    }
    stats->overload = sj_overload_of(stats);
}

/* Lists the chunks backwards, since each thread has its newest first. */
static void take_output(owned_result *self, sj_call *call, sj_pairs *pairs, const void **payloads) {
    size_t at = self->result.chunk_count;
    for (unsigned t = call->team.job.threads; t-- > 0;) {
        sj_output *output = &call->team.threads[t].output;
        for (const sj_chunk *chunk = output->chunks; chunk; chunk = chunk->next) {
            pairs[--at] = (sj_pairs){chunk->rows[SJ_LEFT], chunk->rows[SJ_RIGHT], chunk->count};
            payloads[2 * at] = chunk->payloads[SJ_LEFT];
            payloads[2 * at + 1] = chunk->payloads[SJ_RIGHT];
        }
        while (output->slabs)
            sj_slab_move(&output->slabs, &self->slabs);
    }
}

/* A result with `more_bytes` after it, which takes over what is in `kept`. */
static owned_result *create(sj_arena *kept, size_t more_bytes) {
    const size_t bytes = sizeof(owned_result) + more_bytes;
    owned_result *self = sj_memory_allocate(kept->budget->memory, bytes);
    if (!self) {
        sj_fail(kept->budget->outcome, SJ_NO_MEMORY, "out of memory allocating %zu bytes", bytes);
        return NULL;
    }
    atomic_init(&self->references, 1);
    self->memory = sj_memory_share(kept->budget->memory);
    self->bytes = bytes;
    self->slabs = kept->slabs;
    kept->slabs = NULL;
    return self;
}

sj_result *sj_result_for_chain(sj_result *const *joins, size_t count, sj_input rows,
                               sj_arena *kept) {
    owned_result *self = create(kept, count * sizeof(sj_stats));
    if (!self)
        return NULL;
    sj_stats *each = (sj_stats *)(self + 1), *all = &self->result.stats;
    self->result = (sj_result){joins[count - 1]->stats, .rows = rows, .joins = each};
    for (size_t i = 0; i < count; i++) {
        self->parts[i] = sj_result_share(joins[i]);
        each[i] = joins[i]->stats;
        all->overload = each[i].overload > all->overload ? each[i].overload : all->overload;
    }
    return &self->result;
}

sj_result *sj_result_create(sj_call *call) {
    if (sj_failed(&call->team.job.outcome))
        return NULL;
    size_t chunks = 0;
    const sj_team *team = &call->team;
    for (unsigned t = 0; t < team->job.threads; t++)
        for (const sj_chunk *chunk = team->threads[t].output.chunks; chunk; chunk = chunk->next)
            chunks++;
    const unsigned dop = call->request.options.dop;
    owned_result *self = create(&call->kept, dop * sizeof(sj_worker_stats) +
                                                 chunks * (sizeof(sj_pairs) + 2 * sizeof(void *)));
    if (!self)
        return NULL;
    sj_worker_stats *workers = (sj_worker_stats *)(self + 1);
    sj_pairs *pairs = (sj_pairs *)(workers + dop);
    self->result.chunks = pairs;
    self->result.chunk_count = chunks;
    const void **payloads = (const void **)(pairs + chunks);
    self->result.payloads = team->sink.payloads[SJ_LEFT] ? payloads : NULL;
    take_output(self, call, pairs, payloads);
    summarise(call, &self->result.stats, workers);
    return &self->result;
}

sj_slab *sj_result_take_slabs(sj_result *result) {
    sj_slab *slabs = ((owned_result *)result)->slabs;
    ((owned_result *)result)->slabs = NULL;
    return slabs;
}

sj_result *sj_result_share(sj_result *result) {
    atomic_fetch_add(&((owned_result *)result)->references, 1);
    return result;
}

// NOLINTNEXTLINE(misc-no-recursion): a chain's parts have none of their own
void sj_result_release(sj_result *result) {
    owned_result *self = (owned_result *)result;
    if (!self || atomic_fetch_sub(&self->references, 1) > 1)
        return;
    for (sj_result **part = self->parts; *part; part++)
        sj_result_release(*part);
    sj_memory *memory = self->memory;
    sj_memory_recycle(memory, self->slabs);
    sj_memory_free(memory, self, self->bytes);
    sj_memory_drop(memory);
}
