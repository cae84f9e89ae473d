#include "gather/arrange.h"

/* Ordering the pairs by a side whose rows each appear at most once. That takes no sort: each pair
 * writes its other row into a table, at the position of its row of this side. */
typedef struct {
    const sj_primitives *simd;
    const sj_pairs *chunks;
    sj_partners partners;
    sj_rule rule;
    uint32_t *table;
} ordering;

static void clear_block(void *argument, sj_thread *thread, size_t block) {
    (void)thread;
    const ordering *self = argument;
    const sj_range rows = sj_partner_block_rows(&self->partners, block);
    sj_copy_rows(self->table + rows.begin, NULL, 0, rows.end - rows.begin);
}

/* If a row does appear twice, two threads may write to one place. The count of rows shows it. */
static void note_partners(void *argument, sj_thread *thread, size_t chunk) {
    (void)thread;
    const ordering *self = argument;
    const sj_side side = self->partners.side;
    const uint32_t *own = sj_rows_of(&self->chunks[chunk], side);
    const uint32_t *other = sj_rows_of(&self->chunks[chunk], sj_other(side));
    const uint32_t alone = self->rule.pairs ? SJ_MISS : 0;
    _Atomic uint32_t *table = (_Atomic uint32_t *)self->table;
    const size_t n = own ? self->chunks[chunk].count : 0;
    for (size_t i = 0; i < n; i++) {
        if (i + SJ_LEAD < n)
            __builtin_prefetch(&self->table[own[i + SJ_LEAD]], 1);
        atomic_store_explicit(&table[own[i]], other ? other[i] : alone, memory_order_relaxed);
    }
}

/* By way of a copy, since the primitives would write past the block, into the next one. */
static void keep_block(void *argument, sj_thread *thread, size_t block) {
    const ordering *self = argument;
    const sj_range rows = sj_partner_block_rows(&self->partners, block);
    sj_arena_reset(&thread->scratch);
    const size_t count = rows.end - rows.begin;
    uint32_t *found = sj_arena_allocate(&thread->scratch, (count + SJ_SLACK) * sizeof *found);
    if (!found)
        return;
    sj_copy_rows(found, self->table, rows.begin, count);
    sj_partners_keep(&self->partners, block, &self->rule, found, self->simd, &thread->arena);
}

/* Turns the `listed` pairs that have a row of the leading side into partners. The result has no
 * blocks if some row appears twice. */
static sj_partners order_unique(sj_team *team, const sj_joined *joined, size_t listed) {
    ordering self = {team->sink.simd, joined->result->chunks, joined->partners, joined->rule};
    const size_t blocks = sj_partner_block_count(&self.partners);
    if (!self.rule.pairs) /* the table's hits are then the rows that were emitted */
        self.rule = (sj_rule){.matched = {true, true}};
    sj_arena temporary;
    sj_arena_init(&temporary, &team->budget, -1, 0);
    self.table = sj_arena_allocate(&temporary, self.partners.rows * sizeof *self.table);
    self.partners.blocks = sj_arena_allocate(&team->arena, blocks * sizeof(sj_partner_block));
    if (!self.rule.unmatched[self.partners.side]) /* or every row will be written */
        sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD, blocks, clear_block, &self);
    sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD, joined->result->chunk_count, note_partners,
                &self);
    size_t present = 0;
    if (sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD, blocks, keep_block, &self))
        for (size_t block = 0; block < blocks; block++)
            present += self.partners.blocks[block].count;
    sj_arena_release(&temporary);
    return present == listed ? self.partners : joined->partners;
}

/* Ordering costs about as much as one scattered read for each row. It pays if the side may prove
 * unchanged, or if it spares scattered reads of a side that is too large for the cache. */
static bool is_worth_ordering(const sj_team *team, size_t rows, size_t row_bytes, size_t listed,
                              bool ascending) {
    return row_bytes && (listed == rows || (!ascending && listed >= rows / 8 &&
                                            sj_tune_is_in_memory(team->caches, rows * row_bytes)));
}

/* Adds the chunks that lack the leading side, as copies that outlast the joined pairs. */
static void copy_unordered(sj_team *team, const sj_joined *joined, sj_arrangement *self) {
    const sj_result *result = joined->result;
    const sj_side side = joined->partners.side;
    for (const sj_pairs *pairs = result->chunks; pairs < result->chunks + result->chunk_count;
         pairs++) {
        uint32_t *rows = sj_rows_of(pairs, side)
                             ? NULL
                             : sj_arena_allocate(&team->arena, pairs->count * sizeof *rows);
        if (!rows)
            continue;
        sj_copy_rows(rows, sj_rows_of(pairs, sj_other(side)), 0, pairs->count);
        self->pieces[self->piece_count++] = side == SJ_LEFT ? (sj_pairs){NULL, rows, pairs->count}
                                                            : (sj_pairs){rows, NULL, pairs->count};
    }
}

