#include "measure/across_ranks.h"

#include <stdlib.h>

#include "api/cluster.h"
#include "api/result.h"
#include "support/fatal.h"
#include "support/ranks.h"

enum { MOST_TABLES = MOST_JOINS + 1, WIDEST = MOST_COLUMNS + 2 * MOST_TABLES };

/* One join's output on this rank. */
typedef struct {
    sj_output_column wanted[WIDEST];
    sj_owned_column *made[WIDEST];
    size_t count;
    sj_input table; /* the same columns, cut into common chunks */
    sj_rank_stats stats;
} output;

typedef struct {
    sj_result result;           /* first: the public pointer casts back */
    size_t join_count, carried; /* carried: the columns that each table has besides its keys */
    size_t payload_bytes;
    output outputs[MOST_JOINS];
    sj_stats joins[MOST_JOINS];
} joined;

/* The table with only these keys. It is to be freed. */
static sj_input table_of(const workload *data, size_t table, size_t keys) {
    const workload_side *side = &data->sides[table];
    sj_column *columns =
        memcpy(must(calloc(WIDEST, sizeof *columns)), side->columns, keys * sizeof *columns);
    const size_t rows = side->columns->length;
    columns[keys++] = (sj_column){"I", rows, side->labels};
    if (data->payloads[table])
        columns[keys++] = (sj_column){data->payload_format, rows, data->payloads[table]};
    return (sj_input){columns, keys, 1};
}

static void want_columns(output *self, sj_side side, size_t first, size_t count) {
    for (size_t c = first; c < first + count; c++) {
        sj_output_column *column = &self->wanted[self->count++];
        *column = (sj_output_column){{SJ_NO_COLUMN, SJ_NO_COLUMN}, ""};
        column->from[side] = c;
    }
}

/* Wants the last columns of a side: the labels and payloads of the tables in it. */
static void want_tables(const joined *all, output *self, sj_side side, const sj_input *input,
                        size_t tables) {
    static const uint32_t NO_LABEL = SJ_NO_ROW;
    const size_t first = self->count;
    want_columns(self, side, input->keys - tables * all->carried, tables * all->carried);
    for (size_t table = 0; table < tables; table++)
        self->wanted[first + table * all->carried].padding = &NO_LABEL;
}

/* A shared column keeps its input's chunks, and a gathered one has its own. */
static void cut_into_common_chunks(output *self) {
    size_t most = 0, next[WIDEST] = {0}, chunks = 0;
    sj_column rest[WIDEST] = {{0}};
    for (size_t c = 0; c < self->count; c++)
        most += self->made[c]->chunk_count;
    sj_column *columns = must(calloc(most * self->count + 1, sizeof *columns));
    for (;; chunks++) {
        size_t length = SIZE_MAX;
        for (size_t c = 0; c < self->count; c++) {
            while (!rest[c].length && next[c] < self->made[c]->chunk_count)
                rest[c] = self->made[c]->chunks[next[c]++];
            length = sj_min(length, rest[c].length);
        }
        if (chunks && !length)
            break;
        for (size_t c = 0; c < self->count; c++) {
            columns[chunks * self->count + c] = rest[c];
            columns[chunks * self->count + c].length = length;
            rest[c].offset += length;
            rest[c].length -= length;
        }
    }
    self->table = (sj_input){columns, self->count, chunks};
}

static bool run_join(sj_context *context, const sj_input *const tables[2], size_t keys,
                     bool left_is_derived, const sj_options *options, output *out,
                     sj_error *error) {
    const char *names[WIDEST];
    for (size_t c = 0; c < WIDEST; c++)
        names[c] = "";
    const sj_cluster_call call = {
        ranks_network(),
        {{tables[SJ_LEFT], tables[SJ_RIGHT]}, .columns = out->wanted, .count = out->count},
        keys,
        {names, names},
        left_is_derived};
    sj_gathered gathered = {out->made};
    if (sj_cluster_join(context, &call, options, &gathered, &out->stats, error) != SJ_OK)
        return false;
    cut_into_common_chunks(out);
    return true;
}

