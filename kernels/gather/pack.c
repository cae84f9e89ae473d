#include "gather/pack.h"

static size_t width_of(const sj_gatherer *column) {
    return column->output->storage.width;
}

SJ_INLINE void spread_body(size_t width, const char *values, size_t n, size_t stride, char *to) {
    for (size_t i = 0; i < n; i++)
        memcpy(to + i * stride, values + i * width, width);
}

static void spread(size_t width, const char *values, size_t n, size_t stride, char *to) {
    if (width == 16)
        spread_body(16, values, n, stride, to);
    else if (width == 8)
        spread_body(8, values, n, stride, to);
    else if (width == 4)
        spread_body(4, values, n, stride, to);
    else
        spread_body(width, values, n, stride, to);
}

/* The rows are put together a few at a time, within L1, and then written past the cache. */
static void pack_morsel(void *argument, sj_thread *thread, size_t morsel) {
    enum { ROWS = 128 };
    const sj_packed *self = argument;
    const sj_primitives *simd = self->columns[0]->team->sink.simd;
    const size_t begin = morsel * SJ_GATHER_MORSEL, stride = self->stride;
    const size_t count = sj_min(self->source->rows - begin, SJ_GATHER_MORSEL);
    sj_locations locations;
    sj_arena_reset(&thread->scratch);
    char *values = sj_arena_allocate(&thread->scratch, ROWS * stride);
    char *rows = sj_arena_zeroed(&thread->scratch, ROWS * stride);
    if (!values || !rows || !sj_locations_init(&locations, count, &thread->scratch))
        return;
    simd->iota((uint32_t)begin, count, locations.rows);
    sj_locate(&locations, count, self->source, simd);
    for (size_t first = 0; first < count; first += ROWS) {
        const size_t n = sj_min(count - first, ROWS);
        for (size_t c = 0, at = 0; c < self->count; at += width_of(self->columns[c++])) {
            sj_gather_values(self->columns[c], &locations, first, n, values, false);
            spread(width_of(self->columns[c]), values, n, stride, rows + at);
        }
        simd->stream((uint32_t *)(self->rows + (begin + first) * stride), (uint32_t *)rows,
                     n * stride / sizeof(uint32_t));
    }
}

bool sj_pack(sj_team *team, sj_packed *packed) {
    packed->stride = 0;
    for (size_t c = 0; c < packed->count; c++)
        packed->stride += width_of(packed->columns[c]);
    packed->stride = sj_round_up(packed->stride, sizeof(uint32_t));
    packed->rows = sj_arena_allocate(&team->arena, packed->source->rows * packed->stride);
    if (!(packed->padding = sj_arena_zeroed(&team->arena, packed->stride)))
        return false;
    for (size_t c = 0, at = 0; c < packed->count; at += width_of(packed->columns[c++]))
        if (packed->columns[c]->padding)
            memcpy(packed->padding + at, packed->columns[c]->padding, width_of(packed->columns[c]));
    return sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD,
                       sj_divide_up(packed->source->rows, SJ_GATHER_MORSEL), pack_morsel, packed);
}

/* The columns take turns on a block of rows, which stays in L1 meanwhile. Each prefetches its share
 * of the next block, so that memory is kept busy throughout. */
void sj_gather_packed(const sj_packed *packed, const sj_locations *locations, size_t first) {
    const sj_primitives *simd = packed->columns[0]->team->sink.simd;
    const size_t stride = packed->stride, share = sj_divide_up(SJ_LEAD, packed->count);
    for (size_t done = 0; done < locations->count; done += SJ_LEAD) {
        const size_t n = sj_min(locations->count - done, SJ_LEAD), next_end = done + n + SJ_LEAD;
        for (size_t c = 0, at = 0, next = done + n; c < packed->count; c++) {
            for (const size_t end = sj_min(next + share, next_end); next < end; next++) {
                const size_t start = locations->rows[next] * stride;
                for (size_t line = 0; line < stride; line += SJ_LINE)
                    sj_prefetch(packed->rows, start + line);
                sj_prefetch(packed->rows, start + stride - 1);
            }
            const sj_gatherer *column = packed->columns[c];
            const size_t width = width_of(column);
            const uintptr_t bases[] = {(uintptr_t)packed->rows + at,
                                       (uintptr_t)packed->padding + at};
            sj_take from = sj_take_from(locations, done, bases, width, stride);
            from.streaming = column->streaming;
            simd->take(&from, n, (char *)column->whole.values + (first + done) * width);
            at += width;
        }
    }
}
