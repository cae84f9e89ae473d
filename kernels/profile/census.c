#include "profile/census.h"

#include <stdlib.h>

#include "base/hash.h"
#include "exchange/popular.h"

/* So many keys are listed for their load alone, even if they are not popular on either side. */
enum { HEAVIEST = 16 };

/* One thread's counts. */
typedef struct {
    sj_census counts;                  /* its `keys` are the popular ones */
    sj_counted_key heaviest[HEAVIEST]; /* of the others */
} tally;

typedef struct {
    sj_team *team;
    const sj_spec *spec;
    const sj_profile_request *request;
    sj_partitioner *partitioners[2]; /* by side, then by thread */
    uint64_t rows[2];
    double popular_rows[2]; /* a key with this many rows on a side is popular */
    size_t most_popular;    /* no more keys can be */
    uint32_t virtual_partitions;
    unsigned partition_bits;
    tally *tallies; /* by thread */
} counting;

/* How many rows a row stands for. */
static uint64_t count_of(const counting *self, sj_side side, size_t row) {
    const uint64_t *counts = self->request->counts[side];
    return counts ? counts[row] : 1;
}

/* Partitions both sides alike, so that each key can be counted within one partition. */
static void partition_task(void *argument, unsigned index) {
    const counting *self = argument;
    sj_team *team = self->team;
    sj_thread *thread = sj_team_enter(team, index, self->spec->codec);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        sj_partitioner *to =
            sj_team_open_partitioner(team, thread, self->partitioners[side], self->spec->codec,
                                     side, (size_t)1 << self->partition_bits);
        if (!to)
            return;
        const size_t rows = self->spec->codec->sources[side].rows,
                     end = sj_part_start(rows, index + 1, team->job.threads);
        for (size_t row = sj_part_start(rows, index, team->job.threads);
             row < end && sj_job_alive(&team->job);) {
            const sj_encoded encoded =
                sj_encode(thread->encoder, self->spec->codec, side, &row, end, true);
            for (size_t i = 0; i < encoded.nulls; i++)
                self->tallies[index].counts.null_rows[side] +=
                    count_of(self, side, encoded.null_rows[i]);
            sj_partitioner_split(to, encoded.batch);
        }
        sj_partitioner_finish(to);
    }
}

static double load_of(const sj_counted_key *key) {
    return (double)key->summary.rows[SJ_LEFT] + (double)key->summary.rows[SJ_RIGHT] +
           key->summary.output_rows;
}

static int heavier_first(const void *first, const void *second) {
    const sj_counted_key *a = first, *b = second;
    if (load_of(a) != load_of(b))
        return load_of(a) > load_of(b) ? -1 : 1;
    return (a->code > b->code) - (a->code < b->code);
}

static void add_weight(sj_weight *to, const sj_weight *more) {
    to->rows[SJ_LEFT] += more->rows[SJ_LEFT];
    to->rows[SJ_RIGHT] += more->rows[SJ_RIGHT];
    to->output += more->output;
}

/* Adds a key, whose rows are all counted, to the thread's tally. */
static void note_key(const counting *self, tally *mine, sj_counted_key *key) {
    const sj_rule *rule = &self->spec->rule;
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
    /* Converting from 64 bits is far quicker than from 128. */
    key->summary.output_rows = output >> 63 ? (double)output : (double)(int64_t)output;

    const sj_weight weight = sj_weight_of(&key->summary);
    const uint32_t high = sj_high_bits(key->code, self->spec->codec->width);
    add_weight(&mine->counts.by_worker[sj_worker_of(high, self->request->options->dop)], &weight);
    add_weight(&mine->counts.by_virtual_partition[sj_worker_of(high, self->virtual_partitions)],
               &weight);
    if (popular) {
        mine->counts.keys[mine->counts.key_count++] = *key;
    } else if (heavier_first(key, &mine->heaviest[HEAVIEST - 1]) < 0) {
        mine->heaviest[HEAVIEST - 1] = *key;
        qsort(mine->heaviest, HEAVIEST, sizeof *key, heavier_first);
    }
}

/* Counts one partition's keys. Returns false, having noted nothing, if there are more than `room`.
 */
