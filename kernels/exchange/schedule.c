#include "exchange/schedule.h"

#include <math.h>
#include <stdlib.h>

enum {
    HOMES_PER_WORKER = 16,
    LEAST_HOMES = 64,
    MOST_HOMES = 4 * SJ_MAX_DOP,
    FEWEST_ROWS = 8,      /* in a home, on average */
    MOST_KEYS = 32 << 10, /* likewise, on the smaller side: a table that stays in the cache */
};

/* The first three are fractions of a worker's even share of the homes. */
#define SMALL_HOME 0.085
#define LARGEST_PIECE 0.5
#define SMALLEST_PIECE 0.03
#define CHEAP_COPIES 0.02 /* of the home's weight */
#define USUAL_SPREAD 1.4  /* of the small homes' mean */

uint32_t sj_schedule_homes(unsigned dop, const uint64_t rows[2]) {
    const size_t wanted = sj_max(sj_max((size_t)dop * HOMES_PER_WORKER, LEAST_HOMES),
                                 sj_min(rows[SJ_LEFT], rows[SJ_RIGHT]) / MOST_KEYS);
    const size_t worthwhile = (rows[SJ_LEFT] + rows[SJ_RIGHT]) / FEWEST_ROWS;
    return (uint32_t)sj_clamp(sj_min(wanted, worthwhile), dop, MOST_HOMES);
}

static double total_of(const sj_weight *weight) {
    return weight->rows[SJ_LEFT] + weight->rows[SJ_RIGHT] + weight->output;
}

typedef struct {
    uint32_t home, ways[2];
    double piece;
    bool explosive;
} grid;

static grid grid_of(const sj_weight *weight, uint32_t home, uint32_t left_ways,
                    uint32_t right_ways) {
    return (grid){home,
                  {left_ways, right_ways},
                  weight->rows[SJ_LEFT] / left_ways + weight->rows[SJ_RIGHT] / right_ways +
                      weight->output / left_ways / right_ways,
                  sj_is_explosive(weight)};
}

/* The grid of at most `workers` pieces that makes them lightest. Its sides are about in proportion
 * to the rows, but a shape nearby may use more of the workers. */
static grid best_grid(const sj_weight *weight, uint32_t home, uint32_t workers) {
    enum { NEARBY = 4 };
    const size_t most[2] = {(size_t)fmax(weight->rows[SJ_LEFT], 1),
                            (size_t)fmax(weight->rows[SJ_RIGHT], 1)};
    const size_t ideal = (size_t)sqrt(workers * (double)most[SJ_LEFT] / (double)most[SJ_RIGHT]);
    grid best = grid_of(weight, home, 1, (uint32_t)sj_min(workers, most[SJ_RIGHT]));
    for (size_t step = 0; step <= 2 * NEARBY + 1; step++) {
        const size_t near = step > 2 * NEARBY ? workers : sj_max(ideal + step, NEARBY + 1) - NEARBY;
        const uint32_t left = (uint32_t)sj_min(sj_min(near, workers), most[SJ_LEFT]);
        const grid next =
            grid_of(weight, home, left, (uint32_t)sj_min(workers / left, most[SJ_RIGHT]));
        best = next.piece < best.piece ? next : best;
    }
    return best;
}

static uint32_t pieces_of(const grid *self) {
    return self->ways[SJ_LEFT] * self->ways[SJ_RIGHT];
}

/* Cuts as finely as balance needs, and further while the copies cost next to nothing: small pieces
 * pack better, and mix a popular key's cheap rows with everyone's dear ones. */
static grid choose_grid(const sj_weight *weight, uint32_t home, double even, unsigned dop) {
    grid chosen = grid_of(weight, home, 1, 1);
    for (uint32_t workers = 1; workers < dop && chosen.piece > SMALLEST_PIECE * even;) {
        workers = (uint32_t)sj_min(workers + workers / 3 + 1, dop);
        const grid finer = best_grid(weight, home, workers);
        if (chosen.piece <= LARGEST_PIECE * even &&
            finer.piece * pieces_of(&finer) > (1 + CHEAP_COPIES) * total_of(weight))
            break;
        chosen = finer.piece < chosen.piece ? finer : chosen;
    }
    return chosen;
}

static int heavier_first(const void *first, const void *second) {
    const grid *a = first, *b = second;
    if (a->piece != b->piece)
        return a->piece > b->piece ? -1 : 1;
    return a->home < b->home ? -1 : 1;
}

typedef struct {
    sj_piece piece;
    uint32_t worker;
} placed_piece;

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
static void sink(packer *self, size_t at, size_t size) {
    uint32_t *const heap = self->heap, worker = heap[at];
    for (size_t child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && is_lighter(self, heap[child + 1], heap[child]);
        if (!is_lighter(self, heap[child], worker))
            break;
        heap[at] = heap[child];
    }
    heap[at] = worker;
}

