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

void sj_find_popular(const sj_keys *keys, sj_side side, double share, sj_popular_list *list,
                     sj_arena *arena) {
    const size_t rows = keys->sources[side].rows, affordable = rows / ROWS_PER_SAMPLED;
    const double needed = HITS_AT_THRESHOLD / share;
    const size_t wanted = needed < (double)affordable ? (size_t)needed : affordable;
    sj_encoder *encoder = sj_arena_allocate(arena, sizeof *encoder);
    if (!encoder)
        return;
    const sj_sample sample =
        sj_sample_take(encoder, keys, side, sj_max(wanted, LEAST_SAMPLE), arena);

    sj_index index;
    size_t distinct = 0;
    const uint32_t *ids =
        sj_index_number(&index, keys->simd, keys->width, sample.batch, &distinct, arena);
    tally *tallies = sj_arena_zeroed(arena, distinct * sizeof *tallies);
    sj_popular_key *grown =
        sj_arena_allocate(arena, (list->count + sample.batch.count / LEAST_HITS) * sizeof *grown);
    if (!ids || !tallies || !grown)
        return;
    for (size_t i = 0; i < sample.batch.count; i++) {
        tally *key = &tallies[ids[i]];
        key->code = sj_code_at(sample.batch.codes, i, keys->width);
        key->first_row = key->hits++ ? key->first_row : sample.batch.rows[i];
        key->last_row = sample.batch.rows[i];
    }

    for (size_t i = 0; i < list->count; i++)
        grown[i] = list->keys[i];
    list->keys = grown;
    const double sampled = (double)sample.looked_at;
    for (const tally *key = tallies; key < tallies + distinct; key++) {
        /* In sorted input any key with a few rows can fill one run, so it must be seen in two. */
        if (key->hits >= LEAST_HITS && key->hits >= share * sampled &&
            key->last_row - key->first_row >= SJ_SAMPLE_RUN)
            grown[list->count++] = (sj_popular_key){
                .code = key->code, .rows = key->hits / sampled * (double)rows, .spread = side};
    }
}
