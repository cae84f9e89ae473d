#include "exchange/schedule.h"

#include <math.h>
#include <stdlib.h>

enum {
    PARTITIONS_PER_WORKER = 16,
    LEAST_PARTITIONS = 64,
    MOST_PARTITIONS = 4 * SJ_MAX_DOP,
    FEWEST_ROWS = 8,        /* in the average partition */
    TARGET_ROWS = 32 << 10, /* on that partition's smaller side, so that its table stays cached */
};

/* As fractions of a worker's even share of the load. */
#define SMALL_PARTITION 0.085 /* up to here, a partition may count as small */
#define LARGEST_PIECE 0.5     /* a larger piece is cut further at any cost */
#define SMALLEST_PIECE 0.03   /* a smaller piece is never cut further */

#define CHEAP_REPLICAS 0.02 /* replicas that add this fraction to a partition's load are cheap */
/* For limit_of_small: a multiple of the mean load of the partitions up to SMALL_PARTITION. */
#define USUAL_SPREAD 1.4

uint32_t sj_schedule_partitions(unsigned dop, const uint64_t rows[2]) {
    const size_t wanted = sj_max(sj_max((size_t)dop * PARTITIONS_PER_WORKER, LEAST_PARTITIONS),
                                 sj_min(rows[SJ_LEFT], rows[SJ_RIGHT]) / TARGET_ROWS);
    const size_t worthwhile = (rows[SJ_LEFT] + rows[SJ_RIGHT]) / FEWEST_ROWS;
    return (uint32_t)sj_clamp(sj_min(wanted, worthwhile), dop, MOST_PARTITIONS);
}

/* How one partition is cut. */
typedef struct {
    uint32_t partition, parts[2];
    double piece_load;
    bool explosive;
} grid;

static grid grid_of(const sj_weight *weight, uint32_t partition, uint32_t left_parts,
                    uint32_t right_parts) {
    const double input = weight->rows[SJ_LEFT] / left_parts + weight->rows[SJ_RIGHT] / right_parts;
    const double load = input + weight->output / left_parts / right_parts;
    return (grid){partition, {left_parts, right_parts}, load, sj_is_explosive(weight)};
}

/* The grid of at most `workers` pieces that makes them lightest. Its sides are about in proportion
 * to the rows, but a shape nearby may use more of the workers. */
static grid best_grid(const sj_weight *weight, uint32_t partition, uint32_t workers) {
    enum { NEARBY = 4 };
    const size_t most[2] = {(size_t)fmax(weight->rows[SJ_LEFT], 1),
                            (size_t)fmax(weight->rows[SJ_RIGHT], 1)};
    const size_t ideal = (size_t)sqrt(workers * (double)most[SJ_LEFT] / (double)most[SJ_RIGHT]);
    grid best = grid_of(weight, partition, 1, (uint32_t)sj_min(workers, most[SJ_RIGHT]));
    /* Tries the numbers of left parts within NEARBY of the ideal, and lastly the most there can be.
     */
    for (size_t step = 0; step <= 2 * NEARBY + 1; step++) {
        const size_t near = step > 2 * NEARBY ? workers : sj_max(ideal + step, NEARBY + 1) - NEARBY;
        const uint32_t left = (uint32_t)sj_min(sj_min(near, workers), most[SJ_LEFT]);
        const grid next =
            grid_of(weight, partition, left, (uint32_t)sj_min(workers / left, most[SJ_RIGHT]));
        best = next.piece_load < best.piece_load ? next : best;
    }
    return best;
}

static uint32_t pieces_of(const grid *self) {
    return self->parts[SJ_LEFT] * self->parts[SJ_RIGHT];
}

/* Cuts as finely as balance needs, and further while the replicas are cheap. Small pieces pack
 * better. They also even out time, since a popular key's rows are quicker to join than other rows.
 */
