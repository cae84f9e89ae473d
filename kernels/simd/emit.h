/* Primitives that write pairs. */
#pragma once

#include "simd/isa.h"

static size_t expand(sj_expansion *from, size_t room, uint32_t *rows, uint32_t *partners) {
    sj_expansion at = *from;
    size_t written = 0;
    for (; at.next < at.count; at.next++, at.done = 0) {
        const sj_group *group = &at.groups[at.ids[at.next]];
        const uint32_t *run = at.runs + group->start + at.done, row = at.rows[at.next];
        const size_t rest = group->count - at.done, n = sj_min(rest, room - written);
        size_t i = 0;
#ifdef LANES
        /* Overshooting is cheaper than a tail: the next run overwrites the excess. */
        do {
            vec_store(rows + written + i, vec_splat(row));
            vec_store(partners + written + i, vec_load(run + i));
            i += LANES;
        } while (i < n);
#endif
        for (; i < n; i++) {
            rows[written + i] = row;
            partners[written + i] = run[i];
        }
        written += n;
        if (SJ_UNLIKELY(n < rest)) {
            at.done += n;
            break;
        }
    }
    *from = at;
    return written;
}

static void stream(uint32_t *to, const uint32_t *from, size_t n) {
    const size_t per_line = SJ_LINE / sizeof *to;
    size_t i = 0;
    for (; i < n && (uintptr_t)(to + i) % SJ_LINE; i++)
        stream_word(to + i, from[i]);
    for (; i + per_line <= n; i += per_line)
        stream_line(to + i, from + i);
    for (; i < n; i++)
        stream_word(to + i, from[i]);
}