/* The first piece is that of the sorted pairs, and stays empty if partners can serve. Those are
 * tried only where their table is no larger than the pairs. */
static void order(sj_team *team, sj_joined *joined, size_t listed, sj_arrangement *self) {
    const size_t rows = joined->partners.rows;
    self->pieces[self->piece_count++] = (sj_pairs){0};
    copy_unordered(team, joined, self);
    if (listed <= rows && 2 * listed >= rows)
        self->partners = order_unique(team, joined, listed);
    if (!self->partners.blocks)
        self->pieces[0] = sj_sort_pairs(team, joined, listed);
    sj_joined_release(team, joined);
}

static void number_rows(sj_arrangement *self) {
    const sj_side side = self->partners.side;
    size_t *start = self->starts;
    *start = 0;
    self->block_count = self->partners.blocks ? sj_partner_block_count(&self->partners) : 0;
    for (size_t block = 0; block < self->block_count; block++, start++) {
        start[1] = start[0] + self->partners.blocks[block].count;
        self->padded[sj_other(side)] |= self->partners.blocks[block].padded;
    }
    const size_t in_blocks = *start;
    for (size_t piece = 0; piece < self->piece_count; piece++, start++)
        start[1] = start[0] + self->pieces[piece].count;
    self->in_place[side] = in_blocks && in_blocks == self->partners.rows;
}

bool sj_arrange(sj_team *team, sj_joined *joined, size_t row_bytes, bool keep_order,
                sj_arrangement *arrangement) {
    const sj_result *result = joined->result;
    const sj_stats *stats = &result->stats;
    const sj_side side = joined->partners.side;
    const size_t pieces = result->chunk_count + 1;
    const size_t starts = sj_partner_block_count(&joined->partners) + pieces + 1;
    *arrangement = (sj_arrangement){
        joined->partners, .pieces = sj_arena_allocate(&team->arena, pieces * sizeof(sj_pairs)),
        .starts = sj_arena_allocate(&team->arena, starts * sizeof(size_t))};
    if (!arrangement->pieces || !arrangement->starts)
        return false;
    /* One shared table is probed a morsel at a time. */
    arrangement->ascending[sj_other(stats->build)] =
        !stats->exchanged && stats->algorithm == SJ_ALGORITHM_HASH;
    size_t listed = 0;
    for (const sj_pairs *pairs = result->chunks; pairs < result->chunks + result->chunk_count;
         pairs++) {
        arrangement->padded[SJ_LEFT] |= !pairs->left;
        arrangement->padded[SJ_RIGHT] |= !pairs->right;
        listed += sj_rows_of(pairs, side) ? pairs->count : 0;
    }

    if (listed && (keep_order || is_worth_ordering(team, joined->partners.rows, row_bytes, listed,
                                                   arrangement->ascending[side]))) {
        order(team, joined, listed, arrangement);
        arrangement->ascending[side] = true;
        arrangement->ascending[sj_other(side)] = false;
    } else {
        for (size_t i = 0; i < result->chunk_count; i++)
            arrangement->pieces[arrangement->piece_count++] = result->chunks[i];
    }
    if (sj_failed(&team->job.outcome))
        return false;
    number_rows(arrangement);
    return true;
}

void sj_arranged_rows(const sj_arrangement *arrangement, const sj_primitives *simd, sj_side side,
                      size_t first, size_t n, uint32_t *rows) {
    const size_t *starts = arrangement->starts, blocks = arrangement->block_count;
    size_t at = 0;
    for (size_t end = blocks + arrangement->piece_count; end - at > 1;) {
        const size_t middle = (at + end) / 2;
        *(starts[middle] <= first ? &at : &end) = middle;
    }
    for (size_t done = 0, part = 0; done < n; done += part, at++) {
        const size_t skipped = first + done - starts[at];
        part = sj_min(starts[at + 1] - first - done, n - done);
        if (at >= blocks)
            sj_copy_rows(rows + done, sj_rows_of(&arrangement->pieces[at - blocks], side), skipped,
                         part);
        else if (side == arrangement->partners.side)
            sj_partners_own_rows(&arrangement->partners, at, skipped, part, simd, rows + done);
        else
            sj_copy_rows(rows + done, arrangement->partners.blocks[at].partners, skipped, part);
    }
}
