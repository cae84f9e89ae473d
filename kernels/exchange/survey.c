/* Only +, -, *, / and sqrt are used here. They give the same bits on every machine, so ranks with
 * different maths libraries still choose the same route. */
#include "exchange/survey.h"

#include <math.h>
#include <stdlib.h>

#include "exchange/router.h"

enum {
    LEAST_SAMPLE = 4096,
    ROWS_PER_SAMPLED = 64, /* caps a larger sample */
    LEAST_STRETCHES = 3,   /* a key that is seen in fewer may be there by chance */
    /* This number of frequent keys suggests a long tail of rarer ones. The sample may then have
     * missed a key that deserved HIDDEN_HITS rows in it. */
    KEYS_OF_A_TAIL = 8,
    HIDDEN_HITS = 4,
};

/* How far above an even load hashing may take a worker, before the heaviest key becomes popular. */
#define TOLERATED_EXCESS 0.025
/* In standard deviations. Sampling alone seldom makes one worker's amount stand out so far. */
#define SIGNIFICANT 4
/* If even keys would give fewer than this many keys with some number of hits, it is not chance. */
#define UNLIKELY 0.01

typedef struct {
    uint32_t hits[2],
        stretches[2];       /* by side: its rows in the sample, and the places they are in */
    uint32_t stretch_start; /* the first row of the last such place */
    bool is_popular;
} sampled_key;

/* A key that may become popular. */
typedef struct {
    uint32_t id;
    sj_side side;
    double load;
} candidate;

typedef struct {
    const sj_planning *planning;
    const sj_route *route;
    sj_side_sample samples[2];
    double scales[2];       /* the rows that each sampled one stands for */
    const uint32_t *ids[2]; /* of each sampled row's key */
    sampled_key *keys;      /* by id */
    size_t key_count;
    uint32_t least_stretches[2]; /* of a frequent key */
    double usual_partners[2];    /* of a row whose key the other side's sample says nothing about */
} surveyor;

static bool count_keys(surveyor *self) {
    const sj_codec *codec = self->planning->codec;
    sj_arena *arena = self->planning->arena;
    const sj_batch left = self->samples[SJ_LEFT].all.batch,
                   right = self->samples[SJ_RIGHT].all.batch;
    char *codes = sj_arena_allocate(arena, (left.count + right.count) * codec->width + 1);
    if (!codes)
        return false;
    memcpy(codes, left.codes, left.count * codec->width);
    memcpy(codes + left.count * codec->width, right.codes, right.count * codec->width);
    sj_index index;
    const uint32_t *ids = sj_index_number(&index, codec->simd, codec->width, codes,
                                          left.count + right.count, &self->key_count, arena);
    self->keys = sj_arena_zeroed(arena, self->key_count * sizeof *self->keys);
    if (!ids || !self->keys)
        return false;
    self->ids[SJ_LEFT] = ids;
    self->ids[SJ_RIGHT] = ids + left.count;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const sj_batch batch = self->samples[side].all.batch;
        for (size_t i = 0; i < batch.count; i++) {
            sampled_key *key = &self->keys[self->ids[side][i]];
            if (!key->hits[side]++ || batch.rows[i] - key->stretch_start >= SJ_SAMPLE_STRETCH) {
                key->stretches[side]++;
                key->stretch_start = batch.rows[i];
            }
        }
    }
    return true;
}

/* Even keys are seen several times by chance, too. If no key is seen more often than chance can
 * explain, none counts as frequent. The keys seen once and twice give the Poisson law's mean. */
static void discount_chance(surveyor *self, sj_side side) {
    double seen[3] = {0, 0, 0};
    uint32_t most = 0;
    for (const sampled_key *key = self->keys; key < self->keys + self->key_count; key++) {
        most = (uint32_t)sj_max(most, key->stretches[side]);
        seen[key->stretches[side] < 3 ? key->stretches[side] : 0]++;
    }
    double expected = seen[2];
    for (uint32_t times = 3; times <= most && expected >= UNLIKELY; times++)
        expected *= 2 * seen[2] / fmax(seen[1], seen[2] + 1) / times;
    self->least_stretches[side] = expected < UNLIKELY ? LEAST_STRETCHES : UINT32_MAX;
}

