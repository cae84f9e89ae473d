#include "join/partners.h"

_Static_assert(SJ_MISS == SJ_NO_ROW, "a miss is kept as it is, and then means no partner");

/* Moves the values that the masks select to the front. */
static void close_gaps(uint32_t *values, const sj_mask *masks, size_t count,
                       const sj_primitives *simd) {
    for (size_t first = 0, kept = 0; first < count; first += SJ_BATCH)
        kept += simd->compress(4, values + first, &masks[first / SJ_BATCH],
                               sj_min(count - first, SJ_BATCH), values + kept);
}

void sj_partners_keep(const sj_partners *partners, size_t block, const sj_rule *rule,
                      uint32_t *found, const sj_primitives *simd, sj_arena *arena) {
    const sj_range range = sj_partner_block_rows(partners, block);
    const size_t rows = range.end - range.begin, batches = sj_divide_up(rows, SJ_BATCH);
    const bool keeps_misses = rule->unmatched[partners->side];
    const bool keeps_hits = rule->pairs || rule->matched[partners->side];
    sj_mask masks[SJ_PARTNER_BLOCK / SJ_BATCH] = {0};
    size_t misses = 0;
    for (size_t b = 0; b < batches; b++) {
        const size_t first = b * SJ_BATCH;
        misses += simd->equals(found + first, sj_min(rows - first, SJ_BATCH), SJ_MISS, &masks[b]);
        if (keeps_hits)
            sj_mask_invert(&masks[b]);
    }

    sj_partner_block *kept = &partners->blocks[block];
    *kept = (sj_partner_block){(keeps_hits ? rows - misses : 0) + (keeps_misses ? misses : 0)};
    kept->padded = kept->count && (!rule->pairs || (keeps_misses && misses));
    if (kept->count && kept->count < rows) {
        sj_mask *present = sj_arena_allocate(arena, batches * sizeof *present);
        kept->present = present ? memcpy(present, masks, batches * sizeof *present) : NULL;
        if (rule->pairs)
            close_gaps(found, masks, rows, simd);
    }
    if (!kept->count || !rule->pairs)
        return;
    uint32_t *listed = sj_arena_allocate(arena, kept->count * sizeof *listed);
    kept->partners = listed;
    /* A short side's partners should stay in the cache for their reader. */
    if (listed && sj_partner_block_count(partners) > 64)
        simd->stream(listed, found, kept->count);
    else if (listed)
        memcpy(listed, found, kept->count * sizeof *listed);
}

void sj_partners_own_rows(const sj_partners *partners, size_t block, size_t skipped, size_t n,
                          const sj_primitives *simd, uint32_t *rows) {
    const sj_range range = sj_partner_block_rows(partners, block);
    const sj_mask *mask = partners->blocks[block].present;
    if (!mask) {
        simd->iota((uint32_t)(range.begin + skipped), n, rows);
        return;
    }
    for (size_t first = range.begin, done = 0; done < n; first += SJ_BATCH, mask++) {
        const size_t length = sj_min(range.end - first, SJ_BATCH);
        const size_t count = sj_mask_count(mask, length);
        if (skipped >= count) {
            skipped -= count;
            continue;
        }
        const size_t part = sj_min(count - skipped, n - done);
        uint32_t all[SJ_BATCH + SJ_SLACK];
        simd->select(mask, (uint32_t)first, length, part == count ? rows + done : all);
        if (part < count)
            memcpy(rows + done, all + skipped, part * sizeof *rows);
        done += part;
        skipped = 0;
    }
}
