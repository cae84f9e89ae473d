/* Generates a workload in two steps: draws a number for each row's key, then writes the numbers as
 * columns of the key type. */
#include "workloads/workload.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/allocator.h"
#include "support/fatal.h"
#include "support/parallel.h"
#include "support/ranks.h"
#include "workloads/payloads.h"
#include "workloads/zipf.h"

enum { GRAIN = 1 << 16 };

bool workload_is_broadcast(const cell *shape) {
    return strcmp(sj_name(SJ_NAMES_STRATEGY, (size_t)shape->at[AXIS_STRATEGY]), "broadcast") == 0;
}

static size_t distinct_keys(const cell *shape) {
    return sj_divide_up((size_t)shape->at[AXIS_RIGHT_ROWS], (size_t)shape->at[AXIS_DUPLICATES]);
}

double workload_bytes(const cell *shape) {
    const double left = shape->at[AXIS_LEFT_ROWS], right = shape->at[AXIS_RIGHT_ROWS];
    const size_t keys = distinct_keys(shape);
    const key_type *type = key_type_at((size_t)shape->at[AXIS_KEY]);
    double key_bytes = 0;
    for (size_t c = 0; c < type->count; c++)
        key_bytes += (double)type->columns[c].width + (type->columns[c].text ? 8 : 0);

    const double partners =
        shape->at[AXIS_RIGHT_SKEW] > 0
            ? right * zipf_coincidence(keys, shape->at[AXIS_SKEW], shape->at[AXIS_RIGHT_SKEW])
            : right / (double)keys;
    const double matching = left * (1 - shape->at[AXIS_NULL_FRACTION]) *
                            fmin(shape->at[AXIS_MATCH_RATE] + shape->at[AXIS_HOT_FRACTION], 1);
    const double pairs = shape->at[AXIS_JOIN] <= SJ_JOIN_FULL ? matching * partners : 0;
    const double copies =
        workload_is_broadcast(shape) ? fmin(left, right) * shape->at[AXIS_DOP] : 0;
    /* An input row takes its key, a partitioned code and row number, and its key number. It has its
     * payload twice, and with the second copy its origin. */
    const double payload = shape->at[AXIS_PAYLOAD], carried = payload > 0 ? payload + 4 : 0;
    const double one_join =
        (left + right) * (key_bytes + fmin(key_bytes, 8) + 4 + 4 + payload + carried) +
        (double)keys * 16 + copies * (12 + carried) + fmax(pairs, left) * 2 * (4 + payload);
    return one_join * (shape->at[AXIS_CHAIN] == CHAIN_NONE ? 1 : 2.5);
}

typedef struct {
    const cell *shape;
    size_t all_rows, keys;
    size_t first, rows; /* this rank's shard of all_rows */
    zipf ranks;
    uint32_t *numbers; /* each row's key number, or NO_KEY */
    workload_side *out;

    /* The column being written. */
    size_t column;
    const key_column *format;
    size_t offset_width;
} generator;

static generator generator_for(const cell *shape, size_t all_rows, workload_side *out) {
    const sj_range shard = ranks_shard(all_rows);
    generator self = {
        shape, all_rows, distinct_keys(shape), shard.begin, shard.end - shard.begin, .out = out};
    self.numbers = bulk_allocate(self.rows * sizeof *self.numbers);
    return self;
}

static uint64_t stream_of(const generator *self, unsigned purpose) {
    return random_at(scramble(self->shape->seed), purpose);
}

static uint64_t as_threshold(double share) {
    return (uint64_t)(share * 0x1p32);
}

/* Draws the left rows' key numbers. A row that must have no partner gets a number of `keys` or
 * more, which the right side lacks. The hot key is the rarest Zipf rank, `keys` - 1. */
