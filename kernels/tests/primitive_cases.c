#include "tests/primitive_cases.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/hash.h"

enum {
    DESTINATIONS = 64,
    BUCKETS = SJ_BATCH / 3, /* full enough for overflows that wrap round */
    GROUPS = 256,
    LONGEST_RUN = 24,
    BLOCK_ROWS = 2 * SJ_COMBINE,
    BLOCKS = 2 * DESTINATIONS,
    BLOCK_BYTES = BLOCK_ROWS * 12,
};

#define EVERY_EIGHTH UINT64_C(0x8040201008040201)

struct fixture {
    sj_scatter scatter; /* must be first: next_block casts it back to the fixture */
    const sj_primitives *simd;
    size_t width, n, first;

    /* Inputs. */
    void *keys;
    uint32_t *rows, *small, *positions, *words;
    sj_mask *masks;
    sj_group groups[GROUPS];
    uint32_t runs[GROUPS * LONGEST_RUN + SJ_SLACK];
    sj_bucket filled[BUCKETS];

    /* Outputs. */
    _Alignas(SJ_LINE) sj_codes out;
    uint32_t partners[SJ_BATCH + SJ_SLACK];
    size_t out_bytes, partner_count;
    sj_mask mask;
    uint64_t returned;
    sj_bucket buckets[BUCKETS];
    _Alignas(SJ_LINE) char blocks[BLOCKS][BLOCK_BYTES];
    uint64_t combined_codes[DESTINATIONS * SJ_COMBINE];
    uint32_t combined_rows[DESTINATIONS * SJ_COMBINE], next[DESTINATIONS];
    sj_tail tails[DESTINATIONS];
    size_t blocks_used;
};

static const void *keys(const fixture *self) {
    return sj_advance(self->keys, self->first, self->width);
}

static sj_batch batch_of(const fixture *self) {
    return sj_batch_of(keys(self), self->rows + self->first, self->n);
}

static const sj_mask *mask_of(const fixture *self) {
    return &self->masks[self->first / sj_max(self->n, 1)];
}

static uint32_t *words_out(fixture *self) {
    self->out_bytes = self->n * sizeof(uint32_t);
    return self->out.narrow;
}

static void run_hash(fixture *self) {
    self->out_bytes = self->n * self->width;
    self->simd->hash(self->width, keys(self), self->n, &self->out);
}

static void run_rebase(fixture *self) {
    self->simd->rebase(self->width, keys(self), self->n, (uint64_t)-20, 50, 7, words_out(self));
}

static void run_pack(fixture *self) {
    self->out_bytes = self->n * sizeof(uint64_t);
    const sj_packing how = {(uint64_t)-20, sj_low_mask(8 * self->width), 1U << 30, 9};
    self->simd->pack(self->width, keys(self), self->n, &how, self->out.wide);
}

static void run_range(fixture *self) {
    self->out_bytes = 2 * sizeof(uint64_t);
    self->out.wide[0] = UINT64_MAX;
    self->out.wide[1] = 0;
    self->simd->range(self->width, keys(self), self->n, UINT64_C(1) << (8 * self->width - 1),
                      self->out.wide);
}

static void run_scale(fixture *self) {
    self->simd->scale(self->width, keys(self), self->n, 32, 0xF0000001, 8, words_out(self));
}

static void run_route(fixture *self) {
    self->simd->route(self->width, keys(self), self->n, 16, 4095, words_out(self));
}

static void run_iota(fixture *self) {
    self->simd->iota(UINT32_MAX - 2 * SJ_BATCH, self->n, words_out(self));
}

static void run_select(fixture *self) {
    self->out_bytes = 4 * self->simd->select(mask_of(self), 1U << 31, self->n, self->out.narrow);
}

static void run_compress(fixture *self) {
    self->out_bytes = self->width * self->simd->compress(self->width, keys(self), mask_of(self),
                                                         self->n, &self->out);
}

static void run_equals(fixture *self) {
    self->returned = self->simd->equals(self->small + self->first, self->n, 3, &self->mask);
}

static void run_covers(fixture *self) {
    self->returned = self->simd->covers(self->width, self->words + self->first, keys(self), self->n,
                                        &self->mask);
}

