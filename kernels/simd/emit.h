/* Primitives that write pairs. */
#pragma once

#include "simd/isa.h"

/* Pairs `row` with each of the n build rows at `run`. */
SJ_INLINE void write_run(uint32_t row, const uint32_t *run, size_t n, uint32_t *rows,
                         uint32_t *partners) {
    size_t i = 0;
#ifdef LANES
    /* Whole vectors are cheaper than a scalar tail. The next run overwrites the excess. */
    vec_store(partners, vec_load(run));
    vec_store(rows, vec_splat(row));
    for (i = LANES; i < n; i += LANES) {
        vec_store(partners + i, vec_load(run + i));
        vec_store(rows + i, vec_splat(row));
    }
#endif
    for (; i < n; i++) {
        rows[i] = row;
        partners[i] = run[i];
    }
}

static size_t expand(sj_expansion *from, size_t room, uint32_t *rows, uint32_t *partners) {
    const sj_expansion at = *from;
    size_t written = 0, next = at.next;
    for (size_t done = at.done; next < at.count; next++, done = 0) {
        if (at.far && next + SJ_LEAD / 2 < at.count) {
            __builtin_prefetch(&at.groups[at.ids[next + SJ_LEAD / 2]].count);
            __builtin_prefetch(at.runs + at.groups[at.ids[next + SJ_LEAD / 4]].start);
        }
        const sj_group *group = &at.groups[at.ids[next]];
        const uint32_t *run = at.runs + group->start + done;
        const size_t rest = group->count - done;
        if (SJ_UNLIKELY(written + rest > room)) {
            write_run(at.rows[next], run, room - written, rows + written, partners + written);
            from->next = next;
            from->done = done + room - written;
            return room;
        }
        write_run(at.rows[next], run, rest, rows + written, partners + written);
        written += rest;
    }
    from->next = next;
    from->done = 0;
    return written;
}

static void stream(uint32_t *to, const uint32_t *from, size_t n) {
    const size_t per_line = SJ_LINE / sizeof *to;
    size_t i = 0;
    for (; i < n && (uintptr_t)(to + i) % SJ_LINE; i++)
        stream_word(to + i, (uint32_t)sj_load(from, i, 4));
    for (; i + per_line <= n; i += per_line)
        stream_line(to + i, from + i);
    for (; i < n; i++)
        stream_word(to + i, (uint32_t)sj_load(from, i, 4));
}
