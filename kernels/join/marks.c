#include "join/marks.h"

/* With no more sets than this, the marks stay small beside their table. */
enum { MOST_SETS = 16 };

bool sj_marks_init(sj_marks *marks, size_t count, unsigned threads, sj_arena *arena) {
    const unsigned sets = (unsigned)sj_clamp(threads, 1, MOST_SETS);
    const size_t stride = sj_round_up(count, SJ_LINE);
    *marks = (sj_marks){sj_arena_allocate(arena, sets * stride), stride, sets, sets != threads};
    return marks->bytes != NULL;
}

void sj_marks_clear(const sj_marks *marks, size_t begin, size_t end) {
    for (size_t set = 0; set < marks->sets; set++)
        memset((void *)(marks->bytes + set * marks->stride + begin), 0, end - begin);
}

void sj_marks_set(const sj_marks *marks, unsigned thread, const uint32_t *positions, size_t n) {
    atomic_uchar *const set = marks->bytes + thread % marks->sets * marks->stride;
    /* In a shared set, reading first lets every thread keep a popular key's line in its cache. */
    const bool shared = marks->shared;
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++)
        if (!shared || !atomic_load_explicit(&set[positions[i]], memory_order_relaxed))
            atomic_store_explicit(&set[positions[i]], 1, memory_order_relaxed);
}

void sj_marks_read(const sj_marks *marks, size_t first, size_t n, sj_mask *mask) {
    /* Multiplying by this gathers the lowest bit of each of a word's bytes into its highest byte.
     */
    const uint64_t gather_bits = UINT64_C(0x0102040810204080);
    sj_mask_fill(mask, false);
    for (size_t set = 0; set < marks->sets; set++) {
        uint64_t words[SJ_BATCH / 8] = {0};
        memcpy(words, (const void *)(marks->bytes + set * marks->stride + first), n);
        for (size_t i = 0; i < SJ_COUNT(words); i++)
            mask->bytes[i] |= (uint8_t)(words[i] * gather_bits >> 56);
    }
}
