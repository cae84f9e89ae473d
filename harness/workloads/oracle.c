/* Computes a workload's expected row counts and checksums, and those of a join's result. */
#include "workloads/oracle.h"

#include <pthread.h>
#include <stdatomic.h>

#include "support/allocator.h"
#include "support/parallel.h"
#include "support/ranks.h"

enum { GRAIN = 1 << 18, LOOK_AHEAD = 24 };

/* A row's factor in the checksum. It is odd, because multiplying by an odd number modulo 2^64 loses
 * no bits of the other row's factor. */
SJ_INLINE uint64_t factor(sj_side side, uint64_t row) {
    const uint64_t x =
        (row + 1) * (side == SJ_LEFT ? UINT64_C(0xD1342543DE82EF95) : UINT64_C(0xAF251AF3B0F025B5));
    return (x ^ (x >> 31)) | 1;
}

SJ_INLINE uint64_t third_factor(uint64_t row) {
    return row == SJ_NO_ROW ? 1 : factor(SJ_LEFT, ~row);
}

/* Adds an output row that has no row of the other side, if `included`. It does not branch, because
 * `included` is unpredictable. */
SJ_INLINE void add_alone(digest *sum, sj_side side, size_t row, bool included) {
    sum->rows += included;
    sum->checksum += included * factor(side, row) * factor(sj_other(side), SJ_NO_ROW);
}

static digest plus(digest a, digest b) {
    return (digest){a.rows + b.rows, a.checksum + b.checksum};
}

typedef struct {
    uint64_t factors; /* summed over the key's right rows */
    uint32_t rows;
    atomic_bool on_left; /* whether any left row has the key */
} key_summary;

_Static_assert(sizeof(key_summary) == 2 * sizeof(uint64_t), "the ranks add it up as two words");

/* The keys are solved a window at a time. */
typedef struct {
    numbered_rows left, right;
    const uint32_t *third;
    size_t key_count;
    size_t low, window;
    key_summary *keys; /* by key number - low, then an empty one for all the others */
    pthread_mutex_t mutex;
    oracle total;
} solver;

SJ_INLINE key_summary *key_at(const solver *self, uint32_t number) {
    return &self->keys[sj_min(number - self->low, self->window)];
}

static void solve_left(void *argument, size_t begin, size_t end) {
    solver *self = argument;
    const uint32_t *numbers = self->left.numbers;
    /* The rows whose key the right side cannot have are counted with the first window. */
    const bool is_first = self->low == 0;
    oracle part = {0};
    for (size_t row = begin; row < end; row++) {
        __builtin_prefetch(key_at(self, numbers[sj_min(row + LOOK_AHEAD, end - 1)]));
        const uint32_t number = numbers[row], label = label_of(self->left.first + row);
        key_summary *key = key_at(self, number);
        if (!atomic_load_explicit(&key->on_left, memory_order_relaxed))
            atomic_store_explicit(&key->on_left, true, memory_order_relaxed);
        part.pairs = plus(part.pairs, (digest){key->rows, factor(SJ_LEFT, label) * key->factors});
        const bool null = number == NO_KEY;
        const bool counts =
            (number - self->low < self->window) | (is_first & (number >= self->key_count));
        add_alone(&part.left_matched, SJ_LEFT, label, key->rows > 0);
        add_alone(&part.left_unmatched, SJ_LEFT, label, (key->rows == 0) & !null & counts);
        add_alone(&part.left_null, SJ_LEFT, label, null & counts);
    }
    pthread_mutex_lock(&self->mutex);
    self->total.pairs = plus(self->total.pairs, part.pairs);
    self->total.left_matched = plus(self->total.left_matched, part.left_matched);
    self->total.left_unmatched = plus(self->total.left_unmatched, part.left_unmatched);
    self->total.left_null = plus(self->total.left_null, part.left_null);
    pthread_mutex_unlock(&self->mutex);
}

static void summarise_right(const solver *self) {
    const numbered_rows right = self->right;
    for (size_t row = 0; row < right.count; row++) {
        __builtin_prefetch(key_at(self, right.numbers[sj_min(row + LOOK_AHEAD, right.count - 1)]));
        key_summary *key = key_at(self, right.numbers[row]);
        key->factors += factor(SJ_RIGHT, right.first + row) *
                        (self->third ? third_factor(self->third[row]) : 1);
        key->rows++;
    }
    memset(&self->keys[self->window], 0, sizeof *self->keys);
    ranks_combine(RANKS_SUM, (void *)self->keys, 2 * self->window);
}