static double rows_of(const surveyor *self, const sampled_key *key, sj_side side) {
    return key->hits[side] * self->scales[side];
}

static bool is_frequent_on(const surveyor *self, const sampled_key *key, sj_side side) {
    return key->stretches[side] >= self->least_stretches[side];
}

static bool is_frequent(const surveyor *self, const sampled_key *key) {
    return is_frequent_on(self, key, SJ_LEFT) || is_frequent_on(self, key, SJ_RIGHT);
}

/* The side on which a frequent key would be popular. */
static sj_side heavier_side(const surveyor *self, const sampled_key *key) {
    const bool more_on_right = is_frequent_on(self, key, SJ_RIGHT) &&
                               rows_of(self, key, SJ_RIGHT) > rows_of(self, key, SJ_LEFT);
    return more_on_right || !is_frequent_on(self, key, SJ_LEFT) ? SJ_RIGHT : SJ_LEFT;
}

/* The other side's rows with this key. One hit there proves only that there is one. */
static double partners_of(const surveyor *self, const sampled_key *key, sj_side side) {
    return key->stretches[sj_other(side)] > 1 ? rows_of(self, key, sj_other(side))
                                              : self->usual_partners[side];
}

static double row_work(const surveyor *self, const sampled_key *key, sj_side side) {
    return 1 + (self->planning->rule.pairs ? partners_of(self, key, side) : side == SJ_LEFT);
}

/* A probe row is taken to have a partner even where the samples are too thin to show any. */
static void find_usual_partners(surveyor *self) {
    uint64_t pairs = 0, hits[2] = {0, 0};
    for (const sampled_key *key = self->keys; key < self->keys + self->key_count; key++)
        if (!is_frequent(self, key)) {
            pairs += (uint64_t)key->hits[SJ_LEFT] * key->hits[SJ_RIGHT];
            hits[SJ_LEFT] += key->hits[SJ_LEFT];
            hits[SJ_RIGHT] += key->hits[SJ_RIGHT];
        }
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        self->usual_partners[side] =
            fmax((double)pairs * self->scales[sj_other(side)] / (double)sj_max(hits[side], 1), 1);
}

/* A key's part in the total load, and in the sum of the squares of all the keys' loads. The pairs
 * of its rows in the sample estimate the square without bias. */
typedef struct {
    double load, square;
} moments;

static moments moments_of(const surveyor *self, const sampled_key *key) {
    const sj_side maker =
        is_frequent(self, key) ? heavier_side(self, key) : sj_other(self->route->build);
    moments sum = {0, 0};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const double rows = rows_of(self, key, side);
        const double work = side == maker ? row_work(self, key, side) : 1;
        sum.load += rows * work;
        sum.square += rows * (rows - self->scales[side] + 1) * work * work;
    }
    return sum;
}

/* How far above the mean the busiest worker is, once keys with these loads have been hashed. */
static double hashing_excess(double squares, double heaviest, uint32_t dop) {
    const double deviation = sqrt(fmax(squares, 0) / dop);
    /* The largest of n normal values is about sqrt(2 ln n) deviations above their mean. */
    return fmax(sqrt(1.39 * sj_bit_width(dop - 1)) * deviation, heaviest + deviation);
}

/* Whether fewer bytes cross each link if the key's rows stay and its partners are replicated. */
static bool saves_bytes(const surveyor *self, const sampled_key *key, sj_side side) {
    const double *bytes = self->planning->row_bytes;
    return self->planning->options->link_rate > 0 &&
           rows_of(self, key, side) * bytes[side] >
               partners_of(self, key, side) * bytes[sj_other(side)] * self->route->dop;
}

