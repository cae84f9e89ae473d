#include "gather/locate.h"

bool sj_locations_init(sj_locations *locations, size_t capacity, sj_arena *arena) {
    const size_t bytes = (capacity + SJ_LEAD + SJ_SLACK) * sizeof(uint32_t);
    locations->rows = sj_arena_allocate(arena, bytes);
    locations->chunks = sj_arena_allocate(arena, bytes);
    locations->present = sj_arena_allocate(arena, sj_round_up(capacity, SJ_BATCH) / 8);
    return locations->rows && locations->chunks && locations->present;
}

static void pad_ends(const sj_locations *locations) {
    memset(locations->rows + locations->count, 0, SJ_LEAD * sizeof(uint32_t));
    memset(locations->chunks + locations->count, 0, SJ_LEAD * sizeof(uint32_t));
}

static void find_present(const sj_locations *locations, const sj_primitives *simd) {
    for (size_t first = 0; first < locations->count; first += SJ_BATCH) {
        sj_mask mask = {0};
        simd->equals(locations->rows + first, sj_min(locations->count - first, SJ_BATCH), SJ_NO_ROW,
                     &mask);
        sj_mask_invert(&mask);
        memcpy(locations->present + first / 8, mask.bytes, sizeof mask);
    }
}

/* The least range that holds these rows. It ends past SJ_NO_ROW if one is missing. */
static sj_range bounds_of(const uint32_t *rows, size_t n, const sj_primitives *simd) {
    uint64_t bounds[2] = {UINT32_MAX, 0};
    simd->range(4, rows, n, 0, bounds);
    return (sj_range){bounds[0], bounds[1] + 1};
}

/* The one chunk that holds all rows within these bounds, or SJ_MISS. */
static uint32_t only_chunk(const sj_source *source, sj_range bounds) {
    if (!source || source->input->chunks == 1)
        return 0;
    if (bounds.end > SJ_NO_ROW)
        return SJ_MISS;
    const size_t chunk = sj_source_chunk(source, bounds.begin);
    return bounds.end <= source->starts[chunk + 1] ? (uint32_t)chunk : SJ_MISS;
}

void sj_locate(sj_locations *locations, size_t count, const sj_source *source,
               const sj_primitives *simd) {
    uint32_t *const rows = locations->rows, *const chunks = locations->chunks;
    const sj_range bounds = bounds_of(rows, count, simd);
    locations->count = count;
    locations->padded = bounds.end > SJ_NO_ROW;
    locations->chunk = only_chunk(source, bounds);
    locations->one_chunk = !locations->padded && locations->chunk != SJ_MISS;
    pad_ends(locations);
    if (locations->one_chunk)
        return;
    if (locations->padded)
        find_present(locations, simd);
    /* Ascending rows cross into another chunk in few of their batches, so each is tried by itself.
     */
    const uint32_t missing = source ? (uint32_t)source->input->chunks : 1;
    for (size_t first = 0; first < count; first += SJ_BATCH) {
        const size_t end = sj_min(count, first + SJ_BATCH);
        const uint32_t chunk = only_chunk(source, bounds_of(rows + first, end - first, simd));
        if (chunk != SJ_MISS)
            for (size_t i = first; i < end; i++) {
                chunks[i] = rows[i] == SJ_NO_ROW ? missing : chunk;
                rows[i] = rows[i] == SJ_NO_ROW ? 0 : rows[i];
            }
        else
            for (size_t i = first; i < end; i++) {
                const uint32_t absent = 0U - (rows[i] == SJ_NO_ROW);
                rows[i] &= ~absent;
                chunks[i] =
                    (absent & missing) | (~absent & (uint32_t)sj_source_chunk(source, rows[i]));
            }
    }
}

void sj_locate_either(sj_locations *either, const sj_locations *left, const sj_locations *right,
                      size_t left_chunks) {
    either->count = left->count;
    either->one_chunk = either->padded = false;
    for (size_t i = 0; i < either->count; i++) {
        const bool has_left = !left->padded || sj_bit(left->present, i);
        either->rows[i] = (has_left ? left : right)->rows[i];
        either->chunks[i] =
            has_left ? sj_chunk_of(left, i) : (uint32_t)left_chunks + sj_chunk_of(right, i);
    }
    pad_ends(either);
}