static bool next_block(sj_scatter *scatter, uint32_t destination) {
    fixture *self = (fixture *)scatter;
    char *block = self->blocks[self->blocks_used++ % BLOCKS];
    uint32_t *rows = (uint32_t *)(block + BLOCK_ROWS * self->width);
    self->tails[destination] = (sj_tail){block, rows, rows + BLOCK_ROWS};
    return true;
}

static void run_scatter(fixture *self) {
    self->simd->scatter(self->width, &self->scatter, batch_of(self), self->small + self->first);
    self->simd->fence();
}

static size_t fill(fixture *self, const sj_primitives *simd, sj_bucket *buckets, sj_batch batch) {
    memset(buckets, 0xFF, BUCKETS * sizeof *buckets);
    return simd->insert(self->width, (sj_bucket_span){buckets, 0, BUCKETS * SJ_BUCKET_STRIDE},
                        self->positions + self->first, batch, 5, words_out(self));
}

static void run_insert(fixture *self) {
    sj_batch batch = batch_of(self);
    batch.rows = self->n % 3 ? batch.rows : NULL;
    self->returned = fill(self, self->simd, self->buckets, batch);
}

static void run_probe(fixture *self) {
    self->simd->probe(self->width, self->filled, self->positions + self->first, SJ_LEAD,
                      batch_of(self), words_out(self));
}

static void run_gather(fixture *self) {
    self->simd->gather(self->width, self->runs, 4, SJ_COUNT(self->runs), batch_of(self),
                       words_out(self));
}

/* Writes about n pairs in two calls, so that expand stops and resumes within a run. */
static void run_expand(fixture *self) {
    sj_expansion rest = {
        self->groups,     self->runs,        self->small + self->first, self->rows + self->first,
        .count = self->n, .far = self->n % 2};
    size_t written = self->simd->expand(&rest, self->n / 2, self->out.narrow, self->partners);
    written += self->simd->expand(&rest, self->n - written, self->out.narrow + written,
                                  self->partners + written);
    self->out_bytes = written * sizeof(uint32_t);
    self->partner_count = written;
    self->returned = rest.next << 32 | rest.done;
}

static void run_stream(fixture *self) {
    const size_t skew = self->n % SJ_SLACK;
    self->out_bytes = sizeof self->out;
    self->simd->stream(self->out.narrow + skew, self->rows + self->first, self->n);
    self->simd->fence();
}

static void run_take(fixture *self) {
    const uintptr_t base = (uintptr_t)self->runs;
    const sj_take from = {&base,
                          NULL,
                          self->positions + self->first,
                          self->width,
                          .stride = 1,
                          .scattered = self->n % 3,
                          .streaming = self->n % 2 == 0};
    self->out_bytes = self->n * self->width;
    self->simd->take(&from, self->n, &self->out);
    self->simd->fence();
}

/* Values of many widths, from two chunks. */
static sj_take values_of(const fixture *self, uintptr_t bases[2], uint32_t *chunks, size_t *n) {
    static const size_t WIDTHS[] = {1, 2, 4, 8, 16, 32, 64, 3, 20, 48};
    const size_t width = self->n == SJ_BATCH ? self->width : WIDTHS[self->n / 3 % SJ_COUNT(WIDTHS)];
    *n = sj_min(self->n, sizeof(uint64_t) * SJ_BATCH / width);
    bases[0] = (uintptr_t)self->runs;
    bases[1] = bases[0] + 7;
    for (size_t i = 0; i < *n + SJ_LEAD; i++)
        chunks[i] = i < *n ? self->small[self->first + i] % 2 : 0;
    return (sj_take){bases,
                     chunks,
                     self->positions + self->first,
                     width,
                     .stride = 1,
                     .scattered = self->n % 3,
                     .streaming = self->n % 2};
}

static void run_take_chunked(fixture *self) {
    uintptr_t bases[2];
    uint32_t chunks[SJ_BATCH + SJ_LEAD];
    size_t n = 0;
    const sj_take from = values_of(self, bases, chunks, &n);
    self->out_bytes = n * from.width;
    self->simd->take(&from, n, &self->out);
    self->simd->fence();
}

