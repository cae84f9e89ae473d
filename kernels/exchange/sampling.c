/* What a strategy can learn of rows that lie with many workers. Over a network each rank has only
 * its own, so the ranks share what they find, and all of them plan the same route. */
#include "exchange/strategy.h"

static void sample_in_process(const sj_planning *planning, sj_side side, sj_side_sample *self) {
    const uint32_t dop = planning->options->dop;
    const size_t rows = planning->rows[side], *shards = side == SJ_LEFT ? planning->shards : NULL;
    const sj_batch batch = self->all.batch;
    for (size_t w = 0, at = 0, first = 0; w < dop; w++) {
        const size_t end = shards ? shards[w + 1] : sj_part_start(rows, w + 1, dop);
        while (at < batch.count && batch.rows[at] < end)
            at++;
        self->starts[w + 1] = at;
        self->sampled[w] =
            (double)(end - first) * (double)self->all.sampled_rows / (double)sj_max(rows, 1);
        first = end;
    }
}

/* A rank's share is the number of rows that it sampled, and then their codes. */
static bool merge_samples(const sj_planning *planning, sj_side_sample *self) {
    const size_t width = planning->codec->width, header = sizeof(uint64_t);
    const size_t size = self->all.batch.count * width;
    char *own = sj_arena_allocate(planning->arena, header + size);
    if (!own)
        return false;
    sj_store(own, 0, header, self->all.sampled_rows);
    if (size)
        memcpy(own + header, self->all.batch.codes, size);
    const sj_shares shares = sj_ranks_share(planning->ranks, own, header + size, planning->arena);
    if (!shares.bytes)
        return false;

    size_t count = 0, sampled = 0;
    for (uint32_t rank = 0; rank < planning->options->dop; rank++) {
        const char *share = shares.bytes + shares.starts[rank];
        const size_t bytes = shares.starts[rank + 1] - shares.starts[rank] - header;
        self->sampled[rank] = (double)sj_load(share, 0, header);
        sampled += sj_load(share, 0, header);
        memmove(shares.bytes + count * width, share + header, bytes);
        self->starts[rank + 1] = count += bytes / width;
    }
    uint32_t *positions =
        sj_arena_allocate(planning->arena, (count + SJ_SLACK) * sizeof *positions);
    if (!positions)
        return false;
    planning->codec->simd->iota(0, count, positions);
    self->all = (sj_sample){sj_batch_of(shares.bytes, positions, count), sampled};
    return true;
}

bool sj_sample_side(const sj_planning *planning, sj_side side, size_t wanted,
                    sj_side_sample *sample) {
    sj_arena *arena = planning->arena;
    const uint32_t dop = planning->options->dop;
    sj_encoder *encoder = sj_arena_allocate(arena, sizeof *encoder);
    sample->starts = sj_arena_zeroed(arena, (dop + 1) * sizeof *sample->starts);
    sample->sampled = sj_arena_allocate(arena, dop * sizeof *sample->sampled);
    if (!encoder || !sample->starts || !sample->sampled)
        return false;
    const size_t own = planning->codec->sources[side].rows;
    const size_t own_part = sj_divide_up(wanted * own, sj_max(planning->rows[side], 1));
    sample->all = sj_sample_take(encoder, planning->codec, side, own_part, arena);
    if (planning->ranks)
        return merge_samples(planning, sample);
    sample_in_process(planning, side, sample);
    return !sj_failed(planning->codec->outcome);
}

void sj_merge_statistics(const sj_planning *planning, sj_popular_list *list, bool nulls[2]) {
    if (!planning->ranks)
        return;
    const sj_shares keys = sj_ranks_share(planning->ranks, list->keys,
                                          list->count * sizeof *list->keys, planning->arena);
    const sj_shares flags = sj_ranks_share(planning->ranks, nulls, 2, planning->arena);
    if (!keys.bytes || !flags.bytes)
        return;
    const uint32_t dop = planning->options->dop;
    *list = (sj_popular_list){(sj_popular_key *)keys.bytes, keys.starts[dop] / sizeof *list->keys};
    for (size_t i = 0; i < flags.starts[dop]; i++)
        nulls[i % 2] |= flags.bytes[i] != 0;
}
