#include "join/table.h"

/* A segment is checked for fullness only between batches, so it needs room for one more batch. */
enum { LEAST_ESTIMATE = 2 * SJ_BATCH };

/* A semi or anti join that marks no build rows needs only to know that a key is present. */
static bool repeats_matter(const sj_spec *spec, sj_side side) {
    return spec->rule.pairs || sj_needs_marks(&spec->rule, side);
}

bool sj_table_init(sj_table *table, const sj_spec *spec, sj_side side, sj_index_shape shape,
                   sj_estimate estimate, size_t rows, size_t segment_rows, sj_arena *arena) {
    const size_t segments = (size_t)1 << shape.segment_bits;
    const bool marks = sj_needs_marks(&spec->rule, side);
    estimate.segment_keys = sj_min(sj_max(estimate.segment_keys, LEAST_ESTIMATE), segment_rows);
    estimate.repeats = estimate.repeats && repeats_matter(spec, side);
    *table =
        (sj_table){side, spec->verify, estimate, .value_count = spec->codec->sources[side].rows,
                   .stored = {spec->stored[SJ_LEFT], spec->stored[SJ_RIGHT]}};
    table->segment_groups = sj_min(estimate.segment_keys + SJ_BATCH, segment_rows);
    table->key_counts = sj_arena_zeroed(arena, segments * sizeof *table->key_counts);
    const size_t groups = segments * table->segment_groups;
    if (groups >= SJ_OVERFLOWED)
        return sj_fail(&spec->job->outcome, SJ_INVALID, "too many keys for one table; use radix");
    sj_index_init(&table->index, shape, estimate.segment_keys, arena);
    /* There is a match mark for each value. Row numbers will do as values only if the table holds
     * all of the side's rows; otherwise rows that it lacks would seem unmatched. */
    if (estimate.repeats || (marks && (rows < table->value_count || spec->stored[side]))) {
        table->groups = sj_arena_allocate(arena, groups * sizeof *table->groups);
        table->value_count = groups;
    }
    if (estimate.repeats && (marks || !spec->count_only))
        table->runs = sj_arena_allocate(arena, (rows + SJ_SLACK) * sizeof *table->runs);
    return !sj_failed(&spec->job->outcome);
}

/* The filling of one segment. */
typedef struct {
    const sj_table *table;
    const sj_spec *spec;
    size_t segment;
    uint32_t first_group;
    size_t keys; /* so far */
} filler;

/* Inserts a batch, and opens an empty group for each new code. found[] becomes each row's value.
 * Returns the number of new codes. */
static size_t insert_codes(filler *self, sj_batch batch, uint32_t *found) {
    const sj_table *table = self->table;
    const uint32_t *rows = batch.rows, first_new = self->first_group + (uint32_t)self->keys;
    if (table->groups)
        batch.rows = NULL;
    const size_t added = sj_index_insert(&table->index, self->segment, batch, first_new, found);
    self->keys += added;
    if (!table->groups)
        return added;
    sj_group *fresh = table->groups + first_new;
    if (added == batch.count)
        for (size_t i = 0; i < added; i++)
            fresh[i] = (sj_group){.first_row = rows[i]};
    else /* New groups appear in order. To avoid a branch, every row overwrites the next one. */
        for (size_t i = 0, opened = 0; opened < added; i++) {
            fresh[opened] = (sj_group){.first_row = rows[i]};
            opened += found[i] == first_new + opened;
        }
    return added;
}

/* A row may have found another key's value, because the two keys have one hash. Each such row tries
 * successive codes until it finds its own key or a free code. */
