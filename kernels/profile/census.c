#include "profile/census.h"

#include <math.h>
#include <stdlib.h>

/* So many keys are listed for their load alone, even if they are not popular on either side. */
enum { HEAVIEST = 16 };

/* One thread's counts. Its census lists only popular keys, and its `rows` are those with a key. */
typedef struct {
    sj_census counts;
    sj_counted_key heaviest[HEAVIEST]; /* of the other keys */
} tally;

typedef struct {
    sj_team *team;
    const sj_codec *codec;
    const sj_rule *rule;
    const uint64_t *const *counts; /* as for sj_make_profile */
    uint32_t dop, virtual_partitions;
    double popular_rows[2]; /* a key with this many rows on a side is popular */
    size_t most_popular;    /* no more keys can be */
    unsigned partition_bits;
    sj_partitioner *partitioners[2]; /* by side, then by thread */
    tally *tallies;                  /* by thread */
} counting;

static double load_of(const sj_counted_key *key) {
    const sj_weight weight = sj_weight_of(&key->summary);
    return sj_weight_load(&weight);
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

static void keep_if_heavy(sj_counted_key *heaviest, const sj_counted_key *key) {
    if (heavier_first(key, &heaviest[HEAVIEST - 1]) < 0) {
        heaviest[HEAVIEST - 1] = *key;
        qsort(heaviest, HEAVIEST, sizeof *key, heavier_first);
    }
}

/* Adds a key, whose rows are all counted, to a thread's tally. */
static void note_key(const counting *self, tally *mine, sj_counted_key *key) {
    sj_census *counts = &mine->counts;
    const uint64_t *rows = key->summary.rows;
    const sj_uint128 pairs = (sj_uint128)rows[SJ_LEFT] * rows[SJ_RIGHT];
    sj_uint128 output = self->rule->pairs ? pairs : 0;
    bool popular = false;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        output += (pairs ? self->rule->matched : self->rule->unmatched)[side] ? rows[side] : 0;
        counts->rows[side] += rows[side];
        counts->distinct[side] += rows[side] > 0;
        popular |= (double)rows[side] >= self->popular_rows[side];
    }
    counts->pairs += pairs;
    counts->output += output;
    /* Converting from 64 bits is far quicker than from 128. */
    key->summary.output_rows = output >> 63 ? (double)output : (double)(int64_t)output;

    const sj_weight weight = sj_weight_of(&key->summary);
    const uint32_t high = sj_high_bits(key->code, self->codec->width);
    add_weight(&counts->by_worker[sj_worker_of(high, self->dop)], &weight);
    add_weight(&counts->by_virtual_partition[sj_worker_of(high, self->virtual_partitions)],
               &weight);
    if (popular)
        counts->keys[counts->key_count++] = *key;
    else
        keep_if_heavy(mine->heaviest, key);
}