static void rise(packer *self, size_t at) {
    uint32_t *const heap = self->heap, worker = heap[at];
    for (; at && is_lighter(self, worker, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = worker;
}

static void make_heap(packer *self) {
    for (uint32_t w = 0; w < self->dop; w++)
        self->heap[w] = w;
    for (size_t at = self->dop / 2; at-- > 0;)
        sink(self, at, self->dop);
}

static void place(packer *self, const grid *cut, uint32_t index, uint32_t worker) {
    const uint32_t across = cut->ways[SJ_LEFT];
    self->placed[self->count++] =
        (placed_piece){{cut->home,
                        {(uint16_t)(index % across), (uint16_t)(index / across)},
                        {(uint16_t)across, (uint16_t)cut->ways[SJ_RIGHT]},
                        cut->explosive},
                       worker};
    self->loads[worker] += cut->piece;
}

/* Each piece needs a different worker, so those that have one wait behind the heap. */
static void place_on_lightest(packer *self, const grid *cut) {
    size_t size = self->dop;
    for (uint32_t i = 0; i < pieces_of(cut); i++) {
        const uint32_t worker = self->heap[0];
        place(self, cut, i, worker);
        self->heap[0] = self->heap[--size];
        self->heap[size] = worker;
        sink(self, 0, size);
    }
    for (; size < self->dop; size++)
        rise(self, size);
}

static void place_heaviest_first(packer *self, grid *cuts, size_t count) {
    qsort(cuts, count, sizeof *cuts, heavier_first);
    make_heap(self);
    for (size_t i = 0; i < count; i++)
        place_on_lightest(self, &cuts[i]);
}

/* The load at which the workers below it can take `amount` between them. Each round leaves out
 * those above the last one's level. */
static double water_level(const packer *self, double amount) {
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

/* Small homes are many, so they are poured in order rather than sorted. What does not fit below the
 * level, about half a home for each worker, goes to those who have the most room left. */
static void pour(packer *self, grid *small, size_t count, double amount) {
    const double level = water_level(self, amount);
    size_t next = 0;
    for (uint32_t w = 0; w < self->dop; w++)
        for (; next < count && self->loads[w] + small[next].piece <= level; next++)
            place(self, &small[next], 0, w);
    place_heaviest_first(self, small + next, count - next);
}

/* Pouring errs by up to one home, so only those near the usual size are poured. */
static double limit_of_small(const sj_weight *weights, uint32_t homes, double even) {
    double total = 0, count = 0;
    for (uint32_t h = 0; h < homes; h++)
        if (total_of(&weights[h]) <= SMALL_HOME * even) {
            total += total_of(&weights[h]);
            count++;
        }
    return fmin(fmax(USUAL_SPREAD * total / fmax(count, 1), SMALLEST_PIECE * even),
                SMALL_HOME * even);
}

static bool allocate(sj_schedule *schedule, size_t pieces, unsigned dop, sj_arena *arena) {
    schedule->pieces = sj_arena_allocate(arena, pieces * sizeof *schedule->pieces);
    schedule->starts = sj_arena_zeroed(arena, (dop + 2) * sizeof *schedule->starts);
    return schedule->pieces && schedule->starts;
}

static void list_by_worker(sj_schedule *schedule, const packer *self) {
    for (size_t i = 0; i < self->count; i++)
        schedule->starts[self->placed[i].worker + 2]++;
    for (size_t w = 0; w < self->dop; w++)
        schedule->starts[w + 2] += schedule->starts[w + 1];
    for (size_t i = 0; i < self->count; i++)
        schedule->pieces[schedule->starts[self->placed[i].worker + 1]++] = self->placed[i].piece;
}

bool sj_schedule_make(sj_schedule *schedule, const sj_weight *weights, uint32_t homes,
                      double *loads, unsigned dop, sj_arena *arena) {
    grid *small = sj_arena_allocate(arena, homes * sizeof *small);
    grid *large = sj_arena_allocate(arena, homes * sizeof *large);
    if (!small || !large)
        return false;
    double even = 0, small_total = 0;
    for (uint32_t h = 0; h < homes; h++)
        even += total_of(&weights[h]);
    even /= dop;

    const double small_limit = limit_of_small(weights, homes, even);
    size_t smalls = 0, larges = 0, pieces = homes;
    *schedule = (sj_schedule){0};
    for (uint32_t h = 0; h < homes; h++) {
        const double total = total_of(&weights[h]);
        if (total <= small_limit) {
            small[smalls++] = (grid){h, {1, 1}, total, false};
            small_total += total;
            continue;
        }
        large[larges] = choose_grid(&weights[h], h, even, dop);
        schedule->cut_homes += pieces_of(&large[larges]) > 1;
        pieces += pieces_of(&large[larges++]) - 1;
    }

    packer self = {loads, sj_arena_allocate(arena, dop * sizeof(uint32_t)), dop,
                   sj_arena_allocate(arena, pieces * sizeof(placed_piece)), 0};
    if (!self.heap || !self.placed || !allocate(schedule, pieces, dop, arena))
        return false;
    place_heaviest_first(&self, large, larges);
    pour(&self, small, smalls, small_total);
    list_by_worker(schedule, &self);
    return true;
}

bool sj_schedule_copy(sj_schedule *to, const sj_schedule *from, unsigned dop, sj_arena *arena) {
    *to = *from;
    if (!allocate(to, from->starts[dop], dop, arena))
        return false;
    memcpy(to->pieces, from->pieces, from->starts[dop] * sizeof *to->pieces);
    memcpy(to->starts, from->starts, (dop + 1) * sizeof *to->starts);
    return true;
}