static int heavier_first(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    if (a->load != b->load)
        return a->load > b->load ? -1 : 1;
    return a->id < b->id ? -1 : 1;
}

/* Makes the heaviest keys popular until the rest hash evenly, and any others that save bytes. */
static bool choose_popular(surveyor *self, sj_survey *survey) {
    const uint32_t dop = self->route->dop;
    candidate *candidates =
        sj_arena_allocate(self->planning->arena, self->key_count * sizeof *candidates + 1);
    if (!candidates)
        return false;
    size_t count = 0;
    moments rest = {0, 0};
    for (uint32_t id = 0; id < self->key_count; id++) {
        const sampled_key *key = &self->keys[id];
        const moments own = moments_of(self, key);
        rest = (moments){rest.load + own.load, rest.square + own.square};
        survey->build_repeats |= self->planning->rule.pairs && key->hits[self->route->build] > 1;
        if (is_frequent(self, key))
            candidates[count++] = (candidate){id, heavier_side(self, key), own.load};
    }
    survey->even_load += rest.load / dop;
    qsort(candidates, count, sizeof *candidates, heavier_first);
    double heaviest = 0;
    for (const candidate *next = candidates; next < candidates + count; next++) {
        sampled_key *key = &self->keys[next->id];
        key->is_popular = saves_bytes(self, key, next->side) ||
                          (heaviest == 0 && hashing_excess(rest.square, next->load, dop) >
                                                TOLERATED_EXCESS * survey->even_load);
        if (!key->is_popular) {
            heaviest = fmax(heaviest, next->load);
            continue;
        }
        rest = (moments){rest.load - next->load, rest.square - moments_of(self, key).square};
        double *most = &survey->sides[next->side].most_of_a_key;
        *most = fmax(*most, rows_of(self, key, next->side));
        survey->sides[sj_other(next->side)].partners += partners_of(self, key, next->side);
    }
    survey->ordinary_load = rest.load / dop + hashing_excess(rest.square, heaviest, dop);
    survey->has_tail = count >= KEYS_OF_A_TAIL;
    if (survey->has_tail) {
        const sj_side side = candidates->side;
        survey->ordinary_load +=
            HIDDEN_HITS * (self->scales[side] - 1) * (1 + self->usual_partners[side]);
    }
    return sj_popular_reserve(&survey->popular, count, self->planning->arena);
}

/* Sums, in sampled rows, from which an amount is estimated. */
typedef struct {
    double own;                  /* of the worker whose rows are being added */
    double total, squares;       /* over the rows */
    double most, worker_squares; /* over the workers */
} tally;

static void add(tally *self, double weight) {
    self->own += weight;
    self->squares += weight * weight;
}

static void end_worker(tally *self) {
    self->total += self->own;
    self->most = fmax(self->most, self->own);
    self->worker_squares += self->own * self->own;
    self->own = 0;
}

/* A small sample makes the workers differ more than their shards do. So a difference that chance
 * explains is shrunk to what chance makes of the whole shards. */
static sj_amount estimate(const surveyor *self, sj_side side, const tally *sums) {
    const double scale = self->scales[side], dop = self->route->dop;
    const double sampled = fmax((double)self->samples[side].all.sampled_rows, 1);
    const double variance = fmax(sums->squares - sums->total * sums->total / sampled, 0) / dop;
    const double rounding = SJ_SAMPLE_STRETCH * sums->total / sampled;
    const double mean = sums->total / dop, excess = sums->most - mean, unsampled = 1 - 1 / scale;
    const bool one_stands_out =
        excess > (SIGNIFICANT * sqrt(variance) + rounding) * sqrt(unsampled);
    const bool many_differ =
        sums->worker_squares / dop - mean * mean >
        (variance * (1 + SIGNIFICANT * sqrt(2 / dop)) + rounding * rounding) * unsampled;
    return (sj_amount){sums->total * scale,
                       mean * scale +
                           excess * (one_stands_out || many_differ ? scale : sqrt(scale))};
}