static bool count_partition(const counting *self, sj_thread *thread, size_t partition,
                            size_t room) {
    const size_t width = self->spec->codec->width;
    sj_index index;
    sj_arena_reset(&thread->scratch);
    sj_counted_key *keys = sj_arena_allocate(&thread->scratch, (room + SJ_BATCH) * sizeof *keys);
    if (!keys || !sj_index_init(&index,
                                (sj_index_shape){self->spec->codec->simd, width,
                                                 .shared_bits = self->partition_bits},
                                room, &thread->scratch))
        return true;
    sj_index_clear(&index, 0);
    size_t count = 0;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        sj_partition_reader reader = {
            .partition = sj_team_partition(self->team, self->partitioners[side], partition)};
        for (sj_batch batch; sj_partition_read(&reader, &batch);) {
            uint32_t ids[SJ_BATCH];
            const size_t added =
                sj_index_insert(&index, 0, (sj_batch){batch.codes, NULL, batch.count, batch.ahead},
                                (uint32_t)count, ids);
            for (const size_t end = count + added; count < end; count++)
                keys[count] = (sj_counted_key){.summary.example = {SJ_NO_ROW, SJ_NO_ROW}};
            if (count > room)
                return false;
            for (size_t i = 0; i < batch.count; i++) {
                sj_counted_key *key = &keys[ids[i]];
                key->code = sj_code_at(batch.codes, i, width);
                key->summary.example[side] = batch.rows[i];
                key->summary.rows[side] += count_of(self, side, batch.rows[i]);
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        note_key(self, &self->tallies[thread->index], &keys[i]);
    return true;
}

static void count_task(void *argument, unsigned index) {
    const counting *self = argument;
    sj_team *team = self->team;
    const size_t rows =
        self->spec->codec->sources[SJ_LEFT].rows + self->spec->codec->sources[SJ_RIGHT].rows;
    for (size_t partition = 0;
         sj_job_take(&team->job, (size_t)1 << self->partition_bits, &partition);)
        for (size_t room = (rows >> self->partition_bits) + 2 * SJ_BATCH;
             !count_partition(self, &team->threads[index], partition, room);)
            room *= 2;
}

static bool allocate(const counting *self, sj_census *counts, size_t keys) {
    sj_arena *arena = &self->team->arena;
    counts->by_worker = sj_arena_zeroed(arena, self->request->options->dop * sizeof(sj_weight));
    counts->by_virtual_partition =
        sj_arena_zeroed(arena, self->virtual_partitions * sizeof(sj_weight));
    counts->keys = sj_arena_allocate(arena, keys * sizeof *counts->keys);
    return counts->by_worker && counts->by_virtual_partition && counts->keys;
}

/* Adds up the threads' tallies. */
static void merge(const counting *self, sj_census *all) {
    const unsigned threads = self->team->job.threads;
    for (const tally *part = self->tallies; part < self->tallies + threads; part++) {
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
            all->null_rows[side] += part->counts.null_rows[side];
            all->distinct[side] += part->counts.distinct[side];
        }
        all->output += part->counts.output;
        all->pairs += part->counts.pairs;
        for (size_t w = 0; w < self->request->options->dop; w++)
            add_weight(&all->by_worker[w], &part->counts.by_worker[w]);
        for (size_t p = 0; p < self->virtual_partitions; p++)
            add_weight(&all->by_virtual_partition[p], &part->counts.by_virtual_partition[p]);
        memcpy(all->keys + all->key_count, part->counts.keys,
               part->counts.key_count * sizeof *all->keys);
        all->key_count += part->counts.key_count;
    }
    sj_counted_key *others = all->keys + all->key_count;
    for (size_t i = 0; i < (size_t)threads * HEAVIEST; i++)
        others[i] = self->tallies[i / HEAVIEST].heaviest[i % HEAVIEST];
    qsort(others, (size_t)threads * HEAVIEST, sizeof *others, heavier_first);
    for (size_t i = 0; i < HEAVIEST; i++)
        all->key_count += load_of(&others[i]) > 0;
    qsort(all->keys, all->key_count, sizeof *all->keys, heavier_first);
}

/* Finds the rows of each side, and the fewest rows for which any strategy calls a key popular. */
static bool find_thresholds(counting *self) {
    const sj_options *options = self->request->options;
    const double usual = SJ_WORTH_SPREADING / (double)sj_max(options->dop, 8);
    const double share = options->popular_share > 0 && options->popular_share < usual
                             ? options->popular_share
                             : usual;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const size_t rows = self->spec->codec->sources[side].rows;
        sj_uint128 total = self->request->counts[side] ? 0 : rows;
        if (self->request->counts[side])
            for (size_t row = 0; row < rows; row++)
                total += count_of(self, side, row);
        if (total > INT64_MAX) {
            sj_fail(&self->team->job.outcome, SJ_INVALID, "the %s counts add up to 2^63 or more",
                    sj_side_name(side));
            return false;
        }
        self->rows[side] = (uint64_t)total;
        self->popular_rows[side] = share * (double)total > 1 ? share * (double)total : 1;
        self->most_popular += sj_min((size_t)((double)total / self->popular_rows[side]) + 1, rows);
    }
    return true;
}

bool sj_take_census(sj_team *team, const sj_spec *spec, const sj_profile_request *request,
                    sj_census *census) {
    const unsigned threads = team->job.threads;
    counting self = {team,
                     spec,
                     request,
                     {sj_team_partitioners(team), sj_team_partitioners(team)},
                     .tallies = sj_arena_zeroed(&team->arena, threads * sizeof(tally))};
    if (!self.tallies || !find_thresholds(&self))
        return false;
    self.virtual_partitions = sj_schedule_partitions(request->options->dop, self.rows);
    const size_t rows = spec->codec->sources[SJ_LEFT].rows + spec->codec->sources[SJ_RIGHT].rows;
    self.partition_bits = sj_tune_partition_bits(team->caches, rows * SJ_LINE, 1);
    *census = (sj_census){.rows = {self.rows[SJ_LEFT], self.rows[SJ_RIGHT]}};
    for (unsigned t = 0; t < threads; t++)
        allocate(&self, &self.tallies[t].counts, self.most_popular);
    if (!allocate(&self, census, self.most_popular + (size_t)threads * HEAVIEST) ||
        !sj_job_step(&team->job, partition_task, &self) ||
        !sj_job_step(&team->job, count_task, &self))
        return false;
    merge(&self, census);
    return true;
}
