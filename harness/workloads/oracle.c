/* Computes a workload's expected row counts and checksums, and those of a join's result. */
#include "workloads/oracle.h"

#include <pthread.h>
#include <stdatomic.h>

#include "support/allocator.h"
#include "support/parallel.h"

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

typedef struct {
    const uint32_t *left;
    key_summary *keys; /* by key number, then an empty one for all keys that the right lacks */
    size_t key_count;
    pthread_mutex_t mutex;
    oracle total;
} solver;

static void solve_left(void *argument, size_t begin, size_t end) {
    solver *self = argument;
    oracle part = {0};
    for (size_t row = begin; row < end; row++) {
        const uint32_t coming = self->left[sj_min(row + LOOK_AHEAD, end - 1)];
        __builtin_prefetch(&self->keys[sj_min(coming, self->key_count)]);
        key_summary *key = &self->keys[sj_min(self->left[row], self->key_count)];
        if (!atomic_load_explicit(&key->on_left, memory_order_relaxed))
            atomic_store_explicit(&key->on_left, true, memory_order_relaxed);
        part.pairs = plus(part.pairs, (digest){key->rows, factor(SJ_LEFT, row) * key->factors});
        const bool null = self->left[row] == NO_KEY;
        add_alone(&part.left_matched, SJ_LEFT, row, key->rows > 0);
        add_alone(&part.left_unmatched, SJ_LEFT, row, (key->rows == 0) & !null);
        add_alone(&part.left_null, SJ_LEFT, row, null);
    }
    pthread_mutex_lock(&self->mutex);
    self->total.pairs = plus(self->total.pairs, part.pairs);
    self->total.left_matched = plus(self->total.left_matched, part.left_matched);
    self->total.left_unmatched = plus(self->total.left_unmatched, part.left_unmatched);
    self->total.left_null = plus(self->total.left_null, part.left_null);
    pthread_mutex_unlock(&self->mutex);
}

oracle oracle_solve(const uint32_t *left, size_t left_rows, const uint32_t *right,
                    size_t right_rows, size_t keys, const uint32_t *third) {
    solver self = {left, bulk_allocate((keys + 1) * sizeof(key_summary)), keys,
                   .mutex = PTHREAD_MUTEX_INITIALIZER};
    for (size_t row = 0; row < right_rows; row++) {
        __builtin_prefetch(&self.keys[right[sj_min(row + LOOK_AHEAD, right_rows - 1)]]);
        self.keys[right[row]].factors +=
            factor(SJ_RIGHT, row) * (third ? third_factor(third[row]) : 1);
        self.keys[right[row]].rows++;
    }
    parallel_for(left_rows, GRAIN, solve_left, &self);
    for (const key_summary *key = self.keys; key < self.keys + keys; key++)
        if (!key->on_left)
            self.total.right_unmatched =
                plus(self.total.right_unmatched,
                     (digest){key->rows, key->factors * factor(SJ_LEFT, SJ_NO_ROW)});
    bulk_free(self.keys);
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

static uint32_t row_at(const sj_column *column, size_t i) {
    return !column->validity || column->validity[i / 8] >> i % 8 & 1
               ? ((const uint32_t *)column->values)[i]
               : SJ_NO_ROW;
}

static digest digest_of_chain(const sj_input *rows) {
    digest sum = {0};
    for (const sj_column *chunk = rows->columns; chunk < rows->columns + rows->chunks * rows->keys;
         chunk += rows->keys)
        for (size_t i = 0; i < chunk->length; i++, sum.rows++)
            sum.checksum += factor(SJ_LEFT, row_at(&chunk[0], i)) *
                            factor(SJ_RIGHT, row_at(&chunk[1], i)) *
                            third_factor(row_at(&chunk[2], i));
    return sum;
}

digest digest_of(const sj_result *result) {
    if (result->joins)
        return digest_of_chain(&result->rows);
    summing self = {result->chunks, 0};
    parallel_for(result->chunk_count, 4, sum_chunks, &self);
    digest sum = {0, self.checksum};
    for (size_t i = 0; i < result->chunk_count; i++)
        sum.rows += result->chunks[i].count;
    return sum;
}
