/* Dealing out homes ("virtual partitions") to workers by weight.
 *
 * A home that is too heavy for one worker is cut into a grid: its left rows into ways[0] parts, its
 * right rows into ways[1], and each pair of parts is a piece for a different worker. So a side is
 * copied only as often as the other is cut. */
#pragma once

#include "base/arena.h"

typedef struct {
    double rows[2];
    double output;
} sj_weight;

/* If so, a few of its rows may make most of its output. */
SJ_INLINE bool sj_is_explosive(const sj_weight *weight) {
    return weight->output > 2 * (weight->rows[SJ_LEFT] + weight->rows[SJ_RIGHT]);
}

typedef struct {
    uint32_t home;
    uint16_t way[2], ways[2];
    bool explosive;
} sj_piece;

typedef struct {
    sj_piece *pieces; /* worker w has those from starts[w] to starts[w + 1] - 1 */
    size_t *starts;
    size_t cut_homes;
} sj_schedule;

/* Depends on nothing about the machine, so that neither do the loads. */
uint32_t sj_schedule_homes(unsigned dop, const uint64_t rows[2]);

/* loads[] holds what each worker has to do besides, and is raised by its pieces. */
bool sj_schedule_make(sj_schedule *schedule, const sj_weight *weights, uint32_t homes,
                      double *loads, unsigned dop, sj_arena *arena);

bool sj_schedule_copy(sj_schedule *to, const sj_schedule *from, unsigned dop, sj_arena *arena);