static grid choose_grid(const sj_weight *weight, uint32_t partition, double even_share,
                        unsigned dop) {
    grid chosen = grid_of(weight, partition, 1, 1);
    for (uint32_t workers = 1; workers < dop && chosen.piece_load > SMALLEST_PIECE * even_share;) {
        workers = (uint32_t)sj_min(workers + workers / 3 + 1, dop);
        const grid finer = best_grid(weight, partition, workers);
        if (chosen.piece_load <= LARGEST_PIECE * even_share &&
            finer.piece_load * pieces_of(&finer) > (1 + CHEAP_REPLICAS) * sj_weight_load(weight))
            break;
        chosen = finer.piece_load < chosen.piece_load ? finer : chosen;
    }
    return chosen;
}

static int heavier_first(const void *first, const void *second) {
    const grid *a = first, *b = second;
    if (a->piece_load != b->piece_load)
        return a->piece_load > b->piece_load ? -1 : 1;
    return a->partition < b->partition ? -1 : 1;
}

typedef struct {
    sj_piece piece;
    uint32_t worker;
} placed_piece;

/* The pieces that have been given to workers so far. */
typedef struct {
    double *loads;
    uint32_t *heap; /* the workers, with the lightest on top */
    unsigned dop;
    placed_piece *placed;
    size_t count;
} packer;

SJ_INLINE bool is_lighter(const packer *self, uint32_t a, uint32_t b) {
    return (self->loads[a] < self->loads[b]) | ((self->loads[a] == self->loads[b]) & (a < b));
}

/* Moves the worker at `at` down to its place among the first `size`. */
static void sift_down(packer *self, size_t at, size_t size) {
    uint32_t *const heap = self->heap, worker = heap[at];
    for (size_t child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && is_lighter(self, heap[child + 1], heap[child]);
        if (!is_lighter(self, heap[child], worker))
            break;
        heap[at] = heap[child];
    }
    heap[at] = worker;
}