/* Estimates where the rows that have a key lie. */
static void locate_rows(surveyor *self, sj_side side, sj_survey *survey) {
    enum { KEYED, KEYED_WORK, POPULAR, POPULAR_WORK, STRAYS, TALLIES };
    const sj_side_sample *sample = &self->samples[side];
    const size_t width = self->planning->codec->width;
    tally tallies[TALLIES] = {{0}};
    for (uint32_t w = 0; w < self->route->dop; w++) {
        for (size_t i = sample->starts[w]; i < sample->starts[w + 1]; i++) {
            const sampled_key *key = &self->keys[self->ids[side][i]];
            const uint64_t code = sj_code_at(sample->all.batch.codes, i, width);
            const double work = row_work(self, key, side);
            add(&tallies[KEYED], 1);
            add(&tallies[KEYED_WORK], work);
            if (!key->is_popular) {
                add(&tallies[STRAYS], sj_virtual_partition_of(self->route, code, width) != w);
            } else if (heavier_side(self, key) == side) {
                add(&tallies[POPULAR], 1);
                add(&tallies[POPULAR_WORK], work);
            }
        }
        for (tally *each = tallies; each < tallies + TALLIES; each++)
            end_worker(each);
    }
    sj_side_survey *found = &survey->sides[side];
    sj_amount *amounts[] = {&found->keyed, &found->keyed_work, &found->popular,
                            &found->popular_work, &found->strays};
    for (size_t i = 0; i < TALLIES; i++)
        *amounts[i] = estimate(self, side, &tallies[i]);
}

static sj_amount locate_nulls(const surveyor *self, sj_side side) {
    const sj_side_sample *sample = &self->samples[side];
    const double count = (double)(sample->all.sampled_rows - sample->all.batch.count);
    tally nulls = {.squares = count};
    if (!self->planning->rule.nulls[side] || count == 0)
        return (sj_amount){0, 0};
    for (uint32_t w = 0; w < self->route->dop; w++) {
        nulls.own = sample->sampled[w] - (double)(sample->starts[w + 1] - sample->starts[w]);
        end_worker(&nulls);
    }
    return estimate(self, side, &nulls);
}

/* Clears `is_popular` as it goes, so that each key is listed once. */
static void list_popular(surveyor *self, sj_popular_list *list) {
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const sj_batch batch = self->samples[side].all.batch;
        for (size_t i = 0; i < batch.count; i++) {
            sampled_key *key = &self->keys[self->ids[side][i]];
            if (!key->is_popular)
                continue;
            const sj_side heavier = heavier_side(self, key);
            list->keys[list->count++] =
                (sj_popular_key){sj_code_at(batch.codes, i, self->planning->codec->width),
                                 rows_of(self, key, heavier), heavier, self->route->dop};
            key->is_popular = false;
        }
    }
}

bool sj_survey_make(sj_survey *survey, const sj_planning *planning, const sj_route *hashed,
                    size_t wanted) {
    surveyor self = {planning, hashed};
    *survey = (sj_survey){0};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const size_t size =
            sj_max(sj_min(wanted, planning->rows[side] / ROWS_PER_SAMPLED), LEAST_SAMPLE);
        if (!sj_sample_side(planning, side, size, &self.samples[side]))
            return false;
        self.scales[side] = fmax((double)planning->rows[side] /
                                     (double)sj_max(self.samples[side].all.sampled_rows, 1),
                                 1);
        survey->sides[side].nulls = locate_nulls(&self, side);
        survey->even_load += 2 * survey->sides[side].nulls.total / hashed->dop;
    }
    if (!count_keys(&self))
        return false;
    discount_chance(&self, SJ_LEFT);
    discount_chance(&self, SJ_RIGHT);
    find_usual_partners(&self);
    if (!choose_popular(&self, survey))
        return false;
    locate_rows(&self, SJ_LEFT, survey);
    locate_rows(&self, SJ_RIGHT, survey);
    list_popular(&self, &survey->popular);
    return true;
}