static void draw_left(void *argument, size_t begin, size_t end) {
    const generator *self = argument;
    const double *at = self->shape->at;
    const uint64_t choices = stream_of(self, 1), ranks = stream_of(self, 2);
    const uint64_t null_below = as_threshold(at[AXIS_NULL_FRACTION]);
    const uint64_t hot_below = null_below + as_threshold(at[AXIS_HOT_FRACTION]);
    const uint64_t match_below = as_threshold(at[AXIS_MATCH_RATE]);
    const uint32_t keys = (uint32_t)self->keys;
    for (size_t row = begin; row < end; row++) {
        const uint64_t choice = random_at(choices, self->first + row);
        uint32_t number = zipf_draw(&self->ranks, random_at(ranks, self->first + row));
        number += choice >> 32 < match_below ? 0 : keys;
        number = (uint32_t)choice < hot_below ? keys - 1 : number;
        self->numbers[row] = (uint32_t)choice < null_below ? NO_KEY : number;
    }
}

static void draw_right(void *argument, size_t begin, size_t end) {
    const generator *self = argument;
    const uint64_t stream = stream_of(self, 3);
    const uint32_t duplicates = (uint32_t)self->shape->at[AXIS_DUPLICATES];
    for (size_t row = begin; row < end; row++)
        self->numbers[row] =
            self->ranks.bands
                ? zipf_draw(&self->ranks, random_at(stream, self->first + row))
                : permute((uint32_t)(self->first + row), self->all_rows, stream) / duplicates;
}

/* A counting sort of the whole table, with NULLs last, of which this rank keeps its shard. */
static void sort_numbers(generator *self) {
    const size_t bins = 2 * self->keys + 1, window = ranks_window(bins);
    uint32_t *sorted = bulk_allocate(self->rows * sizeof *sorted);
    for (size_t low = 0, position = 0; low < bins; low += window) {
        uint64_t *counts = bulk_allocate((window + 1) * sizeof *counts);
        for (size_t row = 0; row < self->rows; row++)
            counts[sj_min(sj_min(self->numbers[row], bins - 1) - low, window)]++;
        ranks_combine(RANKS_SUM, counts, window);
        for (size_t bin = low; bin < low + window; position += counts[bin++ - low])
            for (size_t row = sj_max(position, self->first);
                 row < sj_min(position + counts[bin - low], self->first + self->rows); row++)
                sorted[row - self->first] = bin == bins - 1 ? NO_KEY : (uint32_t)bin;
        bulk_free(counts);
    }
    bulk_free(self->numbers);
    self->numbers = sorted;
}

static void write_validity(void *argument, size_t begin, size_t end) {
    const generator *self = argument;
    for (size_t row = begin; row < end; row++)
        self->out->validity[row / 8] |= (uint8_t)((self->numbers[row] != NO_KEY) << row % 8);
}

/* A NULL row's value is that of key number 0, which has a partner, so that a join that ignores the
 * validity bitmap fails verification. */
static key_value key_of(const generator *self, size_t row, uint64_t stream) {
    return (key_value){self->numbers[row] == NO_KEY ? 0 : self->numbers[row],
                       self->shape->at[AXIS_LAYOUT] == LAYOUT_SPREAD,
                       (uint32_t)self->shape->at[AXIS_GROUP_ROWS], stream};
}

static void write_fixed(void *argument, size_t begin, size_t end) {
    const generator *self = argument;
    const uint64_t stream = stream_of(self, 4);
    char *out = (char *)self->out->values[self->column] + begin * self->format->width;
    for (size_t row = begin; row < end; row++)
        out += self->format->write(key_of(self, row, stream), out);
}

/* Ranges are written in parallel, so each starts where it would if all strings had the greatest
 * length. close_gaps then moves the ranges together. */
static void write_text(void *argument, size_t begin, size_t end) {
    const generator *self = argument;
    const uint64_t stream = stream_of(self, 4);
    char *text = (char *)self->out->text + begin * self->format->width;
    size_t length = 0;
    for (size_t row = begin; row < end; row++) {
        length += self->format->write(key_of(self, row, stream), text + length);
        sj_set_code(self->out->values[self->column], row + 1, self->offset_width, length);
    }
}

