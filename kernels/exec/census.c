#include "exec/census.h"

#include <stdlib.h>

#include "base/hash.h"
#include "exchange/popular.h"

/* Kept whatever their share, for their load. */
enum { HEAVIEST = 16 };

typedef struct {
    sj_key_counts counts; /* `heavy` holds the popular keys */
    sj_heavy_key heaviest[HEAVIEST];
} tally;

typedef struct {
    sj_execution *execution;
    const sj_codec *keys;
    uint64_t rows[2];
    double popular_rows[2];
    size_t most_popular;
    uint32_t homes;
    unsigned partition_bits;
    tally *tallies; /* by thread */
} census;

static uint64_t weight_of(const census *self, sj_side side, size_t row) {
    const uint64_t *counts = self->execution->request->counts[side];
    return counts ? counts[row] : 1;
}

static void scatter_task(void *argument, unsigned index) {
    const census *self = argument;
    sj_execution *execution = self->execution;
    sj_thread *thread = sj_clock_in(execution, index);
    for (sj_side side = SJ_LEFT; thread && side <= SJ_RIGHT; side++) {
        sj_partitioner *to = sj_open_partitioner(execution, thread, self->keys, side,
                                                 (size_t)1 << self->partition_bits);
        const size_t rows = self->keys->sources[side].rows,
                     end = sj_part_start(rows, index + 1, execution->job.threads);
        for (size_t row = sj_part_start(rows, index, execution->job.threads);
             row < end && sj_job_alive(&execution->job);) {
            const sj_encoded encoded =
                sj_encode(thread->encoder, self->keys, side, &row, end, true);
            for (size_t i = 0; i < encoded.nulls; i++)
                self->tallies[index].counts.null_rows[side] +=
                    weight_of(self, side, encoded.null_rows[i]);
            sj_partitioner_split(to, encoded.batch);
        }
        if (to)
            sj_partitioner_finish(to);
    }
}

static double load_of(const sj_heavy_key *key) {
    return (double)key->summary.rows[SJ_LEFT] + (double)key->summary.rows[SJ_RIGHT] +
           key->summary.output_rows;
}

static int heavier_first(const void *first, const void *second) {
    const sj_heavy_key *a = first, *b = second;
    if (load_of(a) != load_of(b))
        return load_of(a) > load_of(b) ? -1 : 1;
    return (a->code > b->code) - (a->code < b->code);
}

static void add_weight(sj_weight *to, const sj_weight *more) {
    to->rows[SJ_LEFT] += more->rows[SJ_LEFT];
    to->rows[SJ_RIGHT] += more->rows[SJ_RIGHT];
    to->output += more->output;
}

static void note_key(const census *self, tally *mine, sj_heavy_key *key) {
    const sj_rule *rule = &self->execution->local.rule;
    const uint64_t *rows = key->summary.rows;
    const sj_uint128 pairs = (sj_uint128)rows[SJ_LEFT] * rows[SJ_RIGHT];
    sj_uint128 output = rule->pairs ? pairs : 0;
    bool popular = false;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        output += (pairs ? rule->matched[side] : rule->unmatched[side]) ? rows[side] : 0;
        mine->counts.distinct[side] += rows[side] > 0;
        popular |= (double)rows[side] >= self->popular_rows[side];
    }
    mine->counts.pairs += pairs;
    mine->counts.output += output;
    key->summary.output_rows = output >> 63 ? (double)output : (double)(int64_t)output;

    const sj_weight weight = {{(double)rows[SJ_LEFT], (double)rows[SJ_RIGHT]},
                              key->summary.output_rows};
    const uint32_t top = sj_high_bits(key->code, self->keys->width);
    add_weight(&mine->counts.by_worker[sj_worker_of(top, self->execution->request->options.dop)],
               &weight);
    add_weight(&mine->counts.by_home[sj_worker_of(top, self->homes)], &weight);
    if (popular) {
        mine->counts.heavy[mine->counts.heavy_count++] = *key;
    } else if (heavier_first(key, &mine->heaviest[HEAVIEST - 1]) < 0) {
        mine->heaviest[HEAVIEST - 1] = *key;
        qsort(mine->heaviest, HEAVIEST, sizeof *key, heavier_first);
    }
}

