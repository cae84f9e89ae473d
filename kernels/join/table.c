#include "join/table.h"

/* Fullness is checked between batches, so a guess leaves room for one more. */
enum { LEAST_GUESS = 2 * SJ_BATCH };
/* So many sets of marks stay small beside their table. */
enum { MOST_MARK_SETS = 16 };

bool sj_table_init(sj_table *table, const sj_local *local, sj_side side, sj_index_shape shape,
                   sj_guess guess, size_t rows, size_t segment_rows, unsigned probers,
                   sj_arena *arena) {
    const size_t segments = (size_t)1 << shape.segment_bits;
    const bool marks = sj_needs_marks(local, side);
    guess.segment_keys = sj_min(sj_max(guess.segment_keys, LEAST_GUESS), segment_rows);
    guess.repeats = guess.repeats && (marks || local->rule.pairs);
    *table = (sj_table){.local = local,
                        .side = side,
                        .guess = guess,
                        .probers = probers,
                        .mark_sets = (unsigned)sj_min(probers, MOST_MARK_SETS),
                        .segment_groups = sj_min(guess.segment_keys + SJ_BATCH, segment_rows),
                        .segment_key_counts = sj_arena_zeroed(arena, segments * sizeof(size_t))};
    const size_t groups = segments * table->segment_groups;
    if (groups >= SJ_OVERFLOWED) {
        sj_fail(&local->job->outcome, SJ_INVALID, "too many keys for one table; use radix");
        return false;
    }
    sj_index_init(&table->index, shape, guess.segment_keys, arena);
    /* Only if it has all of a side's rows are their numbers dense enough to mark. */
    if (guess.repeats || (marks && rows < local->keys->sources[side].rows))
        table->groups = sj_arena_allocate(arena, groups * sizeof *table->groups);
    table->mark_stride = sj_round_up(table->groups ? groups : rows, SJ_LINE);
    if (marks)
        table->marks = sj_arena_allocate(arena, table->mark_sets * table->mark_stride);
    if (guess.repeats && (marks || !local->count_only))
        table->runs = sj_arena_allocate(arena, (rows + SJ_SLACK) * sizeof *table->runs);
    return !sj_failed(&local->job->outcome);
}

void sj_table_marked_range(const sj_table *table, size_t segment, size_t range[2]) {
    if (table->groups) {
        range[0] = segment * table->segment_groups;
        range[1] = range[0] + table->segment_key_counts[segment];
        return;
    }
    const size_t rows = table->local->keys->sources[table->side].rows;
    range[0] = rows * segment >> table->index.shape.segment_bits;
    range[1] = rows * (segment + 1) >> table->index.shape.segment_bits;
}

size_t sj_table_differ(const sj_table *table, sj_side side, const sj_records *records,
                       const uint32_t *rows, const uint32_t *witnesses, size_t n, sj_mask *differ) {
    const sj_codec *keys = table->local->keys;
    const uint32_t *const both[2] = {rows, witnesses};
    return keys->records && records
               ? sj_records_differ(keys, *records, both, n, differ)
               : sj_keys_differ(keys, (sj_side[]){side, table->side}, both, n, differ);
}

typedef struct {
    const sj_table *table;
    size_t segment;
    uint32_t first_id;
    size_t keys;
} filler;

/* Inserts a batch, and opens an empty group for each new code. Returns their number. */
static size_t insert_codes(filler *self, sj_batch batch, uint32_t *found) {
    const sj_table *table = self->table;
    const uint32_t *rows = batch.rows, first_new = self->first_id + (uint32_t)self->keys;
    if (table->groups)
        batch.rows = NULL;
    const size_t added = sj_index_insert(&table->index, self->segment, batch, first_new, found);
    self->keys += added;
    if (!table->groups)
        return added;
    sj_group *fresh = table->groups + first_new;
    for (size_t i = 0; added == batch.count && i < added; i++)
        fresh[i] = (sj_group){.first_row = rows[i]};
    /* New ids appear in order, so the group that is next is rewritten until its row comes. */
    for (size_t i = 0, opened = 0; added < batch.count && opened < added; i++) {
        fresh[opened] = (sj_group){.first_row = rows[i]};
        opened += found[i] == first_new + opened;
    }
    return added;
}

