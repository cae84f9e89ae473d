/* Finding popular keys: from a sample of the rows or, in a forecast, from their exact counts. */
#include "exchange/strategy.h"

enum {
    /* The sample is sized so that a key with just the share has this many rows in it. */
    HITS_AT_THRESHOLD = 16,
    LEAST_HITS = 8, /* a key with fewer rows in the sample may have them by chance */
    LEAST_SAMPLE = 4096,
    ROWS_PER_SAMPLED = 128, /* caps a larger sample, at a few percent of a join's time */
};

typedef struct {
    uint64_t code;
    uint32_t hits;
    uint32_t first_row, last_row;
} sampled_key;

bool sj_popular_reserve(sj_popular_list *list, size_t more, sj_arena *arena) {
    sj_popular_key *grown = sj_arena_allocate(arena, (list->count + more) * sizeof *grown);
    if (!grown)
        return false;
    for (size_t i = 0; i < list->count; i++)
        grown[i] = list->keys[i];
    list->keys = grown;
    return true;
}

static void find_in_census(const sj_planning *planning, sj_side side, double share,
                           sj_popular_list *list) {
    if (!sj_popular_reserve(list, planning->counted_count, planning->arena))
        return;
    for (size_t i = 0; i < planning->counted_count; i++) {
        const sj_counted_key *key = &planning->counted[i];
        const double rows = (double)key->summary.rows[side];
        if (rows >= LEAST_HITS && rows >= share * (double)planning->rows[side])
            list->keys[list->count++] =
                (sj_popular_key){key->code, rows, side, planning->options->dop};
    }
}

static void find_in_sample(const sj_planning *planning, sj_side side, double share,
                           sj_popular_list *list) {
    const sj_codec *codec = planning->codec;
    sj_arena *arena = planning->arena;
    const size_t rows = planning->rows[side], affordable = rows / ROWS_PER_SAMPLED;
    const double needed = HITS_AT_THRESHOLD / share;
    const size_t wanted = needed < (double)affordable ? (size_t)needed : affordable;
    sj_side_sample taken;
    if (!sj_sample_side(planning, side, sj_max(wanted, LEAST_SAMPLE), &taken))
        return;
    const sj_sample sample = taken.all;

    sj_index index;
    size_t distinct = 0;
    const uint32_t *ids = sj_index_number(&index, codec->simd, codec->width, sample.batch.codes,
                                          sample.batch.count, &distinct, arena);
    sampled_key *seen = sj_arena_zeroed(arena, distinct * sizeof *seen);
    if (!ids || !seen || !sj_popular_reserve(list, sample.batch.count / LEAST_HITS, arena))
        return;
    for (size_t i = 0; i < sample.batch.count; i++) {
        sampled_key *key = &seen[ids[i]];
        key->code = sj_code_at(sample.batch.codes, i, codec->width);
        key->first_row = key->hits++ ? key->first_row : sample.batch.rows[i];
        key->last_row = sample.batch.rows[i];
    }

    const double sampled = (double)sample.sampled_rows;
    for (const sampled_key *key = seen; key < seen + distinct; key++) {
        /* The sample is made of short stretches of rows. In sorted input even a rare key can fill
         * one stretch, so a popular key must be seen in two. */
        if (key->hits >= LEAST_HITS && key->hits >= share * sampled &&
            key->last_row - key->first_row >= SJ_SAMPLE_STRETCH)
            list->keys[list->count++] = (sj_popular_key){
                key->code, key->hits / sampled * (double)rows, side, planning->options->dop};
    }
}

void sj_find_popular(const sj_planning *planning, sj_side side, double share,
                     sj_popular_list *list) {
    (planning->forecasting ? find_in_census : find_in_sample)(planning, side, share, list);
}

sj_popular_list sj_find_worth_spreading(const sj_planning *planning) {
    sj_popular_list list = {0};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        sj_find_popular(planning, side, SJ_WORTH_SPREADING / planning->options->dop, &list);
    return list;
}