/* To two destinations, of which one usually fills up. */
static void run_deal(fixture *self) {
    uintptr_t bases[2];
    uint32_t chunks[SJ_BATCH + SJ_LEAD], origins[SJ_BATCH];
    size_t n = 0;
    sj_deal deal = {values_of(self, bases, chunks, &n), 1, 2, self->rows + self->first, chunks};
    const uint32_t half = (uint32_t)n / 2;
    char *bytes = (char *)&self->out;
    sj_slot_tail tails[] = {{bytes, origins, 0, half},
                            {bytes + half * deal.from.width, origins + half, half, 2 * half}};
    deal.tails = tails;
    deal.slots = self->partners;
    deal.from.streaming &= deal.from.width % SJ_LINE == 0;
    self->out_bytes = n * deal.from.width;
    self->partner_count = self->simd->deal(&deal, 0, n);
    self->returned = self->partner_count ? origins[self->partners[0]] : 0;
    self->simd->fence();
}

static void run_divert(fixture *self) {
    const sj_diversion to = {self->n ? sj_code_at(keys(self), 0, self->width) : 0, 100, 5, 6, 7};
    memcpy(words_out(self), self->small + self->first, self->n * sizeof(uint32_t));
    self->returned = self->simd->divert(self->width, batch_of(self), &to, self->out.narrow);
}

/* The rows ascend in steps of up to 7, so that eight of them sometimes lie within one word. */
static void run_take_bits(fixture *self) {
    uint32_t rows[SJ_BATCH];
    for (uint32_t i = 0, row = 0; i < self->n; i++)
        rows[i] = row += self->small[self->first + i] % 8;
    const size_t shift = self->n % 11;
    const sj_bitmap from = {(const uint8_t *)self->runs,
                            self->n ? (rows[self->n - 1] + shift) / 8 + 1 : 0, shift};
    self->out_bytes = sj_divide_up(self->n, 8);
    self->simd->take_bits(from, rows, self->n, (uint8_t *)&self->out);
}

/* Strings of up to 15 bytes, most of which start with the prefix. */
static void run_pack_views(fixture *self) {
    sj_view_packing how = {.skipped = self->n % 9};
    how.most = (unsigned)sj_min(7, 12 - how.skipped);
    memset((char *)how.prefix + 4, 'a', how.skipped);
    memset((char *)how.prefix_mask + 4, 0xFF, how.skipped);
    uint64_t views[2 * SJ_BATCH];
    for (size_t i = 0; i < self->n; i++) {
        const uint64_t random = self->rows[self->first + i] * UINT64_C(0x9E3779B97F4A7C15);
        const uint64_t same = random % 5 ? UINT64_MAX : 0;
        views[2 * i] =
            (((random & ~(how.prefix_mask[0] & same)) | how.prefix[0]) & ~(uint64_t)UINT32_MAX) |
            random >> 60;
        views[2 * i + 1] = (random & ~(how.prefix_mask[1] & same)) | how.prefix[1];
    }
    self->out_bytes = self->n * sizeof(uint64_t);
    self->simd->pack_views(views, self->n, &how, self->out.wide);
}

const primitive_case PRIMITIVE_CASES[] = {
    {"hash", run_hash, 2, 0},
    {"rebase", run_rebase, 1, 4},
    {"pack", run_pack, 1, 16},
    {"range", run_range, 1, 0},
    {"scale", run_scale, 1, 4},
    {"route", run_route, 1, 4},
    {"iota", run_iota, 0, 4},
    {"select", run_select, 0, 2},
    {"compress", run_compress, 2, 0},
    {"equals", run_equals, 0, 4},
    {"covers", run_covers, 1, 4},
    {"scatter", run_scatter, 4, 20},
    {"insert", run_insert, 1, 12 + SJ_LINE},
    {"probe", run_probe, 1, 8 + SJ_LINE},
    {"gather", run_gather, 1, 8},
    {"expand", run_expand, 0, 12},
    {"stream", run_stream, 0, 8},
    {"take", run_take, 2, 4},
    {"take_chunked", run_take_chunked, 2, 8},
    {"deal", run_deal, 2, 20},
    {"divert", run_divert, 1, 12},
    {"take_bits", run_take_bits, 0, 8},
    {"pack_views", run_pack_views, 0, 24},

    {0},
};

static uint64_t next_random(uint64_t *state) {
    ++*state;
    return XXH3_64bits(state, sizeof *state);
}

/* Most keys are arbitrary. Some are near zero, so they repeat and include the all-ones of an empty
 * slot. Some differ from those only in their high half. */
