#include "drivers/intermediate.h"

enum { SMALLEST_CHUNK = 256, LARGEST_CHUNK = 64 * SJ_BATCH, LARGEST_PAYLOADS = 224 << 10 };

/* Past so many bytes of a table's payloads, a worker writes the rest past the cache. */
enum { CACHED_PAYLOADS = 256 << 10 };

bool sj_intermediate_init(sj_intermediate *self, const sj_intermediate *earlier, unsigned workers,
                          size_t payload_bytes, sj_budget *budget) {
    *self = (sj_intermediate){earlier ? earlier->tables + 1 : 2, workers, payload_bytes, earlier,
                              .mutex = PTHREAD_MUTEX_INITIALIZER};
    sj_arena_init(&self->arena, budget, -1, 0);
    self->parts = sj_arena_zeroed(&self->arena, workers * sizeof *self->parts);
    return self->parts != NULL;
}

static bool add_chunk(sj_intermediate *self, sj_intermediate_part *part) {
    /* Arenas waste least on blocks that are well short of a huge page. */
    const size_t payload_bytes = self->tables * self->payload_bytes;
    const size_t most =
        payload_bytes ? sj_min(LARGEST_PAYLOADS / payload_bytes + 1, LARGEST_CHUNK) : LARGEST_CHUNK;
    const size_t capacity = sj_round_up(sj_min(sj_max(part->rows / 2, SMALLEST_CHUNK), most), 64);
    pthread_mutex_lock(&self->mutex);
    sj_intermediate_chunk *chunk = sj_arena_allocate(&self->arena, sizeof *chunk);
    uint32_t *rows = sj_arena_allocate(&self->arena, self->tables * capacity * sizeof *rows);
    uint8_t *validity = sj_arena_allocate(&self->arena, self->tables * capacity / 8);
    char *payloads =
        payload_bytes ? sj_arena_allocate(&self->arena, capacity * payload_bytes) : NULL;
    self->chunk_count++;
    pthread_mutex_unlock(&self->mutex);
    if (!chunk || !rows || !validity || (payload_bytes && !payloads))
        return false;
    memset(validity, 0xFF, self->tables * capacity / 8);
    *chunk = (sj_intermediate_chunk){
        .capacity = capacity, .rows = rows, .validity = validity, .payloads = payloads};
    *(part->last ? &part->last->next : &part->first) = chunk;
    part->last = chunk;
    return true;
}

/* For each of n rows of the earlier intermediate, copies its row number in every table. The tables
 * are `stride` apart in `to`. */
static void look_up_earlier(const sj_intermediate *earlier, const uint32_t *rows, size_t n,
                            uint32_t *to, size_t stride) {
    for (size_t i = 0; i < n; i++) {
        const size_t index = sj_source_chunk(&earlier->source, rows[i]);
        const sj_intermediate_chunk *from = earlier->chunks[index];
        const uint32_t *row = from->rows + (rows[i] - earlier->source.starts[index]);
        for (size_t table = 0; table < earlier->tables; table++)
            to[table * stride + i] = row[table * from->capacity];
    }
}

/* Clears the validity bits of the padding among the n rows that are being added. */
static void mark_padding(sj_intermediate_chunk *chunk, size_t table, size_t n) {
    const size_t first = table * chunk->capacity + chunk->count;
    bool any = false;
    for (size_t at = first; at < first + n; at++)
        any |= chunk->rows[at] == SJ_NO_ROW;
    if (!any)
        return;
    for (size_t at = first; at < first + n; at++)
        chunk->validity[at / 8] ^= (uint8_t)((chunk->rows[at] == SJ_NO_ROW) << at % 8);
    chunk->padded |= UINT64_C(1) << table;
}

