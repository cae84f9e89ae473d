/* Match marks: a byte for each row or key, which any thread may set once it has found a partner.
 *
 * Threads that write to one cache line keep taking it from each other, so there can be several
 * sets of marks, each for some of the threads. A mark counts if it is in any set. */
#pragma once

#include "base/arena.h"
#include "base/bitmap.h"

typedef struct {
    atomic_uchar *bytes; /* NULL: there are no marks */
    size_t stride;       /* from one set to the next */
    unsigned sets;
    bool shared; /* several threads write to each set */
} sj_marks;

/* As `threads`: any number of them, which all share one set. */
enum { SJ_ANY_THREADS = 0 };

/* Allocates `count` marks, which must be cleared before use. False if the join has failed. */
bool sj_marks_init(sj_marks *marks, size_t count, unsigned threads, sj_arena *arena);
void sj_marks_clear(const sj_marks *marks, size_t begin, size_t end);
void sj_marks_set(const sj_marks *marks, unsigned thread, const uint32_t *positions, size_t n);

/* Reads a batch of marks from position `first` on. No thread may still be setting any. */
void sj_marks_read(const sj_marks *marks, size_t first, size_t n, sj_mask *mask);