static uint64_t draw_key(uint64_t *state) {
    const uint64_t kind = next_random(state) % 16, random = next_random(state);
    return kind > 1 ? random : (random % 64 - 32) ^ kind << 40;
}

static void draw_inputs(fixture *self, size_t batches, uint64_t state) {
    for (size_t i = 0; i < self->n * batches; i++) {
        const uint64_t key = draw_key(&state) & sj_low_mask(8 * self->width);
        sj_set_code(self->keys, i, self->width, key);
        self->rows[i] = (uint32_t)next_random(&state) / 2;
        self->small[i] = (uint32_t)(next_random(&state) % DESTINATIONS);
        self->positions[i] = (uint32_t)(sj_mix64(key) % BUCKETS * SJ_BUCKET_STRIDE);
        const uint64_t two_words = next_random(&state);
        self->words[i] = (uint32_t)(two_words | two_words >> 32);
    }
    for (size_t batch = 0; batch < batches; batch++)
        for (size_t w = 0; w < SJ_COUNT(self->masks->words); w++) {
            const uint64_t thinning = batch % 4 == 3 ? EVERY_EIGHTH : UINT64_MAX;
            const uint64_t kind = next_random(&state) % 8;
            self->masks[batch].words[w] = (kind > 1 ? next_random(&state) : 0 - kind) & thinning;
        }
    for (uint32_t g = 0; g < GROUPS; g++)
        self->groups[g] = (sj_group){.count = (uint32_t)(next_random(&state) % LONGEST_RUN) + 1,
                                     .start = g * LONGEST_RUN};
    for (size_t i = 0; i < SJ_COUNT(self->runs); i++)
        self->runs[i] = (uint32_t)next_random(&state);
}

fixture *fixture_create(const sj_primitives *simd, size_t width, size_t n, size_t batches,
                        uint64_t seed) {
    fixture *self = aligned_alloc(SJ_LINE, sizeof *self);
    if (!self)
        return NULL;
    memset(self, 0, sizeof *self);
    const size_t rows = sj_max(n * batches, 1);
    self->simd = simd;
    self->width = width;
    self->n = n;
    self->keys = calloc(rows, width);
    self->rows = calloc(rows, sizeof(uint32_t));
    self->small = calloc(rows, sizeof(uint32_t));
    self->words = calloc(rows, sizeof(uint32_t));
    self->positions = calloc(rows + SJ_LEAD, sizeof(uint32_t));
    self->masks = calloc(batches, sizeof(sj_mask));
    if (!self->keys || !self->rows || !self->small || !self->words || !self->positions ||
        !self->masks) {
        fixture_destroy(self);
        return NULL;
    }
    draw_inputs(self, batches, seed << 32);
    fill(self, sj_primitives_for(SJ_ISA_SCALAR), self->filled, batch_of(self));
    memset(&self->out, 0, sizeof self->out);
    self->out_bytes = 0;
    self->scatter = (sj_scatter){self->next,  self->combined_codes, self->combined_rows,
                                 self->tails, next_block,           n % 2};
    for (uint32_t d = 0; d < DESTINATIONS; d++)
        self->next[d] = d * SJ_COMBINE;
    return self;
}

void fixture_destroy(fixture *self) {
    free(self->keys);
    free(self->rows);
    free(self->small);
    free(self->words);
    free(self->positions);
    free(self->masks);
    free(self);
}

void fixture_run(fixture *self, const primitive_case *what, size_t batch) {
    self->first = batch * self->n;
    what->run(self);
}

uint64_t fixture_digest(const fixture *self) {
    uint64_t digest = XXH3_64bits_withSeed(&self->out, self->out_bytes, self->returned);
    digest = XXH3_64bits_withSeed(self->partners, self->partner_count * sizeof(uint32_t), digest);
    for (size_t i = 0; i < self->n; i++)
        digest = digest * 3 + sj_bit(self->mask.bytes, i);
    digest = XXH3_64bits_withSeed(self->buckets, sizeof self->buckets, digest);
    digest = XXH3_64bits_withSeed(self->blocks, sizeof self->blocks, digest);
    digest = XXH3_64bits_withSeed(self->combined_codes, sizeof self->combined_codes, digest);
    return XXH3_64bits_withSeed(self->combined_rows, sizeof self->combined_rows, digest);
}