/* Appends the payloads of n of the delivered rows, after the first `skipped`. */
static void add_payloads(const sj_intermediate *self, const sj_intermediate_chunk *chunk,
                         const sj_delivery *rows, size_t skipped, size_t n, bool streaming) {
    char *to[SJ_MAX_TABLES];
    for (size_t table = 0; table < self->tables; table++) {
        to[table] =
            chunk->payloads + (table * chunk->capacity + chunk->count) * self->payload_bytes;
        if (!rows->carried[table == self->tables - 1])
            memset(to[table], 0, n * self->payload_bytes);
    }
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (rows->carried[side])
            sj_payload_copy(rows->payloads[side], rows->carried[side] + skipped, n,
                            side == SJ_LEFT ? to : to + self->tables - 1, streaming);
}

bool sj_intermediate_add(void *state, const sj_delivery *rows, unsigned worker) {
    sj_intermediate *self = state;
    const sj_pairs *pairs = &rows->pairs;
    sj_intermediate_part *part = &self->parts[worker];
    const size_t last = self->tables - 1;
    for (size_t done = 0, n = 0; done < pairs->count; done += n) {
        if ((!part->last || part->last->count == part->last->capacity) && !add_chunk(self, part))
            return false;
        sj_intermediate_chunk *chunk = part->last;
        uint32_t *to = chunk->rows + chunk->count;
        n = sj_min(pairs->count - done, chunk->capacity - chunk->count);
        if (self->earlier && pairs->left)
            look_up_earlier(self->earlier, pairs->left + done, n, to, chunk->capacity);
        else
            for (size_t table = 0; table < last; table++)
                sj_copy_rows(to + table * chunk->capacity, pairs->left, done, n);
        sj_copy_rows(to + last * chunk->capacity, pairs->right, done, n);
        for (size_t table = 0; table <= last; table++)
            mark_padding(chunk, table, n);
        if (chunk->payloads)
            add_payloads(self, chunk, rows, done, n,
                         part->rows * self->payload_bytes > CACHED_PAYLOADS);
        chunk->count += n;
        part->rows += n;
    }
    return true;
}

static sj_column column_of(const sj_intermediate_chunk *chunk, size_t table) {
    const size_t first = table * chunk->capacity;
    return (sj_column){"I", chunk->count, chunk->rows + first,
                       .validity = chunk->padded >> table & 1 ? chunk->validity + first / 8 : NULL};
}

static bool list_payloads(sj_intermediate *self) {
    const size_t count = self->chunk_count, tables = self->tables, width = self->payload_bytes;
    uintptr_t *bases = sj_arena_allocate(&self->arena, count * tables * sizeof *bases);
    self->payloads = sj_arena_allocate(&self->arena, count * tables * sizeof(void *));
    if (!bases || !self->payloads)
        return false;
    for (size_t c = 0; c < count; c++)
        for (size_t table = 0; table < tables; table++) {
            const char *first =
                self->chunks[c]->payloads + table * self->chunks[c]->capacity * width;
            self->payloads[c * tables + table] = first;
            bases[table * count + c] = (uintptr_t)first - self->source.starts[c] * width;
        }
    self->payload = (sj_payload){NULL, tables, width, width, count, bases, &self->source};
    return true;
}

bool sj_intermediate_seal(sj_intermediate *self) {
    if (!self->parts->first && !add_chunk(self, self->parts))
        return false;
    const size_t count = self->chunk_count, tables = self->tables;
    self->chunks = sj_arena_allocate(&self->arena, count * sizeof(sj_intermediate_chunk *));
    self->starts = sj_arena_zeroed(&self->arena, (self->workers + 1) * sizeof *self->starts);
    sj_column *columns = sj_arena_allocate(&self->arena, count * tables * sizeof *columns);
    if (!self->chunks || !self->starts || !columns)
        return false;

    for (size_t w = 0, listed = 0; w < self->workers; w++) {
        self->starts[w + 1] = self->starts[w] + self->parts[w].rows;
        for (const sj_intermediate_chunk *chunk = self->parts[w].first; chunk;
             chunk = chunk->next) {
            for (size_t table = 0; table < tables; table++)
                columns[listed * tables + table] = column_of(chunk, table);
            self->chunks[listed++] = chunk;
        }
    }
    self->rows = (sj_input){columns, tables, count};
    return sj_source_init(&self->source, &self->rows, &self->arena) &&
           (!self->payload_bytes || list_payloads(self));
}