static void close_gaps(const generator *self) {
    workload_side *out = self->out;
    void *offsets = out->values[self->column];
    for (size_t begin = 0; begin < self->rows; begin += GRAIN) {
        const size_t end = sj_min(begin + GRAIN, self->rows), start = out->text_bytes;
        const size_t length = sj_code_at(offsets, end, self->offset_width);
        memmove((char *)out->text + start, (char *)out->text + begin * self->format->width, length);
        for (size_t row = begin + 1; row <= end; row++)
            sj_set_code(offsets, row, self->offset_width,
                        sj_code_at(offsets, row, self->offset_width) + start);
        out->text_bytes += length;
    }
}

static void write_column(generator *self) {
    workload_side *out = self->out;
    const size_t c = self->column, most_bytes = self->rows * self->format->width;
    const bool text = self->format->text;
    self->offset_width = most_bytes > INT32_MAX ? 8 : 4;
    out->value_bytes[c] = text ? (self->rows + 1) * self->offset_width : most_bytes;
    out->values[c] = bulk_allocate(out->value_bytes[c]);
    out->columns[c] = (sj_column){text && self->offset_width == 8 ? "U" : self->format->format,
                                  self->rows, out->values[c], .validity = out->validity};
    if (text) {
        out->text = bulk_allocate(most_bytes);
        out->columns[c].data = (const void *const *)&out->text;
        parallel_for(self->rows, GRAIN, write_text, self);
        close_gaps(self);
    } else {
        parallel_for(self->rows, GRAIN, write_fixed, self);
    }
}

static void write_keys(generator *self, const key_type *type, size_t first_column) {
    for (size_t c = 0; c < type->count; c++) {
        self->column = first_column + c;
        self->format = &type->columns[c];
        write_column(self);
    }
}

/* Lists the popular keys: those that hold 1/4096 of the rows, plus 8. Only NULL, the hot key and
 * the first Zipf ranks are counted; each rank has one slot with a partner and one without. */
static void collect_statistics(const generator *self) {
    size_t counts[MOST_POPULAR] = {0}, count = 0;
    workload_side *out = self->out;
    for (size_t row = 0; row < self->rows; row++) {
        const size_t number = self->numbers[row], absent = number >= self->keys;
        const size_t slot = number == NO_KEY ? 0
                            : number == self->keys - 1
                                ? 1
                                : 2 + (number - absent * self->keys) * 2 + absent;
        if (slot < MOST_POPULAR && ++counts[slot] == self->rows / 4096 + 8)
            out->popular_rows[count++] = (uint32_t)row;
    }
    for (size_t c = 0; c < out->input.keys; c++)
        out->popular_columns[c] =
            (sj_column){"I", count, out->popular_rows, .dictionary = &out->columns[c]};
    out->popular = (sj_input){out->popular_columns, out->input.keys, 1};
}

/* Returns each row's key number. */
static numbered_rows generate_side(workload_side *out, const cell *shape, sj_side side) {
    const bool left = side == SJ_LEFT;
    generator self =
        generator_for(shape, (size_t)shape->at[left ? AXIS_LEFT_ROWS : AXIS_RIGHT_ROWS], out);
    zipf_init(&self.ranks, self.keys, shape->at[left ? AXIS_SKEW : AXIS_RIGHT_SKEW]);
    parallel_for(self.rows, GRAIN, left ? draw_left : draw_right, &self);
    if (shape->at[AXIS_LAYOUT] == LAYOUT_SORTED)
        sort_numbers(&self);

    if (left && shape->at[AXIS_NULL_FRACTION] > 0) {
        out->validity = bulk_allocate(sj_divide_up(self.rows, 8));
        parallel_for(self.rows, GRAIN, write_validity, &self);
    }
    const key_type *type = key_type_at((size_t)shape->at[AXIS_KEY]);
    write_keys(&self, type, 0);
    out->input = (sj_input){out->columns, type->count, 1};
    collect_statistics(&self);
    return (numbered_rows){self.numbers, self.first, self.rows};
}