static void find_right_unmatched(solver *self) {
    const size_t words = sj_divide_up(self->window, 64);
    uint64_t *on_left = bulk_allocate(words * sizeof *on_left);
    for (size_t i = 0; i < self->window; i++)
        on_left[i / 64] |= (uint64_t)self->keys[i].on_left << i % 64;
    ranks_combine(RANKS_OR, on_left, words);
    const sj_range own = ranks_shard(self->window);
    for (size_t i = own.begin; i < own.end; i++)
        if (!(on_left[i / 64] >> i % 64 & 1))
            self->total.right_unmatched = plus(
                self->total.right_unmatched,
                (digest){self->keys[i].rows, self->keys[i].factors * factor(SJ_LEFT, SJ_NO_ROW)});
    bulk_free(on_left);
}

oracle oracle_solve(numbered_rows left, numbered_rows right, size_t keys, const uint32_t *third) {
    solver self = {left, right, third, keys, .mutex = PTHREAD_MUTEX_INITIALIZER};
    for (; self.low < keys; self.low += self.window) {
        self.window = ranks_window(keys - self.low);
        self.keys = bulk_allocate((self.window + 1) * sizeof *self.keys);
        summarise_right(&self);
        parallel_for(left.count, GRAIN, solve_left, &self);
        find_right_unmatched(&self);
        bulk_free(self.keys);
    }
    ranks_combine(RANKS_SUM, (void *)&self.total, sizeof self.total / sizeof(uint64_t));
    return self.total;
}

digest oracle_answer(const oracle *self, sj_kind kind) {
    const digest left_alone = plus(self->left_unmatched, self->left_null);
    const digest answers[] = {
        [SJ_JOIN_INNER] = self->pairs,
        [SJ_JOIN_LEFT] = plus(self->pairs, left_alone),
        [SJ_JOIN_RIGHT] = plus(self->pairs, self->right_unmatched),
        [SJ_JOIN_FULL] = plus(plus(self->pairs, left_alone), self->right_unmatched),
        [SJ_JOIN_SEMI] = self->left_matched,
        [SJ_JOIN_ANTI] = left_alone,
        [SJ_JOIN_NOT_IN] = self->left_unmatched, /* the right side is never empty or NULL */
    };
    return answers[kind];
}

typedef struct {
    const sj_pairs *chunks;
    _Atomic uint64_t checksum;
} summing;

static void sum_chunks(void *argument, size_t begin, size_t end) {
    summing *self = argument;
    uint64_t sum = 0;
    for (const sj_pairs *chunk = self->chunks + begin; chunk < self->chunks + end; chunk++)
        for (size_t i = 0; i < chunk->count; i++)
            sum += factor(SJ_LEFT, chunk->left ? chunk->left[i] : SJ_NO_ROW) *
                   factor(SJ_RIGHT, chunk->right ? chunk->right[i] : SJ_NO_ROW);
    atomic_fetch_add(&self->checksum, sum);
}

/* A table that the chunk lacks counts as padding. */
static uint32_t row_at(const sj_input *rows, const sj_column *chunk, size_t table, size_t i) {
    if (table >= rows->keys)
        return SJ_NO_ROW;
    const sj_column *column = &chunk[table];
    const size_t at = column->offset + i;
    return !column->validity || column->validity[at / 8] >> at % 8 & 1
               ? ((const uint32_t *)column->values)[at]
               : SJ_NO_ROW;
}

static digest digest_of_rows(const sj_input *rows) {
    digest sum = {0};
    for (const sj_column *chunk = rows->columns; chunk < rows->columns + rows->chunks * rows->keys;
         chunk += rows->keys)
        for (size_t i = 0; i < chunk->length; i++, sum.rows++)
            sum.checksum += factor(SJ_LEFT, row_at(rows, chunk, 0, i)) *
                            factor(SJ_RIGHT, row_at(rows, chunk, 1, i)) *
                            third_factor(row_at(rows, chunk, 2, i));
    return sum;
}

static digest digest_of_pairs(const sj_result *result) {
    summing self = {result->chunks, 0};
    parallel_for(result->chunk_count, 4, sum_chunks, &self);
    digest sum = {0, self.checksum};
    for (size_t i = 0; i < result->chunk_count; i++)
        sum.rows += result->chunks[i].count;
    return sum;
}

digest digest_of(const sj_result *result) {
    digest sum = result->joins ? digest_of_rows(&result->rows) : digest_of_pairs(result);
    ranks_combine(RANKS_SUM, (void *)&sum, sizeof sum / sizeof(uint64_t));
    return sum;
}
