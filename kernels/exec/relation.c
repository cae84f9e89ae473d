#include "exec/relation.h"

enum { SMALLEST_CHUNK = 256, LARGEST_CHUNK = 64 * SJ_BATCH };

bool sj_relation_init(sj_relation *relation, const sj_relation *earlier, unsigned workers,
                      sj_budget *budget) {
    *relation = (sj_relation){earlier ? earlier->tables + 1 : 2, workers, earlier,
                              .mutex = PTHREAD_MUTEX_INITIALIZER};
    sj_arena_init(&relation->arena, budget, -1, 0);
    relation->parts = sj_arena_zeroed(&relation->arena, workers * sizeof *relation->parts);
    return relation->parts != NULL;
}

static bool add_chunk(sj_relation *self, sj_relation_part *part) {
    const size_t capacity =
        sj_round_up(sj_clamp(part->rows / 2, SMALLEST_CHUNK, LARGEST_CHUNK), 64);
    pthread_mutex_lock(&self->mutex);
    sj_relation_chunk *chunk = sj_arena_allocate(&self->arena, sizeof *chunk);
    uint32_t *rows = sj_arena_allocate(&self->arena, self->tables * capacity * sizeof *rows);
    uint8_t *validity = sj_arena_allocate(&self->arena, self->tables * capacity / 8);
    pthread_mutex_unlock(&self->mutex);
    if (!chunk || !rows || !validity)
        return false;
    *chunk = (sj_relation_chunk){.capacity = capacity,
                                 .rows = rows,
                                 .validity = memset(validity, 0xFF, self->tables * capacity / 8)};
    *(part->last ? &part->last->next : &part->first) = chunk;
    part->last = chunk;
    return true;
}

static void copy_numbers(uint32_t *to, const uint32_t *from, size_t first, size_t n) {
    if (from)
        memcpy(to, from + first, n * sizeof *to);
    else
        memset(to, 0xFF, n * sizeof *to);
}

static void look_up_earlier(const sj_relation *earlier, const uint32_t *rows, size_t n,
                            uint32_t *to, size_t stride) {
    for (size_t i = 0; i < n; i++) {
        const size_t index = sj_source_chunk(&earlier->source, rows[i]);
        const sj_relation_chunk *from = earlier->chunks[index];
        const uint32_t *row = from->rows + (rows[i] - earlier->source.starts[index]);
        for (size_t table = 0; table < earlier->tables; table++)
            to[table * stride + i] = row[table * from->capacity];
    }
}

static void mark_padding(sj_relation_chunk *chunk, size_t table, size_t n) {
    const size_t first = table * chunk->capacity + chunk->count;
    bool any = false;
    for (size_t at = first; at < first + n; at++)
        any |= chunk->rows[at] == SJ_NO_ROW;
    for (size_t at = first; any && at < first + n; at++)
        chunk->validity[at / 8] ^= (uint8_t)((chunk->rows[at] == SJ_NO_ROW) << at % 8);
    chunk->padded |= (uint64_t)any << table;
}

bool sj_relation_add(sj_relation *relation, const sj_pairs *pairs, unsigned worker) {
    sj_relation_part *part = &relation->parts[worker];
    const size_t last = relation->tables - 1;
    for (size_t done = 0, n = 0; done < pairs->count; done += n) {
        if ((!part->last || part->last->count == part->last->capacity) &&
            !add_chunk(relation, part))
            return false;
        sj_relation_chunk *chunk = part->last;
        uint32_t *to = chunk->rows + chunk->count;
        n = sj_min(pairs->count - done, chunk->capacity - chunk->count);
        if (relation->earlier && pairs->left)
            look_up_earlier(relation->earlier, pairs->left + done, n, to, chunk->capacity);
        else
            for (size_t table = 0; table < last; table++)
                copy_numbers(to + table * chunk->capacity, pairs->left, done, n);
        copy_numbers(to + last * chunk->capacity, pairs->right, done, n);
        for (size_t table = 0; table <= last; table++)
            mark_padding(chunk, table, n);
        chunk->count += n;
        part->rows += n;
    }
    return true;
}

sj_column sj_relation_column(const sj_relation_chunk *chunk, size_t table) {
    const size_t first = table * chunk->capacity;
    return (sj_column){"I", chunk->count, chunk->rows + first,
                       .validity = chunk->padded >> table & 1 ? chunk->validity + first / 8 : NULL};
}

bool sj_relation_seal(sj_relation *relation) {
    if (!relation->parts->first && !add_chunk(relation, relation->parts))
        return false;
    size_t count = 0;
    for (size_t w = 0; w < relation->workers; w++)
        for (const sj_relation_chunk *chunk = relation->parts[w].first; chunk; chunk = chunk->next)
            count++;
    relation->chunks = sj_arena_allocate(&relation->arena, count * sizeof(sj_relation_chunk *));
    relation->starts = sj_arena_zeroed(&relation->arena, (relation->workers + 1) * sizeof(size_t));
    sj_column *columns = sj_arena_allocate(&relation->arena, count * sizeof *columns);
    if (!relation->chunks || !relation->starts || !columns)
        return false;
    for (size_t w = 0; w < relation->workers; w++) {
        relation->starts[w + 1] = relation->starts[w] + relation->parts[w].rows;
        for (const sj_relation_chunk *chunk = relation->parts[w].first; chunk;
             chunk = chunk->next) {
            columns[relation->chunk_count] = sj_relation_column(chunk, 0);
            relation->chunks[relation->chunk_count++] = chunk;
        }
    }
    relation->lengths = (sj_input){columns, 1, count};
    return sj_source_init(&relation->source, &relation->lengths, &relation->arena);
}