static void separate_collisions(filler *self, sj_batch batch, uint32_t *found) {
    const sj_table *table = self->table;
    const sj_codec *codec = self->spec->codec;
    const sj_side sides[2] = {table->side, table->side};
    const sj_records records = {codec->records, 0};
    uint32_t positions[SJ_BATCH], rows[SJ_BATCH], first_rows[SJ_BATCH], values[SJ_BATCH];
    const uint32_t *const both[2] = {rows, first_rows};
    uint64_t codes[SJ_BATCH];
    size_t n = 0;
    for (uint32_t i = 0; i < batch.count; i++) {
        positions[n] = i;
        rows[n] = batch.rows[i];
        codes[n] = sj_load(batch.codes, i, 8);
        first_rows[n] = sj_table_first_row(table, found[i]);
        n += first_rows[n] != rows[n];
    }
    sj_mask differ;
    while (sj_table_verify(table, codec, sides, &records, both, n, &differ)) {
        size_t kept = 0;
        for (size_t j = 0; j < n; j++) {
            positions[kept] = positions[j];
            rows[kept] = rows[j];
            codes[kept] = sj_next_code(codes[j], 1);
            kept += sj_bit(differ.bytes, j);
        }
        n = kept;
        insert_codes(self, sj_batch_of(codes, rows, n), values);
        for (size_t j = 0; j < n; j++) {
            found[positions[j]] = values[j];
            first_rows[j] = sj_table_first_row(table, values[j]);
        }
    }
}

/* Writes each row into its group's run, by a counting sort. A group's `start` serves as its write
 * position meanwhile, and is set back at the end. */
static void place_runs(const filler *self, sj_partition rows, const uint32_t *row_groups,
                       size_t earlier_rows) {
    sj_group *const groups = self->table->groups, *const mine = groups + self->first_group;
    uint32_t *const runs = self->table->runs;
    uint32_t start = (uint32_t)earlier_rows;
    for (size_t g = 0; g < self->keys; g++) {
        mine[g].start = start;
        start += mine[g].count;
    }
    sj_partition_reader reader = {.partition = rows};
    for (sj_batch batch; sj_partition_read(&reader, &batch); row_groups += batch.count)
        for (size_t i = 0; i < batch.count; i++)
            runs[groups[row_groups[i]].start++] = batch.rows[i];
    for (size_t g = 0; g < self->keys; g++)
        mine[g].start -= mine[g].count;
}

/* Whether the table's estimate still holds after `seen` of the segment's `rows` rows. */
static bool estimate_holds(const filler *self, size_t seen, size_t rows, sj_estimate *better) {
    const sj_table *table = self->table;
    const bool unexpected_repeats =
        self->keys < seen && repeats_matter(self->spec, table->side) && !table->estimate.repeats;
    const bool full = self->keys > table->estimate.segment_keys;
    better->repeats |= unexpected_repeats;
    if (full) {
        /* The remaining rows may all have one key, so the extrapolation is capped. */
        const size_t likely =
            sj_clamp(self->keys * rows / sj_max(seen, 1), 2 * self->keys, 8 * self->keys);
        better->segment_keys = sj_max(better->segment_keys, likely);
    }
    return !unexpected_repeats && !full;
}

bool sj_table_fill(const sj_table *table, const sj_spec *spec, size_t segment, sj_partition rows,
                   size_t earlier_rows, sj_estimate *better, sj_arena *scratch) {
    const size_t row_count = sj_partition_rows(rows);
    uint32_t *row_groups = NULL, values[SJ_BATCH];
    if (table->runs && !(row_groups = sj_arena_allocate(scratch, row_count * sizeof *row_groups)))
        return false;
    filler self = {table, spec, segment, (uint32_t)(segment * table->segment_groups), 0};
    sj_index_clear(&table->index, segment);

    sj_partition_reader reader = {.partition = rows};
    size_t seen = 0;
    for (sj_batch batch; sj_partition_read(&reader, &batch);) {
        uint32_t *found = row_groups ? row_groups + seen : values;
        if (insert_codes(&self, batch, found) < batch.count && table->verify)
            separate_collisions(&self, batch, found);
        seen += batch.count;
        if (!estimate_holds(&self, seen, row_count, better) || !sj_job_alive(spec->job))
            return false;
        if (table->estimate.repeats)
            for (size_t i = 0; i < batch.count; i++)
                table->groups[found[i]].count++;
    }
    if (row_groups)
        place_runs(&self, rows, row_groups, earlier_rows);
    table->key_counts[segment] = self.keys;
    return true;
}