sj_result *across_ranks_join(sj_context *context, const workload *data, const cell *shape,
                             const sj_options *options, sj_error *error) {
    joined *self = must(calloc(1, sizeof *self));
    self->join_count = cell_join_count(shape);
    self->payload_bytes = options->payload_bytes;
    self->carried = options->payload_bytes ? 2 : 1;
    sj_options settings = *options;
    settings.payload_bytes = 0;

    const bool padded = shape->at[AXIS_CHAIN] == CHAIN_PADDED;
    const size_t keys = data->sides[SJ_LEFT].input.keys, next_keys = padded ? 1 : keys;
    const sj_input left = table_of(data, 0, keys), right = table_of(data, 1, keys + padded);
    output *first = self->outputs, *second = first + 1;
    if (self->join_count > 1)
        want_columns(first, SJ_RIGHT, padded ? keys : 0, next_keys);
    want_tables(self, first, SJ_LEFT, &left, 1);
    if (options->kind < SJ_JOIN_SEMI)
        want_tables(self, first, SJ_RIGHT, &right, 1);
    bool fine = run_join(context, (const sj_input *[]){&left, &right}, keys, false, &settings,
                         first, error);
    if (fine && self->join_count > 1) {
        const sj_input third = table_of(data, 2, next_keys);
        want_tables(self, second, SJ_LEFT, &first->table, 2);
        want_tables(self, second, SJ_RIGHT, &third, 1);
        settings.popular[SJ_LEFT] = workload_popular_in_output(shape, options->popular[SJ_LEFT]);
        settings.popular[SJ_RIGHT] = NULL;
        fine = run_join(context, (const sj_input *[]){&first->table, &third}, next_keys, true,
                        &settings, second, error);
        free((void *)third.columns);
    }
    free((void *)left.columns);
    free((void *)right.columns);
    if (!fine)
        across_ranks_release(&self->result);
    return fine ? &self->result : NULL;
}

/* A side counts as exchanged only if some of its rows have left their rank. */
static sj_stats add_up(const sj_rank_stats *own) {
    sj_stats sum = own->join;
    sj_rank_stats *all = must(calloc(sum.dop, sizeof *all));
    sj_worker_stats *workers = must(calloc(sum.dop, sizeof *workers));
    ranks_collect(own, sizeof *own, all);
    sum.output_rows = sum.replicated_rows = sum.comparisons = 0;
    uint64_t sent[2] = {0, 0};
    for (unsigned rank = 0; rank < sum.dop; rank++) {
        workers[rank] = all[rank].worker;
        sum.output_rows += all[rank].join.output_rows;
        sum.replicated_rows += all[rank].join.replicated_rows;
        sum.comparisons += all[rank].join.comparisons;
        sum.peak_bytes = sj_max(sum.peak_bytes, all[rank].join.peak_bytes);
        sent[SJ_LEFT] += workers[rank].rows_sent[SJ_LEFT];
        sent[SJ_RIGHT] += workers[rank].rows_sent[SJ_RIGHT];
    }
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        sum.exchanges[side] = sent[side] ? sum.exchanges[side] : NULL;
    sum.workers = workers;
    sum.overload = sj_overload_of(&sum);
    free(all);
    return sum;
}

void across_ranks_complete(sj_result *result) {
    joined *self = (joined *)result;
    size_t peak_bytes = 0;
    for (size_t j = 0; j < self->join_count; j++) {
        self->joins[j] = add_up(&self->outputs[j].stats);
        peak_bytes = sj_max(peak_bytes, self->joins[j].peak_bytes);
    }
    const sj_input *table = &self->outputs[self->join_count - 1].table;
    const size_t tables = table->keys / self->carried, items = table->chunks * tables;
    sj_column *labels = must(calloc(items + 1, sizeof *labels));
    const void **payloads = must(calloc(items + 1, sizeof *payloads));
    for (size_t item = 0; item < items; item++) {
        const sj_column *label = &table->columns[item * self->carried];
        const sj_column *payload = label + self->carried - 1;
        labels[item] = *label;
        payloads[item] = sj_advance(payload->values, payload->offset, self->payload_bytes);
    }
    *result =
        (sj_result){self->joins[self->join_count - 1], .rows = {labels, tables, table->chunks},
                    .joins = self->joins, .payloads = payloads};
    result->stats.peak_bytes = peak_bytes;
}

void across_ranks_release(sj_result *result) {
    joined *self = (joined *)result;
    for (size_t j = 0; j < self->join_count; j++) {
        for (size_t c = 0; c < self->outputs[j].count; c++)
            sj_owned_column_release(self->outputs[j].made[c]);
        free((void *)self->outputs[j].table.columns);
        free((void *)self->joins[j].workers);
    }
    free((void *)result->rows.columns);
    free((void *)result->payloads);
    free(self);
}
