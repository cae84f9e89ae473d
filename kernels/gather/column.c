#include "gather/column.h"

#include "gather/strings.h"

void *sj_gatherer_allocate(sj_gatherer *gatherer, size_t size, size_t more) {
    enum { LEAST_SLAB = 1 << 10, MOST_AHEAD = 32 << 20 };
    const size_t padded = sj_round_up(sj_max(size, 1), SJ_LINE);
    pthread_mutex_lock(&gatherer->mutex);
    if (padded > gatherer->room) {
        /* `more` is a guess, so only a small part of the column is risked on it. */
        const size_t ahead = sj_min(sj_min(more, gatherer->allocated / 8), MOST_AHEAD);
        sj_slab *slab = sj_budget_take_closely(
            &gatherer->team->budget, sj_max(padded + ahead / padded * padded, LEAST_SLAB));
        gatherer->room = slab ? slab->size : 0;
        gatherer->free = slab ? sj_slab_use(slab) : NULL;
        if (slab)
            sj_slab_move(&slab, &gatherer->output->slabs);
    }
    char *block = gatherer->free;
    if (block) {
        gatherer->free += padded;
        gatherer->room -= padded;
        gatherer->allocated += padded;
    }
    pthread_mutex_unlock(&gatherer->mutex);
    return block;
}

void sj_gatherer_fail(const sj_gatherer *gatherer, const char *fault) {
    sj_fail(&gatherer->team->job.outcome, SJ_INVALID, "column \"%s\" %s", gatherer->name, fault);
}

/* ---- Opening ---- */

/* A string view points into one of its chunk's buffers. The output shares the buffers of all the
 * chunks, so only the views are copied. Neighbouring chunks are often slices of one array, with one
 * list. */
static void share_buffers(sj_gatherer *self) {
    const sj_column *last = NULL;
    size_t count = 0;
    for (sj_input_chunk *chunk = self->chunks; chunk < self->chunks + self->chunk_count; chunk++) {
        const sj_column *column = chunk->column;
        if (!last || !sj_same_buffers(last, column, SJ_LAYOUT_VIEWS))
            count += column->data_count;
        chunk->first_buffer = column->data_count ? (uint32_t)(count - column->data_count) : 0;
        self->rewrites |= chunk->first_buffer > 0;
        last = column;
    }
    const void **data = sj_gatherer_allocate(self, count * sizeof *data, 0);
    int64_t *sizes = sj_gatherer_allocate(self, count * sizeof *sizes, 0);
    if (!data || !sizes)
        return;
    for (sj_input_chunk *chunk = self->chunks; chunk < self->chunks + self->chunk_count; chunk++)
        for (size_t i = 0; i < chunk->column->data_count; i++) {
            data[chunk->first_buffer + i] = chunk->column->data[i];
            sizes[chunk->first_buffer + i] = chunk->column->data_sizes[i];
        }
    self->whole.data = data;
    self->whole.data_sizes = sizes;
    self->whole.data_count = count;
}

static bool find_bases(sj_gatherer *self) {
    static const uint64_t ZEROS[2];
    static const void *const NO_DATA[] = {ZEROS};
    static const sj_column MISSING = {"", 1, ZEROS, (const uint8_t *)ZEROS, .data = NO_DATA};
    sj_arena *arena = &self->team->arena;
    const size_t width = self->storage.width;
    const void *padding = self->padding ? self->padding : sj_arena_zeroed(arena, 2 * width);
    self->bases = sj_arena_allocate(arena, (self->chunk_count + 1) * sizeof *self->bases);
    if (!padding || !self->bases)
        return false;
    for (size_t i = 0; i < self->chunk_count; i++) {
        self->bases[i] = (uintptr_t)self->chunks[i].column->values + self->chunks[i].shift * width;
        self->has_nulls |= self->chunks[i].column->validity != NULL;
    }
    self->chunks[self->chunk_count] = (sj_input_chunk){.column = &MISSING};
    self->bases[self->chunk_count] = (uintptr_t)padding;
    return true;
}

static bool create_output(sj_gatherer *self) {
    const sj_column *first = self->chunks->column;
    sj_type type;
    sj_type_of(first, &type);
    self->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->storage = first->dictionary ? type.indices[0] : type.values;
    self->whole = (sj_column){first->format, .length = self->rows};
    if (!(self->output = sj_owned_column_create(self->team->budget.memory))) {
        sj_fail(&self->team->job.outcome, SJ_NO_MEMORY, "out of memory making a column");
        return false;
    }
    self->output->storage = self->storage;
    self->output->dictionary = type.values;
    return true;
}

