#include "gather/arrange.h"

/* In a table of partners, a row that is not in the output. No row is numbered this high. */
#define ABSENT (SJ_NO_ROW - 1)

enum { BLOCK = 64 * SJ_BATCH };

/* Ordering the pairs by a side whose rows each appear at most once. That takes no sort: each pair
 * writes its other row into a table of partners, at the position of its row of this side. */
typedef struct {
    const sj_primitives *simd;
    const sj_pairs *chunks;
    sj_side side;
    size_t rows; /* of the side */
    uint32_t *partners;
    uint32_t *present_rows;
    sj_pairs *blocks; /* the output's pieces: one for each BLOCK of the side's rows */
} ordering;

static const uint32_t *rows_of(const sj_pairs *pairs, sj_side side) {
    return side == SJ_LEFT ? pairs->left : pairs->right;
}

static sj_pairs piece_of(sj_side side, const uint32_t *own, const uint32_t *partners,
                         size_t count) {
    return side == SJ_LEFT ? (sj_pairs){own, partners, count} : (sj_pairs){partners, own, count};
}

static sj_range block_rows(const ordering *self, size_t block) {
    return (sj_range){block * BLOCK, sj_min(self->rows, (block + 1) * BLOCK)};
}

static void clear_block(void *argument, sj_thread *thread, size_t block) {
    (void)thread;
    const ordering *self = argument;
    const sj_range rows = block_rows(self, block);
    uint32_t *partners = self->partners;
    for (size_t row = rows.begin; row < rows.end; row++)
        partners[row] = ABSENT;
}

/* If a row does appear twice, two threads may write to one place. The count of rows then shows it.
 */
static void note_partners(void *argument, sj_thread *thread, size_t chunk) {
    (void)thread;
    const ordering *self = argument;
    const sj_pairs *pairs = &self->chunks[chunk];
    const uint32_t *own = rows_of(pairs, self->side), *other = rows_of(pairs, sj_other(self->side));
    _Atomic uint32_t *partners = (_Atomic uint32_t *)self->partners;
    const size_t n = own ? pairs->count : 0;
    for (size_t i = 0; i < n; i++) {
        if (i + SJ_LEAD < n)
            __builtin_prefetch(&self->partners[own[i + SJ_LEAD]], 1);
        atomic_store_explicit(&partners[own[i]], other ? other[i] : SJ_NO_ROW,
                              memory_order_relaxed);
    }
}

/* Closes the gaps in a block's partners, and lists the rows that remain. A block without gaps is
 * left as it is, with its rows unlisted. */
static void close_gaps(void *argument, sj_thread *thread, size_t block) {
    (void)thread;
    const ordering *self = argument;
    const sj_range rows = block_rows(self, block);
    uint32_t *partners = self->partners + rows.begin, *listed = self->present_rows + rows.begin;
    uint32_t kept[SJ_BATCH + SJ_SLACK];
    size_t count = 0, absent = 0;
    sj_mask mask;
    for (size_t at = rows.begin; at < rows.end && !absent; at += SJ_BATCH)
        absent =
            self->simd->equals(self->partners + at, sj_min(rows.end - at, SJ_BATCH), ABSENT, &mask);
    if (!absent) {
        self->blocks[block] = piece_of(self->side, NULL, partners, rows.end - rows.begin);
        return;
    }
    for (size_t at = rows.begin; at < rows.end; at += SJ_BATCH) {
        const size_t n = sj_min(rows.end - at, SJ_BATCH);
        self->simd->equals(self->partners + at, n, ABSENT, &mask);
        sj_mask_invert(&mask);
        /* By way of `kept`, since the primitives write past their output, into the next block. */
        const size_t present = self->simd->select(&mask, (uint32_t)at, n, kept);
        memcpy(listed + count, kept, present * sizeof *kept);
        self->simd->compress(4, self->partners + at, &mask, n, kept);
        memcpy(partners + count, kept, present * sizeof *kept);
        count += present;
    }
    self->blocks[block] = piece_of(self->side, listed, partners, count);
}

/* Whether a join of this kind gives every row of the side at least once. */
static bool keeps_every_row(sj_kind kind, sj_side side) {
    return kind == SJ_JOIN_FULL || kind == (side == SJ_LEFT ? SJ_JOIN_LEFT : SJ_JOIN_RIGHT);
}

/* Orders the `listed` pairs that have a row of the side, as pieces[] of which it returns the
 * number. Returns 0 if some row appears twice. */
static size_t order_unique(sj_team *team, const sj_arrange_goal *goal, sj_side side, size_t listed,
                           sj_pairs *pieces) {
    const size_t rows = goal->joined->stats.input_rows[side], blocks = sj_divide_up(rows, BLOCK);
    ordering self = {team->sink.simd, goal->joined->chunks, side, rows, .blocks = pieces};
    self.partners = sj_arena_allocate(&team->arena, rows * sizeof *self.partners);
    const bool complete = keeps_every_row(goal->kind, side);
    if (!complete) {
        self.present_rows = sj_arena_allocate(&team->arena, rows * sizeof *self.present_rows);
        sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD, blocks, clear_block, &self);
    }
    sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD, goal->joined->chunk_count, note_partners,
                &self);
    if (complete) {
        pieces[0] = piece_of(side, NULL, self.partners, rows);
        return 1;
    }
    if (!sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD, blocks, close_gaps, &self))
        return 0;
    size_t present = 0;
    for (size_t block = 0; block < blocks; block++)
        present += pieces[block].count;
    return present == listed ? blocks : 0;
}

