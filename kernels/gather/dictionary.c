/* The dictionary of a gathered column.
 *
 * If all of the input's chunks have one dictionary, the output shares it. Otherwise, as when a
 * Parquet reader gives each row group its own, the output gets one with each distinct entry once,
 * and the indices are renumbered as they are gathered. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "arrow/decode.h"
#include "gather/column.h"

/* A hash set of the distinct entries so far. They are equal only if their bytes are, so 0.0 and
 * -0.0 stay apart. It is not the join's own table, which compares by value. */
typedef struct {
    sj_gatherer *column;
    sj_gatherer values;  /* gathers the distinct entries from the dictionaries */
    sj_locations firsts; /* where each distinct entry first appears */
    uint32_t *slots;     /* SJ_MISS, or a distinct entry */
    size_t slot_mask;
} unifier;

/* NULL is an entry too, of a size that no other has. */
static sj_bytes entry_bytes(const unifier *self, size_t dictionary, size_t entry) {
    static const uint8_t BOOLEANS[] = {0, 1};
    const sj_column *column = self->values.chunks[dictionary].column;
    const sj_storage storage = self->column->output->dictionary;
    const size_t at = column->offset + entry;
    if (storage.layout == SJ_LAYOUT_NONE || (column->validity && !sj_bit(column->validity, at)))
        return (sj_bytes){NO_BYTES, UINT32_MAX, 0};
    if (storage.layout == SJ_LAYOUT_BITS)
        return (sj_bytes){&BOOLEANS[sj_bit(column->values, at)], 1, 1};
    return bytes_at(sj_holds_bytes(storage) ? storage.layout : SJ_LAYOUT_FIXED, storage.width,
                    column, at);
}

/* The entry's number in the output's dictionary, which gets it if it is new. */
static uint32_t add_entry(unifier *self, uint32_t dictionary, uint32_t entry) {
    sj_locations *firsts = &self->firsts;
    const sj_bytes bytes = entry_bytes(self, dictionary, entry);
    if (!bytes.data) {
        sj_gatherer_fail(self->column, "is malformed: an offset in a dictionary is out of bounds");
        return 0;
    }
    const size_t size = bytes.size == UINT32_MAX ? 0 : bytes.size;
    size_t slot = XXH3_64bits(bytes.data, size) & self->slot_mask;
    for (; self->slots[slot] != SJ_MISS; slot = (slot + 1) & self->slot_mask) {
        const uint32_t known = self->slots[slot];
        const sj_bytes other = entry_bytes(self, firsts->chunks[known], firsts->rows[known]);
        if (other.size == bytes.size && memcmp(other.data, bytes.data, size) == 0)
            return known;
    }
    firsts->chunks[firsts->count] = dictionary;
    firsts->rows[firsts->count] = entry;
    return self->slots[slot] = (uint32_t)firsts->count++;
}

static bool repeats_dictionary(const sj_gatherer *column, size_t chunk) {
    return chunk > 0 && sj_same_dictionary(column->chunks[chunk - 1].column->dictionary,
                                           column->chunks[chunk].column->dictionary,
                                           column->output->dictionary.layout);
}

/* Fills in each chunk's `entries`. Returns whether the output's dictionary has an order that the
 * input vouches for: that of one dictionary with all the entries, which the others keep too. */
static bool number_entries(unifier *self) {
    sj_gatherer *column = self->column;
    bool in_order = true;
    size_t longest = 0;
    for (size_t chunk = 0; chunk < column->chunk_count && sj_job_alive(&column->team->job);
         chunk++) {
        if (repeats_dictionary(column, chunk)) {
            column->chunks[chunk].entries = column->chunks[chunk - 1].entries;
            continue;
        }
        const sj_column *dictionary = column->chunks[chunk].column->dictionary;
        longest = sj_max(longest, dictionary->length);
        const uint32_t number = (uint32_t)self->values.chunk_count++;
        self->values.chunks[number] = (sj_input_chunk){dictionary, .shift = dictionary->offset};
        uint32_t *entries =
            sj_arena_allocate(&column->team->arena, dictionary->length * sizeof *entries);
        if (!(column->chunks[chunk].entries = entries))
            break;
        for (uint32_t entry = 0; entry < dictionary->length; entry++) {
            entries[entry] = add_entry(self, number, entry);
            in_order &= entry == 0 || entries[entry] > entries[entry - 1];
        }
    }
    return in_order && longest == self->firsts.count;
}

/* Gathers the distinct entries, into memory that the column's own output then takes over. */
static void gather_entries(unifier *self) {
    sj_gatherer *column = self->column, *values = &self->values;
    sj_thread *thread = sj_team_enter(column->team, 0);
    values->rows = self->firsts.count;
    sj_locate_as_listed(&self->firsts);
    if (thread && sj_gatherer_open(values)) {
        sj_gather_rows(values, &self->firsts, 0, thread);
        sj_gatherer_finish(values, 0);
        column->whole.dictionary = values->output->chunks;
        if (values->output->chunk_count > 1)
            sj_gatherer_fail(column, "has dictionaries with over 2 GB of distinct strings in all");
    }
    while (values->output && values->output->slabs)
        sj_slab_move(&values->output->slabs, &column->output->slabs);
    sj_owned_column_release(values->output);
}

void sj_unify_dictionaries(sj_gatherer *gatherer) {
    sj_arena *arena = &gatherer->team->arena;
    size_t dictionaries = 0, entries = 0;
    for (size_t chunk = 0; chunk < gatherer->chunk_count; chunk++)
        if (!repeats_dictionary(gatherer, chunk)) {
            dictionaries++;
            entries += gatherer->chunks[chunk].column->dictionary->length;
        }
    gatherer->whole.dictionary = gatherer->chunks->column->dictionary;
    if (dictionaries == 1)
        return;
    if (entries > INT32_MAX) {
        sj_gatherer_fail(gatherer, "has dictionaries with over 2^31 entries in all");
        return;
    }
    unifier self = {gatherer,
                    {gatherer->team, .name = gatherer->name},
                    .slot_mask = sj_low_mask(sj_bit_width(entries + entries / 2))};
    self.values.chunks = sj_arena_allocate(arena, (dictionaries + 1) * sizeof(sj_input_chunk));
    self.slots = sj_arena_allocate(arena, (self.slot_mask + 1) * sizeof *self.slots);
    if (!self.values.chunks || !self.slots || !sj_locations_init(&self.firsts, entries, arena))
        return;
    memset(self.slots, 0xFF, (self.slot_mask + 1) * sizeof *self.slots);
    gatherer->output->lost_order = !number_entries(&self);
    if (sj_failed(&gatherer->team->job.outcome))
        return;
    gather_entries(&self);
    gatherer->rewrites = true;

    /* Together the dictionaries may have more entries than the indices' type can number. */
    sj_storage *indices = &gatherer->output->storage;
    const unsigned bits = 8 * (unsigned)indices->width - (indices->layout == SJ_LAYOUT_SIGNED);
    if (self.firsts.count > 0 && self.firsts.count - 1 > sj_low_mask(bits)) {
        *indices = (sj_storage){SJ_LAYOUT_SIGNED, sizeof(int32_t)};
        gatherer->output->format = SJ_INT32;
    }
}