bool sj_gatherer_share(sj_gatherer *gatherer) {
    sj_column *chunks =
        create_output(gatherer)
            ? sj_gatherer_allocate(gatherer, gatherer->chunk_count * sizeof *chunks, 0)
            : NULL;
    if (!chunks)
        return false;
    for (size_t i = 0; i < gatherer->chunk_count; i++)
        chunks[i] = *gatherer->chunks[i].column;
    gatherer->output->chunks = chunks;
    gatherer->output->chunk_count = gatherer->chunk_count;
    return true;
}

bool sj_gatherer_open(sj_gatherer *gatherer) {
    sj_team *team = gatherer->team;
    if (!create_output(gatherer) || !find_bases(gatherer))
        return false;
    const sj_owned_column *output = gatherer->output;
    if (gatherer->chunks->column->dictionary)
        sj_unify_dictionaries(gatherer);

    const sj_layout layout = output->storage.layout;
    const size_t bitmap_bytes = sj_divide_up(gatherer->rows, 8);
    const size_t bytes =
        layout == SJ_LAYOUT_BITS ? bitmap_bytes : gatherer->rows * output->storage.width;
    if (layout == SJ_LAYOUT_OFFSETS)
        gatherer->morsel_chunks = sj_arena_zeroed(
            &team->arena, sj_divide_up(gatherer->rows, SJ_GATHER_MORSEL) * sizeof(void *));
    else
        gatherer->whole.values = sj_gatherer_allocate(gatherer, bytes, 0);
    if ((gatherer->has_nulls || gatherer->padded) && layout != SJ_LAYOUT_NONE)
        gatherer->whole.validity = sj_gatherer_allocate(gatherer, bitmap_bytes, 0);
    if (layout == SJ_LAYOUT_VIEWS)
        share_buffers(gatherer);
    return !sj_failed(&team->job.outcome);
}

bool sj_gatherer_borrows(const sj_gatherer *gatherer) {
    return gatherer->whole.data_count || gatherer->whole.dictionary;
}

/* ---- Gathering ---- */

void sj_gather_presence(const sj_gatherer *gatherer, const sj_locations *locations, size_t first) {
    if (!gatherer->whole.validity || gatherer->has_nulls)
        return;
    uint8_t *to = (uint8_t *)gatherer->whole.validity + first / 8;
    const size_t bytes = sj_divide_up(locations->count, 8);
    if (locations->padded)
        memcpy(to, locations->present, bytes);
    else
        memset(to, 0xFF, bytes);
}

void sj_gather_rows(sj_gatherer *gatherer, const sj_locations *locations, size_t first,
                    sj_thread *thread) {
    const sj_storage storage = gatherer->output->storage;
    uint8_t *values = (uint8_t *)gatherer->whole.values;
    uint8_t *validity = (uint8_t *)gatherer->whole.validity;
    sj_gather_presence(gatherer, locations, first);
    for (size_t s = 0; s < locations->stretch_count; s++) {
        const sj_stretch stretch = locations->stretches[s];
        const size_t row = first + stretch.first;
        if (validity && gatherer->has_nulls)
            sj_gather_bits(gatherer, true, locations, stretch, validity + row / 8);
        if (storage.layout == SJ_LAYOUT_BITS)
            sj_gather_bits(gatherer, false, locations, stretch, values + row / 8);
        else if (sj_has_fixed_width(storage))
            sj_gather_values(gatherer, locations, stretch, values + row * storage.width,
                             gatherer->streaming);
    }
    if (storage.layout == SJ_LAYOUT_OFFSETS)
        sj_gather_strings(gatherer, locations, first, thread);
}

void sj_gatherer_finish(sj_gatherer *gatherer, size_t shared) {
    const size_t morsels =
        gatherer->morsel_chunks ? sj_divide_up(gatherer->rows, SJ_GATHER_MORSEL) : 0;
    size_t count = 0;
    for (size_t m = 0; m < morsels; m++)
        for (const sj_output_chunk *chunk = gatherer->morsel_chunks[m]; chunk; chunk = chunk->next)
            count++;
    count = shared + sj_max(count, 1);
    sj_column *chunks = sj_gatherer_allocate(gatherer, count * sizeof *chunks, 0);
    if (!chunks)
        return;
    gatherer->output->chunks = chunks;
    gatherer->output->chunk_count = count;
    for (size_t i = 0; i < shared; i++)
        *chunks++ = *gatherer->chunks[i].column;
    *chunks = gatherer->whole;
    for (size_t m = 0; m < morsels; m++)
        for (const sj_output_chunk *chunk = gatherer->morsel_chunks[m]; chunk; chunk = chunk->next)
            *chunks++ = chunk->column;
}
