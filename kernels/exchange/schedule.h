/* A schedule: dealing out virtual partitions to workers, so that their loads are even. In this file
 * and schedule.c, "partition" means a virtual partition.
 *
 * A partition that is too heavy for one worker is cut into a grid. Its left rows are cut into
 * parts[SJ_LEFT] parts and its right rows into parts[SJ_RIGHT], and each pair of parts is a piece
 * for a different worker. So a side is replicated only as often as the other side is cut. */
#pragma once

#include "base/arena.h"

/* The rows that go into a partition's join, by side, and that come out of it. */
typedef struct {
    double rows[2];
    double output;
} sj_weight;

SJ_INLINE double sj_weight_load(const sj_weight *weight) {
    return weight->rows[SJ_LEFT] + weight->rows[SJ_RIGHT] + weight->output;
}

/* Whether the output far exceeds the input. A few rows may then make most of it. */
SJ_INLINE bool sj_is_explosive(const sj_weight *weight) {
    return weight->output > 2 * (weight->rows[SJ_LEFT] + weight->rows[SJ_RIGHT]);
}

typedef struct {
    uint32_t partition;
    uint16_t part[2], parts[2]; /* by side: which part this piece has, of how many */
    bool explosive;
} sj_piece;

typedef struct {
    sj_piece *pieces; /* worker w has those from starts[w] to starts[w + 1] - 1 */
    size_t *starts;   /* NULL: there is no schedule */
    size_t cut_partitions;
} sj_schedule;

/* How many partitions to hash to. The number depends on nothing about the machine, so that the
 * counted loads do not either. */
uint32_t sj_schedule_partitions(unsigned dop, const uint64_t rows[2]);

/* loads[] holds the load that each worker has already, and is raised by its pieces. The schedule
 * is in `kept`, and `scratch` is needed only during the call. */
bool sj_schedule_make(sj_schedule *schedule, const sj_weight *weights, uint32_t partitions,
                      double *loads, unsigned dop, sj_arena *kept, sj_arena *scratch);
