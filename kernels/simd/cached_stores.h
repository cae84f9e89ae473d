/* The stream_ functions as ordinary stores, for the scalar and NEON layers. Arm cores bypass the
 * cache by themselves when they see whole lines being written. */
#pragma once

#include "base/base.h"

SJ_INLINE void stream_line(void *to, const void *from) {
    memcpy(to, from, SJ_LINE);
}

SJ_INLINE void stream_word(uint32_t *to, uint32_t value) {
    *to = value;
}

SJ_INLINE void stream_sixteen(void *to, const void *from) {
    memcpy(to, from, 16);
}

static inline void stream_fence(void) {}