/* Moves on each row whose hash led it to another key, until it finds its own or a free code. */
static void separate_collisions(filler *self, sj_batch batch, uint32_t *found) {
    const sj_table *table = self->table;
    const sj_records own = {table->local->keys->records, 0};
    uint32_t at[SJ_BATCH], rows[SJ_BATCH], witnesses[SJ_BATCH], values[SJ_BATCH];
    uint64_t codes[SJ_BATCH];
    size_t n = 0;
    for (uint32_t i = 0; i < batch.count; i++) {
        at[n] = i;
        rows[n] = batch.rows[i];
        codes[n] = sj_load(batch.codes, i, 8);
        witnesses[n] = sj_table_first_row(table, found[i]);
        n += witnesses[n] != rows[n];
    }
    sj_mask differ;
    while (sj_table_differ(table, table->side, &own, rows, witnesses, n, &differ)) {
        size_t kept = 0;
        for (size_t j = 0; j < n; j++) {
            at[kept] = at[j];
            rows[kept] = rows[j];
            codes[kept] = sj_next_code(codes[j], 1);
            kept += sj_bit(differ.bytes, j);
        }
        n = kept;
        insert_codes(self, sj_batch_of(codes, rows, n), values);
        for (size_t j = 0; j < n; j++) {
            found[at[j]] = values[j];
            witnesses[j] = sj_table_first_row(table, values[j]);
        }
    }
}

/* A counting sort by group. Each start runs to the end of its run, and is then set back. */
static void place_runs(const filler *self, sj_partition rows, const uint32_t *ids,
                       size_t earlier_rows) {
    sj_group *const groups = self->table->groups, *const mine = groups + self->first_id;
    uint32_t *const runs = self->table->runs;
    uint32_t start = (uint32_t)earlier_rows;
    for (size_t g = 0; g < self->keys; g++) {
        mine[g].start = start;
        start += mine[g].count;
    }
    sj_partition_reader reader = {.partition = rows};
    for (sj_batch batch; sj_partition_read(&reader, &batch); ids += batch.count)
        for (size_t i = 0; i < batch.count; i++)
            runs[groups[ids[i]].start++] = batch.rows[i];
    for (size_t g = 0; g < self->keys; g++)
        mine[g].start -= mine[g].count;
}

/* Whether the guess still holds after `seen` of `rows` rows. */
static bool guess_holds(const filler *self, size_t seen, size_t rows, sj_guess *better) {
    const sj_table *table = self->table;
    const bool repeats_matter = table->marks || table->local->rule.pairs;
    const bool surprised = self->keys < seen && repeats_matter && !table->guess.repeats;
    const bool full = self->keys > table->guess.segment_keys;
    better->repeats |= surprised;
    if (full) {
        /* The rest may be all one key, so the extrapolation is capped. */
        const size_t likely =
            sj_clamp(self->keys * rows / sj_max(seen, 1), 2 * self->keys, 8 * self->keys);
        better->segment_keys = sj_max(better->segment_keys, likely);
    }
    return !surprised && !full;
}

bool sj_table_fill(const sj_table *table, size_t segment, sj_partition rows, size_t earlier_rows,
                   sj_guess *better, sj_arena *temporary) {
    const size_t row_count = sj_partition_rows(rows);
    uint32_t *ids = NULL, scratch[SJ_BATCH];
    if (table->runs && !(ids = sj_arena_allocate(temporary, row_count * sizeof *ids)))
        return false;
    filler self = {table, segment, (uint32_t)(segment * table->segment_groups), 0};
    sj_index_clear(&table->index, segment);

    sj_partition_reader reader = {.partition = rows};
    size_t seen = 0;
    for (sj_batch batch; sj_partition_read(&reader, &batch);) {
        uint32_t *found = ids ? ids + seen : scratch;
        if (insert_codes(&self, batch, found) < batch.count && table->local->verify)
            separate_collisions(&self, batch, found);
        seen += batch.count;
        if (!guess_holds(&self, seen, row_count, better) || !sj_job_alive(table->local->job))
            return false;
        for (size_t i = 0; table->guess.repeats && i < batch.count; i++)
            table->groups[found[i]].count++;
    }
    if (ids)
        place_runs(&self, rows, ids, earlier_rows);
    table->segment_key_counts[segment] = self.keys;
    size_t range[2];
    sj_table_marked_range(table, segment, range);
    for (size_t set = 0; table->marks && set < table->mark_sets; set++)
        memset((void *)(table->marks + set * table->mark_stride + range[0]), 0,
               range[1] - range[0]);
    return true;
}

bool sj_table_build(sj_table *table, const sj_local *local, sj_side side, sj_index_shape shape,
                    sj_guess guess, sj_partition rows, sj_arena *arena) {
    const size_t count = sj_partition_rows(rows);
    do {
        sj_arena_reset(arena);
        if (!sj_table_init(table, local, side, shape, guess, count, count, 1, arena))
            return false;
    } while (!sj_table_fill(table, 0, rows, 0, &guess, arena));
    return true;
}