/* Lists the rows of the pieces that order_unique has left unlisted. */
static void list_rows(sj_team *team, sj_side side, sj_pairs *pieces, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (rows_of(&pieces[i], side))
            continue;
        uint32_t *rows =
            sj_arena_allocate(&team->arena, (pieces[i].count + SJ_SLACK) * sizeof *rows);
        if (!rows)
            return;
        team->sink.simd->iota((uint32_t)(i * BLOCK), pieces[i].count, rows);
        pieces[i] = piece_of(side, rows, rows_of(&pieces[i], sj_other(side)), pieces[i].count);
    }
}

/* Ordering costs about as much as one scattered read for each row. It pays if the side may prove
 * unchanged, or if it spares scattered reads of a side that is too large for the cache. */
static bool is_worth_ordering(const sj_team *team, const sj_arrange_goal *goal, sj_side side,
                              size_t listed, bool ascending) {
    const size_t rows = goal->joined->stats.input_rows[side];
    if (!goal->row_bytes[side] || listed > rows)
        return false;
    return listed == rows || (!ascending && listed >= rows / 4 &&
                              sj_tune_is_far(team->caches, rows * goal->row_bytes[side]));
}

bool sj_arrange(sj_team *team, const sj_arrange_goal *goal, sj_arrangement *arrangement) {
    const sj_result *joined = goal->joined;
    const sj_stats *stats = &joined->stats;
    const bool right_is_larger = stats->input_rows[SJ_RIGHT] * goal->row_bytes[SJ_RIGHT] >
                                 stats->input_rows[SJ_LEFT] * goal->row_bytes[SJ_LEFT];
    const sj_side side = right_is_larger && !goal->keep_order ? SJ_RIGHT : SJ_LEFT;
    const size_t rows = stats->input_rows[side];
    const size_t most_pieces = joined->chunk_count + sj_divide_up(rows, BLOCK) + 1;
    sj_pairs *pieces = sj_arena_allocate(&team->arena, most_pieces * sizeof *pieces);
    *arrangement = (sj_arrangement){
        pieces, .starts = sj_arena_allocate(&team->arena, (most_pieces + 1) * sizeof(size_t))};
    if (!pieces || !arrangement->starts)
        return false;
    /* One shared table is probed a morsel at a time. */
    arrangement->ascending[sj_other(stats->build)] =
        !stats->exchanged && stats->algorithm == SJ_ALGORITHM_HASH;
    size_t listed = 0;
    for (const sj_pairs *pairs = joined->chunks; pairs < joined->chunks + joined->chunk_count;
         pairs++) {
        arrangement->padded[SJ_LEFT] |= !pairs->left;
        arrangement->padded[SJ_RIGHT] |= !pairs->right;
        listed += rows_of(pairs, side) ? pairs->count : 0;
    }

    size_t count = 0;
    if (listed && listed <= rows &&
        (goal->keep_order ||
         is_worth_ordering(team, goal, side, listed, arrangement->ascending[side])))
        count = order_unique(team, goal, side, listed, pieces);
    arrangement->unchanged[side] = count && listed == rows && listed == stats->output_rows;
    if (!arrangement->unchanged[side])
        list_rows(team, side, pieces, count);
    if (listed && !count && goal->keep_order)
        count = sj_sort_by_left(team, joined, listed, pieces);
    const bool ordered = count > 0;
    if (ordered) {
        arrangement->ascending[side] = true;
        arrangement->ascending[sj_other(side)] = false;
    }
    for (size_t i = 0; i < joined->chunk_count; i++)
        if (!ordered || !rows_of(&joined->chunks[i], side))
            pieces[count++] = joined->chunks[i];

    arrangement->count = count;
    arrangement->starts[0] = 0;
    for (size_t i = 0; i < count; i++)
        arrangement->starts[i + 1] = arrangement->starts[i] + pieces[i].count;
    return !sj_failed(&team->job.outcome);
}

void sj_arranged_rows(const sj_arrangement *arrangement, const sj_primitives *simd, sj_side side,
                      size_t first, size_t n, uint32_t *rows) {
    if (arrangement->unchanged[side]) {
        simd->iota((uint32_t)first, n, rows);
        return;
    }
    size_t piece = 0;
    for (size_t end = arrangement->count; end - piece > 1;) {
        const size_t middle = (piece + end) / 2;
        *(arrangement->starts[middle] <= first ? &piece : &end) = middle;
    }
    for (size_t done = 0, part = 0; done < n; done += part, piece++) {
        const size_t skipped = first + done - arrangement->starts[piece];
        part = sj_min(arrangement->pieces[piece].count - skipped, n - done);
        sj_copy_rows(rows + done, rows_of(&arrangement->pieces[piece], side), skipped, part);
    }
}
