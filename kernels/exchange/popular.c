#include "exchange/popular.h"

#include "keys/sample.h"

enum {
    HITS_AT_THRESHOLD = 16, /* the sample is sized for this many */
    LEAST_HITS = 8,         /* fewer could be chance */
    LEAST_SAMPLE = 4096,
    ROWS_PER_SAMPLED = 128, /* beyond LEAST_SAMPLE; keeps the search to a few percent of a join */
};

typedef struct {
    uint64_t code;
    uint32_t hits;
    uint32_t first_row, last_row;
} tally;

typedef struct {
    sj_index index;
    tally *tallies;
    size_t distinct;
    sj_codes codes; /* sampled rows that wait for a full batch */
    uint32_t rows[SJ_BATCH];
    size_t waiting;
} census;

static void count_waiting(census *self) {
    uint32_t ids[SJ_BATCH];
    self->distinct +=
        sj_index_insert(&self->index, 0, (sj_batch){&self->codes, NULL, self->waiting},
                        (uint32_t)self->distinct, ids);
    for (size_t i = 0; i < self->waiting; i++) {
        tally *key = &self->tallies[ids[i]];
        key->code = sj_code_at(&self->codes, i, self->index.shape.width);
        key->first_row = key->hits++ ? key->first_row : self->rows[i];
        key->last_row = self->rows[i];
    }
    self->waiting = 0;
}

/* Returns the number of rows looked at. */
static size_t take_sample(census *self, sj_encoder *encoder, const sj_keys *keys, sj_side side,
                          size_t runs) {
    size_t sampled = 0;
    for (size_t run = 0; run < runs; run++) {
        sj_row_range range = sj_sample_run(keys->sources[side].rows, runs, run);
        sampled += range.end - range.begin;
        if (self->waiting + SJ_SAMPLE_RUN > SJ_BATCH)
            count_waiting(self);
        while (range.begin < range.end) {
            const sj_batch batch =
                sj_encode(encoder, keys, side, &range.begin, range.end, false).batch;
            for (size_t i = 0; i < batch.count; i++, self->waiting++) {
                sj_set_code(&self->codes, self->waiting, keys->width,
                            sj_code_at(batch.codes, i, keys->width));
                self->rows[self->waiting] = batch.rows[i];
            }
        }
    }
    count_waiting(self);
    return sampled;
}

void sj_find_popular(const sj_keys *keys, sj_side side, double share, sj_popular_list *list,
                     sj_arena *arena) {
    const size_t rows = keys->sources[side].rows, affordable = rows / ROWS_PER_SAMPLED;
    const double needed = HITS_AT_THRESHOLD / share;
    const size_t wanted = needed < (double)affordable ? (size_t)needed : affordable;
    const size_t runs = sj_sample_runs(rows, sj_max(wanted, LEAST_SAMPLE));
    const size_t most = runs * SJ_SAMPLE_RUN;

    const sj_index_shape shape = {.simd = keys->simd, .width = keys->width, .l2_bytes = SIZE_MAX};
    census self = {.tallies = sj_arena_zeroed(arena, most * sizeof(tally))};
    sj_encoder *encoder = sj_arena_allocate(arena, sizeof *encoder);
    sj_popular_key *grown =
        sj_arena_allocate(arena, (list->count + most / LEAST_HITS) * sizeof *grown);
    if (!self.tallies || !encoder || !grown || !sj_index_init(&self.index, shape, most, arena))
        return;
    sj_index_clear(&self.index, 0);
    const double sampled = (double)take_sample(&self, encoder, keys, side, runs);

    for (size_t i = 0; i < list->count; i++)
        grown[i] = list->keys[i];
    list->keys = grown;
    for (const tally *key = self.tallies; key < self.tallies + self.distinct; key++) {
        /* In sorted input any key with a few rows can fill one run, so it must be seen in two. */
        if (key->hits >= LEAST_HITS && key->hits >= share * sampled &&
            key->last_row - key->first_row >= SJ_SAMPLE_RUN)
            grown[list->count++] = (sj_popular_key){
                .code = key->code, .rows = key->hits / sampled * (double)rows, .spread = side};
    }
}