/* False if there are more than `room` keys. */
static bool count_partition(const census *self, sj_thread *thread, size_t partition, size_t room) {
    const size_t width = self->keys->width;
    sj_index index;
    sj_arena_reset(&thread->passing);
    sj_heavy_key *keys = sj_arena_allocate(&thread->passing, (room + SJ_BATCH) * sizeof *keys);
    if (!keys ||
        !sj_index_init(
            &index, (sj_index_shape){self->keys->simd, width, .shared_bits = self->partition_bits},
            room, &thread->passing))
        return true;
    sj_index_clear(&index, 0);
    size_t count = 0;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        sj_partition_reader reader = {.partition =
                                          sj_partition_of(self->execution, side, partition)};
        for (sj_batch batch; sj_partition_read(&reader, &batch);) {
            uint32_t ids[SJ_BATCH];
            const size_t added =
                sj_index_insert(&index, 0, (sj_batch){batch.codes, NULL, batch.count, batch.ahead},
                                (uint32_t)count, ids);
            for (const size_t end = count + added; count < end; count++)
                keys[count] = (sj_heavy_key){.summary.example = {SJ_NO_ROW, SJ_NO_ROW}};
            if (count > room)
                return false;
            for (size_t i = 0; i < batch.count; i++) {
                sj_heavy_key *key = &keys[ids[i]];
                key->code = sj_code_at(batch.codes, i, width);
                key->summary.example[side] = batch.rows[i];
                key->summary.rows[side] += weight_of(self, side, batch.rows[i]);
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        note_key(self, &self->tallies[thread->index], &keys[i]);
    return true;
}

static void count_task(void *argument, unsigned index) {
    const census *self = argument;
    sj_execution *execution = self->execution;
    const size_t rows = self->keys->sources[SJ_LEFT].rows + self->keys->sources[SJ_RIGHT].rows;
    for (size_t partition = 0;
         sj_job_take(&execution->job, (size_t)1 << self->partition_bits, &partition);)
        for (size_t room = (rows >> self->partition_bits) + 2 * SJ_BATCH;
             !count_partition(self, &execution->threads[index], partition, room);)
            room *= 2;
}

static bool allocate(const census *self, sj_key_counts *counts, size_t heavy) {
    sj_arena *arena = &self->execution->arena;
    counts->by_worker =
        sj_arena_zeroed(arena, self->execution->request->options.dop * sizeof(sj_weight));
    counts->by_home = sj_arena_zeroed(arena, self->homes * sizeof(sj_weight));
    counts->heavy = sj_arena_allocate(arena, heavy * sizeof *counts->heavy);
    return counts->by_worker && counts->by_home && counts->heavy;
}

static void merge(const census *self, sj_key_counts *all) {
    const unsigned threads = self->execution->job.threads;
    for (const tally *part = self->tallies; part < self->tallies + threads; part++) {
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
            all->null_rows[side] += part->counts.null_rows[side];
            all->distinct[side] += part->counts.distinct[side];
        }
        all->output += part->counts.output;
        all->pairs += part->counts.pairs;
        for (size_t w = 0; w < self->execution->request->options.dop; w++)
            add_weight(&all->by_worker[w], &part->counts.by_worker[w]);
        for (size_t home = 0; home < self->homes; home++)
            add_weight(&all->by_home[home], &part->counts.by_home[home]);
        memcpy(all->heavy + all->heavy_count, part->counts.heavy,
               part->counts.heavy_count * sizeof *all->heavy);
        all->heavy_count += part->counts.heavy_count;
    }
    sj_heavy_key *others = all->heavy + all->heavy_count;
    for (size_t i = 0; i < (size_t)threads * HEAVIEST; i++)
        others[i] = self->tallies[i / HEAVIEST].heaviest[i % HEAVIEST];
    qsort(others, (size_t)threads * HEAVIEST, sizeof *others, heavier_first);
    for (size_t i = 0; i < HEAVIEST; i++)
        all->heavy_count += load_of(&others[i]) > 0;
    qsort(all->heavy, all->heavy_count, sizeof *all->heavy, heavier_first);
}

/* Finds the rows of each side, and from how many a key is popular with any strategy. */
static bool size_up(census *self) {
    const sj_options *options = &self->execution->request->options;
    const double usual = SJ_WORTH_SPREADING / (double)sj_max(options->dop, 8);
    const double share = options->popular_share > 0 && options->popular_share < usual
                             ? options->popular_share
                             : usual;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const size_t rows = self->keys->sources[side].rows;
        sj_uint128 total = self->execution->request->counts[side] ? 0 : rows;
        for (size_t row = 0; self->execution->request->counts[side] && row < rows; row++)
            total += weight_of(self, side, row);
        if (total > INT64_MAX) {
            sj_fail(&self->execution->job.outcome, SJ_INVALID,
                    "the %s counts add up to 2^63 or more", sj_side_name(side));
            return false;
        }
        self->rows[side] = (uint64_t)total;
        self->popular_rows[side] = share * (double)total > 1 ? share * (double)total : 1;
        self->most_popular += sj_min((size_t)((double)total / self->popular_rows[side]) + 1, rows);
    }
    return true;
}

bool sj_count_keys(sj_execution *execution, const sj_codec *keys, sj_key_counts *counts) {
    const unsigned threads = execution->job.threads;
    census self = {execution, keys,
                   .tallies = sj_arena_zeroed(&execution->arena, threads * sizeof(tally))};
    if (!self.tallies || !size_up(&self))
        return false;
    self.homes = sj_schedule_homes(execution->request->options.dop, self.rows);
    const size_t rows = keys->sources[SJ_LEFT].rows + keys->sources[SJ_RIGHT].rows;
    self.partition_bits = sj_tune_partition_bits(execution->context->caches, rows * SJ_LINE, 1);
    *counts = (sj_key_counts){.rows = {self.rows[SJ_LEFT], self.rows[SJ_RIGHT]}};
    for (unsigned t = 0; t < threads; t++)
        allocate(&self, &self.tallies[t].counts, self.most_popular);
    if (!allocate(&self, counts, self.most_popular + (size_t)threads * HEAVIEST) ||
        !sj_job_step(&execution->job, scatter_task, &self) ||
        !sj_job_step(&execution->job, count_task, &self))
        return false;
    merge(&self, counts);
    return true;
}
