#include "gather/locate.h"

bool sj_locations_init(sj_locations *locations, size_t capacity, sj_arena *arena) {
    const size_t bytes = (capacity + SJ_LEAD + SJ_SLACK) * sizeof(uint32_t);
    locations->rows = sj_arena_allocate(arena, bytes);
    locations->chunks = sj_arena_allocate(arena, bytes);
    locations->present = sj_arena_allocate(arena, sj_round_up(capacity, SJ_BATCH) / 8);
    return locations->rows && locations->chunks && locations->present;
}

static void pad_end(uint32_t *array, size_t count) {
    memset(array + count, 0, SJ_LEAD * sizeof *array);
}

static void make_one_stretch(sj_locations *locations, uint32_t chunk) {
    pad_end(locations->rows, locations->count);
    locations->stretches[0] = (sj_stretch){0, locations->count, chunk};
    locations->stretch_count = 1;
}

static void find_present(sj_locations *locations, const sj_primitives *simd) {
    size_t missing = 0;
    for (size_t first = 0; first < locations->count; first += SJ_BATCH) {
        sj_mask mask = {0};
        missing += simd->equals(locations->rows + first, sj_min(locations->count - first, SJ_BATCH),
                                SJ_NO_ROW, &mask);
        sj_mask_invert(&mask);
        memcpy(locations->present + first / 8, mask.bytes, sizeof mask);
    }
    locations->padded = missing > 0;
}

/* Looks at one unit of rows. Its chunk is SJ_MISS if they lie in several, or some are missing. */
static sj_stretch survey(const uint32_t *rows, sj_stretch unit, const sj_source *source,
                         const sj_primitives *simd, bool *padded) {
    uint64_t bounds[2] = {UINT32_MAX, 0};
    simd->range(4, rows + unit.first, unit.count, 0, bounds);
    *padded |= bounds[1] == SJ_NO_ROW;
    const size_t chunk =
        bounds[0] == SJ_NO_ROW ? source->input->chunks : sj_source_chunk(source, bounds[0]);
    const bool one_chunk = bounds[0] == SJ_NO_ROW || bounds[1] < source->starts[chunk + 1];
    unit.chunk = one_chunk ? (uint32_t)chunk : SJ_MISS;
    unit.dense = bounds[1] - bounds[0] < 2 * SJ_STRETCH_UNIT;
    return unit;
}

static void find_chunks(sj_locations *locations, sj_stretch stretch, const sj_source *source) {
    uint32_t *rows = locations->rows + stretch.first, *chunks = locations->chunks + stretch.first;
    const uint32_t missing = (uint32_t)source->input->chunks;
    if (stretch.chunk == missing)
        memset(rows, 0, stretch.count * sizeof *rows);
    if (stretch.chunk != SJ_MISS)
        return;
    if (source->input->chunks == 1)
        for (size_t i = 0; i < stretch.count; i++) {
            chunks[i] = rows[i] == SJ_NO_ROW;
            rows[i] = rows[i] == SJ_NO_ROW ? 0 : rows[i];
        }
    else
        for (size_t i = 0; i < stretch.count; i++) {
            const uint32_t absent = 0U - (rows[i] == SJ_NO_ROW);
            rows[i] &= ~absent;
            chunks[i] = (absent & missing) | (~absent & (uint32_t)sj_source_chunk(source, rows[i]));
        }
    pad_end(chunks, stretch.count);
}

void sj_locate(sj_locations *locations, size_t count, const sj_source *source,
               const sj_primitives *simd) {
    sj_stretch *const stretches = locations->stretches, *end = stretches;
    locations->count = count;
    locations->padded = false;
    pad_end(locations->rows, count);
    for (size_t first = 0; first < count; first += SJ_STRETCH_UNIT) {
        const sj_stretch unit =
            survey(locations->rows, (sj_stretch){first, sj_min(count - first, SJ_STRETCH_UNIT)},
                   source, simd, &locations->padded);
        if (end > stretches && end[-1].chunk == unit.chunk && end[-1].dense == unit.dense)
            end[-1].count += unit.count;
        else
            *end++ = unit;
    }
    locations->stretch_count = (size_t)(end - stretches);
    if (locations->padded)
        find_present(locations, simd);
    for (const sj_stretch *stretch = stretches; stretch < end; stretch++)
        find_chunks(locations, *stretch, source);
}

void sj_locate_in_array(sj_locations *locations, size_t count, bool may_be_padded,
                        uint32_t stand_in, const sj_primitives *simd) {
    locations->count = count;
    locations->padded = false;
    if (may_be_padded)
        find_present(locations, simd);
    if (locations->padded && stand_in != SJ_NO_ROW)
        for (size_t first = 0; first < count; first += SJ_BATCH)
            simd->rebase(4, locations->rows + first, sj_min(count - first, SJ_BATCH), 0, stand_in,
                         0, locations->rows + first);
    make_one_stretch(locations, 0);
}

void sj_locate_as_listed(sj_locations *locations) {
    locations->padded = false;
    pad_end(locations->chunks, locations->count);
    make_one_stretch(locations, SJ_MISS);
}

/* Lists the rows of `from` that are present, over those that are in `either`. */
static void overlay(sj_locations *either, const sj_locations *from, uint32_t first_chunk) {
    for (size_t s = 0; s < from->stretch_count; s++) {
        const sj_stretch stretch = from->stretches[s];
        for (size_t i = 0, at = stretch.first; i < stretch.count; i++, at++)
            if (!from->padded || sj_bit(from->present, at)) {
                either->rows[at] = from->rows[at];
                either->chunks[at] = first_chunk + sj_chunk_of(from, stretch, i);
            }
    }
}

void sj_locate_either(sj_locations *either, const sj_locations *left, const sj_locations *right,
                      size_t left_chunks) {
    either->count = left->count;
    overlay(either, right, (uint32_t)left_chunks);
    overlay(either, left, 0);
    sj_locate_as_listed(either);
}