/* Counts one partition's keys. Returns false, having noted none, if there are more than `room`. */
static bool try_counting(const counting *self, sj_thread *thread, size_t partition, size_t room) {
    sj_index index;
    sj_arena_reset(&thread->scratch);
    sj_counted_key *keys = sj_arena_allocate(&thread->scratch, (room + SJ_BATCH) * sizeof *keys);
    if (!keys || !sj_index_init(&index, sj_shape_of(self->codec, self->partition_bits), room,
                                &thread->scratch))
        return true;
    sj_index_clear(&index, 0);
    size_t count = 0;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const uint64_t *counts = self->counts[side];
        sj_partition_reader reader = {
            .partition = sj_team_partition(self->team, self->partitioners[side], partition)};
        for (sj_batch batch; sj_partition_read(&reader, &batch);) {
            uint32_t ids[SJ_BATCH];
            const sj_batch codes = {batch.codes, NULL, batch.count, batch.ahead};
            const size_t end = count + sj_index_insert(&index, 0, codes, (uint32_t)count, ids);
            for (; count < end; count++)
                keys[count] = (sj_counted_key){.summary.example = {SJ_NO_ROW, SJ_NO_ROW}};
            if (count > room)
                return false;
            for (size_t i = 0; i < batch.count; i++) {
                sj_counted_key *key = &keys[ids[i]];
                key->code = sj_code_at(batch.codes, i, self->codec->width);
                key->summary.example[side] = batch.rows[i];
                key->summary.rows[side] += counts ? counts[batch.rows[i]] : 1;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        note_key(self, &self->tallies[thread->index], &keys[i]);
    return true;
}

static void count_partition(void *argument, sj_thread *thread, size_t partition) {
    const counting *self = argument;
    size_t room = (self->team->sink.input_rows >> self->partition_bits) + 2 * SJ_BATCH;
    while (!try_counting(self, thread, partition, room))
        room *= 2;
}

static void allocate(const counting *self, sj_census *counts) {
    sj_arena *arena = &self->team->arena;
    counts->by_worker = sj_arena_zeroed(arena, self->dop * sizeof(sj_weight));
    counts->by_virtual_partition =
        sj_arena_zeroed(arena, self->virtual_partitions * sizeof(sj_weight));
    counts->keys = sj_arena_allocate(arena, (self->most_popular + HEAVIEST) * sizeof *counts->keys);
}

/* Adds up the threads' tallies. The rows that none of them has counted are the NULL ones. */
static void merge(const counting *self, sj_census *all) {
    sj_counted_key heaviest[HEAVIEST] = {0};
    memcpy(all->null_rows, all->rows, sizeof all->rows);
    for (unsigned t = 0; t < self->team->job.threads; t++) {
        const sj_census *part = &self->tallies[t].counts;
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
            all->null_rows[side] -= part->rows[side];
            all->distinct[side] += part->distinct[side];
        }
        all->output += part->output;
        all->pairs += part->pairs;
        for (size_t w = 0; w < self->dop; w++)
            add_weight(&all->by_worker[w], &part->by_worker[w]);
        for (size_t p = 0; p < self->virtual_partitions; p++)
            add_weight(&all->by_virtual_partition[p], &part->by_virtual_partition[p]);
        for (size_t i = 0; i < part->key_count; i++)
            all->keys[all->key_count++] = part->keys[i];
        for (size_t i = 0; i < HEAVIEST; i++)
            keep_if_heavy(heaviest, &self->tallies[t].heaviest[i]);
    }
    for (size_t i = 0; i < HEAVIEST && load_of(&heaviest[i]) > 0; i++)
        all->keys[all->key_count++] = heaviest[i];
    qsort(all->keys, all->key_count, sizeof *all->keys, heavier_first);
}

/* Returns the rows that a side stands for, and notes how many of them make a key popular. */
static uint64_t size_up_side(counting *self, sj_side side, double popular_share) {
    const size_t rows = self->codec->sources[side].rows;
    sj_uint128 total = self->counts[side] ? 0 : rows;
    if (self->counts[side])
        for (size_t row = 0; row < rows; row++)
            total += self->counts[side][row];
    if (total > INT64_MAX)
        sj_fail(self->codec->outcome, SJ_INVALID, "the %s counts add up to 2^63 or more",
                sj_side_name(side));
    self->popular_rows[side] = fmax(popular_share * (double)total, 1);
    self->most_popular += (size_t)fmin((double)total / self->popular_rows[side] + 1, (double)rows);
    return (uint64_t)total;
}

bool sj_take_census(sj_team *team, const sj_spec *spec, const uint64_t *const counts[2],
                    sj_census *census) {
    const sj_options *options = team->sink.options;
    counting self = {team, spec->codec, &spec->rule, counts, .dop = options->dop};
    /* The least share for which any strategy calls a key popular. */
    const double share = fmin(SJ_WORTH_SPREADING / (double)sj_max(options->dop, 8),
                              options->popular_share > 0 ? options->popular_share : 1);
    *census = (sj_census){.rows[SJ_LEFT] = size_up_side(&self, SJ_LEFT, share)};
    census->rows[SJ_RIGHT] = size_up_side(&self, SJ_RIGHT, share);
    self.virtual_partitions = sj_schedule_partitions(options->dop, census->rows);
    self.partition_bits = sj_tune_partition_bits(team->caches, team->sink.input_rows * SJ_LINE, 1);
    if (!(self.tallies = sj_arena_zeroed(&team->arena, team->job.threads * sizeof(tally))))
        return false;
    for (unsigned t = 0; t < team->job.threads; t++)
        allocate(&self, &self.tallies[t].counts);
    allocate(&self, census);

    /* Both sides are split alike, so each key lies within one partition. */
    const size_t partitions = (size_t)1 << self.partition_bits;
    const sj_spec emitting_nothing = {.codec = spec->codec, .job = spec->job};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        self.partitioners[side] =
            sj_team_split(team, SJ_NO_PHASE, &emitting_nothing, side, partitions);
    if (!sj_team_run(team, SJ_NO_PHASE, SJ_ANY_THREAD, partitions, count_partition, &self))
        return false;
    merge(&self, census);
    return true;
}