static void sift_up(packer *self, size_t at) {
    uint32_t *const heap = self->heap, worker = heap[at];
    for (; at && is_lighter(self, worker, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = worker;
}

static void make_heap(packer *self) {
    for (uint32_t w = 0; w < self->dop; w++)
        self->heap[w] = w;
    for (size_t at = self->dop / 2; at-- > 0;)
        sift_down(self, at, self->dop);
}

static void place(packer *self, const grid *cut, uint32_t index, uint32_t worker) {
    const uint16_t across = (uint16_t)cut->parts[SJ_LEFT], down = (uint16_t)cut->parts[SJ_RIGHT];
    const uint16_t left = (uint16_t)(index % across), right = (uint16_t)(index / across);
    const sj_piece piece = {cut->partition, {left, right}, {across, down}, cut->explosive};
    self->placed[self->count++] = (placed_piece){piece, worker};
    self->loads[worker] += cut->piece_load;
}

/* Each piece of a grid needs a different worker. So a worker that has got one leaves the heap, and
 * waits at the end of the array until all the pieces are placed. */
static void place_on_lightest(packer *self, const grid *cut) {
    size_t size = self->dop;
    for (uint32_t i = 0; i < pieces_of(cut); i++) {
        const uint32_t worker = self->heap[0];
        place(self, cut, i, worker);
        self->heap[0] = self->heap[--size];
        self->heap[size] = worker;
        sift_down(self, 0, size);
    }
    for (; size < self->dop; size++)
        sift_up(self, size);
}

static void place_heaviest_first(packer *self, grid *cuts, size_t count) {
    qsort(cuts, count, sizeof *cuts, heavier_first);
    make_heap(self);
    for (size_t i = 0; i < count; i++)
        place_on_lightest(self, &cuts[i]);
}

/* The level to which the lighter workers' loads rise if they share `amount` more between them. Each
 * round leaves out the workers that are above the level of the round before. */
static double level_load(const packer *self, double amount) {
    for (double level = INFINITY;;) {
        double total = amount, under = 0;
        for (size_t w = 0; w < self->dop; w++)
            if (self->loads[w] <= level) {
                total += self->loads[w];
                under++;
            }
        if (under == 0 || total / under >= level)
            return level;
        level = total / under;
    }
}

/* There are too many small partitions to sort, so each worker in turn is filled up to the level.
 * About half a partition for each worker is then left over, and goes to the lightest workers. */
static void fill_in_order(packer *self, grid *small, size_t count, double amount) {
    const double level = level_load(self, amount);
    size_t next = 0;
    for (uint32_t w = 0; w < self->dop; w++)
        for (; next < count && self->loads[w] + small[next].piece_load <= level; next++)
            place(self, &small[next], 0, w);
    place_heaviest_first(self, small + next, count - next);
}

/* The largest load that counts as small. Filling in order misses the level by up to one partition,
 * so it suits only those near the usual size. */
static double limit_of_small(const sj_weight *weights, uint32_t partitions, double even_share) {
    double total = 0, count = 0;
    for (uint32_t p = 0; p < partitions; p++)
        if (sj_weight_load(&weights[p]) <= SMALL_PARTITION * even_share) {
            total += sj_weight_load(&weights[p]);
            count++;
        }
    return fmin(fmax(USUAL_SPREAD * total / fmax(count, 1), SMALLEST_PIECE * even_share),
                SMALL_PARTITION * even_share);
}

/* A counting sort. starts[] is shifted by one meanwhile, to serve as the write positions. */
static void list_by_worker(sj_schedule *schedule, const packer *self) {
    for (size_t i = 0; i < self->count; i++)
        schedule->starts[self->placed[i].worker + 2]++;
    for (size_t w = 0; w < self->dop; w++)
        schedule->starts[w + 2] += schedule->starts[w + 1];
    for (size_t i = 0; i < self->count; i++)
        schedule->pieces[schedule->starts[self->placed[i].worker + 1]++] = self->placed[i].piece;
}

bool sj_schedule_make(sj_schedule *schedule, const sj_weight *weights, uint32_t partitions,
                      double *loads, unsigned dop, sj_arena *kept, sj_arena *scratch) {
    grid *small = sj_arena_allocate(scratch, partitions * sizeof *small);
    grid *large = sj_arena_allocate(scratch, partitions * sizeof *large);
    if (!small || !large)
        return false;
    double even_share = 0, small_total = 0;
    for (uint32_t p = 0; p < partitions; p++)
        even_share += sj_weight_load(&weights[p]);
    even_share /= dop;

    const double small_limit = limit_of_small(weights, partitions, even_share);
    size_t smalls = 0, larges = 0, pieces = partitions;
    *schedule = (sj_schedule){0};
    for (uint32_t p = 0; p < partitions; p++) {
        const double total = sj_weight_load(&weights[p]);
        if (total <= small_limit) {
            small[smalls++] = (grid){p, {1, 1}, total, false};
            small_total += total;
            continue;
        }
        large[larges] = choose_grid(&weights[p], p, even_share, dop);
        schedule->cut_partitions += pieces_of(&large[larges]) > 1;
        pieces += pieces_of(&large[larges++]) - 1;
    }

    packer self = {loads, sj_arena_allocate(scratch, dop * sizeof(uint32_t)), dop,
                   sj_arena_allocate(scratch, pieces * sizeof(placed_piece)), 0};
    schedule->pieces = sj_arena_allocate(kept, pieces * sizeof *schedule->pieces);
    schedule->starts = sj_arena_zeroed(kept, (dop + 2) * sizeof *schedule->starts);
    if (!self.heap || !self.placed || !schedule->pieces || !schedule->starts)
        return false;
    place_heaviest_first(&self, large, larges);
    fill_in_order(&self, small, smalls, small_total);
    list_by_worker(schedule, &self);
    return true;
}
