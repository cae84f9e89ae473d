#include "index/filter.h"

#include "base/hash.h"

/* At eight bits a key, about one absent key in twenty passes the filter. A small filter can afford
 * a whole word for each key, up to SMALL_WORDS. */
enum { KEYS_PER_WORD = 4, SMALL_WORDS = 16 << 10 };

static size_t words_for(size_t keys) {
    return sj_max(keys / KEYS_PER_WORD, sj_min(keys, SMALL_WORDS));
}

size_t sj_filter_bytes(size_t keys) {
    return words_for(keys) * sizeof(uint32_t);
}

bool sj_filter_init(sj_filter *filter, const sj_primitives *simd, size_t width, size_t keys,
                    size_t segments, sj_arena *arena) {
    const size_t segment_words = words_for(keys) / segments + 1;
    uint32_t *words = sj_arena_allocate(arena, segment_words * segments * sizeof *words);
    *filter = (sj_filter){simd, width, words, (uint32_t)segment_words, (uint32_t)segments};
    return words != NULL;
}

void sj_filter_clear(const sj_filter *filter, size_t segment) {
    memset(filter->words + segment * filter->segment_words, 0,
           filter->segment_words * sizeof *filter->words);
}

void sj_filter_add(const sj_filter *filter, sj_batch batch) {
    uint32_t positions[SJ_BATCH + SJ_SLACK], *const words = filter->words;
    const size_t width = filter->width;
    filter->simd->scale(width, batch.codes, batch.count, 1,
                        filter->segment_words * filter->segments, 1, positions);
    for (size_t i = 0; i < batch.count; i++) {
        sj_prefetch(batch.ahead.from, i * width);
        words[positions[i]] |= sj_filter_pattern(sj_load(sj_advance(batch.codes, i, width), 0, 4));
    }
}

size_t sj_filter_test(const sj_filter *filter, sj_batch batch, sj_mask *passed) {
    uint32_t words[SJ_BATCH + SJ_SLACK];
    filter->simd->gather(filter->width, filter->words, 1, filter->segment_words * filter->segments,
                         batch, words);
    return filter->simd->covers(filter->width, words, batch.codes, batch.count, passed);
}