/* The third table has each key once, in random order. Returns each right row's partner in it. */
static uint32_t *generate_third(workload *self, const cell *shape, numbered_rows right,
                                size_t *first) {
    const bool padded = shape->at[AXIS_CHAIN] == CHAIN_PADDED;
    const size_t right_rows = (size_t)shape->at[AXIS_RIGHT_ROWS];
    const key_type *type = key_type_at(padded ? KEY_INT64 : (size_t)shape->at[AXIS_KEY]);
    generator third =
        generator_for(shape, padded ? right_rows : distinct_keys(shape), &self->sides[2]);
    const uint64_t stream = stream_of(&third, 5);
    uint32_t *partners = bulk_allocate(right.count * sizeof *partners);
    for (uint32_t number = 0; number < third.all_rows; number++) {
        const size_t row = permute(number, third.all_rows, stream) - third.first;
        if (row < third.rows)
            third.numbers[row] = number;
    }
    for (size_t row = 0; row < right.count; row++)
        partners[row] = permute(padded ? (uint32_t)(right.first + row) : right.numbers[row],
                                third.all_rows, stream);
    write_keys(&third, type, 0);
    third.out->input = (sj_input){third.out->columns, type->count, 1};
    *first = third.first;

    if (padded) {
        /* The right side gets one more column, which refers to the third table. */
        for (size_t row = 0; row < right.count; row++)
            third.numbers[row] = (uint32_t)(right.first + row);
        third.out = &self->sides[SJ_RIGHT];
        write_keys(&third, type, third.out->input.keys);
    }
    bulk_free(third.numbers);
    return partners;
}

void workload_generate(workload *self, const cell *shape) {
    *self = (workload){0};
    const numbered_rows left = generate_side(&self->sides[SJ_LEFT], shape, SJ_LEFT);
    const numbered_rows right = generate_side(&self->sides[SJ_RIGHT], shape, SJ_RIGHT);
    size_t firsts[] = {left.first, right.first, 0};
    uint32_t *third =
        shape->at[AXIS_CHAIN] == CHAIN_NONE ? NULL : generate_third(self, shape, right, &firsts[2]);
    self->answers = oracle_solve(left, right, distinct_keys(shape), third);
    const size_t width = (size_t)shape->at[AXIS_PAYLOAD];
    (void)snprintf(self->payload_format, sizeof self->payload_format, "w:%u", (unsigned)width);
    for (size_t table = 0; table < (third ? 3 : 2); table++) {
        workload_side *side = &self->sides[table];
        const size_t rows = side->columns->length;
        self->payloads[table] = width ? payloads_generate(table, firsts[table], rows, width) : NULL;
        side->labels = ranks_network() ? bulk_allocate(rows * sizeof *side->labels) : NULL;
        for (size_t row = 0; side->labels && row < rows; row++)
            side->labels[row] = label_of(firsts[table] + row);
    }
    bulk_free(left.numbers);
    bulk_free(right.numbers);
    bulk_free(third);
}

const sj_input *workload_popular_in_output(const cell *shape, const sj_input *popular) {
    static const sj_column ONE_NULL = {"n", 1, .values = NULL};
    static const sj_input JUST_NULL = {&ONE_NULL, 1, 1};
    return popular && shape->at[AXIS_CHAIN] == CHAIN_PADDED ? &JUST_NULL : popular;
}

void workload_release(workload *self) {
    for (workload_side *side = self->sides; side < self->sides + SJ_COUNT(self->sides); side++) {
        for (size_t c = 0; c < MOST_COLUMNS; c++)
            bulk_free(side->values[c]);
        bulk_free((void *)self->payloads[side - self->sides]);
        bulk_free(side->text);
        bulk_free(side->validity);
        bulk_free(side->labels);
    }
}
