/* One random chain of joins, checked against the model's joins applied one step at a time. */
#include <stdlib.h>

#include "base/bitmap.h"
#include "tests/dice.h"
#include "tests/payloads.h"
#include "tests/random_join.h"

enum { MOST_TABLES = 5 };

/* A row number in each table. It is SJ_NO_ROW for no partner, and for a table not joined yet. */
typedef struct {
    uint32_t rows[MOST_TABLES];
} joined_row;

typedef struct {
    joined_row *rows;
    size_t count;
} joined_rows;

typedef struct {
    model_table tables[MOST_TABLES];
    sj_step steps[MOST_TABLES];
    sj_key_source left[MOST_TABLES][MODEL_KEYS];
    size_t right[MOST_TABLES][MODEL_KEYS];
} chain_case;

static joined_rows unjoined(size_t count) {
    joined_row *rows = test_allocate(count * sizeof *rows);
    return (joined_rows){memset(rows, 0xFF, count * sizeof *rows), count};
}

static model_table keys_of(const chain_case *self, joined_rows from, const sj_key_source *sources,
                           size_t keys) {
    const model_table table = {test_allocate(from.count * sizeof(model_row)), from.count};
    for (size_t i = 0; i < from.count; i++)
        for (size_t key = 0; key < keys; key++) {
            const uint32_t row = from.rows[i].rows[sources[key].table];
            table.rows[i].keys[key] =
                row == SJ_NO_ROW
                    ? MODEL_NULL
                    : self->tables[sources[key].table].rows[row].keys[sources[key].column];
        }
    return table;
}

static joined_rows rows_of(const chain_case *self, size_t table) {
    const joined_rows all = unjoined(self->tables[table].count);
    for (uint32_t row = 0; row < all.count; row++)
        all.rows[row].rows[table] = row;
    return all;
}

/* Joins the next table to `so_far` in the model, and frees `so_far`. A step that would give more
 * than `most_rows` is turned into a semi join. */
static joined_rows model_step(chain_case *self, joined_rows so_far, size_t index,
                              size_t most_rows) {
    sj_step *step = &self->steps[index];
    sj_key_source right_sources[MODEL_KEYS];
    for (size_t key = 0; key < step->keys; key++)
        right_sources[key] = (sj_key_source){index + 1, step->right[key]};
    const joined_rows added = rows_of(self, index + 1);
    const model_table left = keys_of(self, so_far, step->left, step->keys),
                      right = keys_of(self, added, right_sources, step->keys);
    if (model_count(&left, &right, step->kind, step->nulls_equal) > most_rows)
        step->kind = SJ_JOIN_SEMI;
    const pair_list pairs = model_join(&left, &right, step->kind, step->nulls_equal);
    const joined_rows next = unjoined(pairs.count);
    for (size_t i = 0; i < pairs.count; i++) {
        if (pairs.pairs[i] >> 32 != SJ_NO_ROW)
            next.rows[i] = so_far.rows[pairs.pairs[i] >> 32];
        next.rows[i].rows[index + 1] = (uint32_t)pairs.pairs[i];
    }
    free(pairs.pairs);
    free(left.rows);
    free(right.rows);
    free(added.rows);
    free(so_far.rows);
    return next;
}

/* Draws a step's kind and keys. A key uses the same column number on both sides, because only those
 * columns have comparable types. */
static void roll_step(dice *from, chain_case *self, size_t index) {
    const size_t keys = roll(from, 3) == 2 ? 2 : 1;
    const sj_options options = roll_options(from, keys);
    self->steps[index] =
        (sj_step){options.kind, options.nulls_equal, keys, self->left[index], self->right[index]};
    for (size_t key = 0; key < keys; key++) {
        const size_t table = roll(from, index + 1);
        const bool has_columns = table == 0 || self->steps[table - 1].kind < SJ_JOIN_SEMI;
        self->right[index][key] = roll(from, 2) ? roll(from, MODEL_KEYS) : key;
        self->left[index][key] = (sj_key_source){has_columns ? table : 0, self->right[index][key]};
    }
}

static int compare_rows(const void *a, const void *b) {
    return memcmp(a, b, sizeof(joined_row));
}

static bool has_rows(const sj_result *result, joined_rows expected) {
    if (result->stats.output_rows != expected.count)
        return false;
    const joined_rows found = unjoined(expected.count);
    const sj_input *numbers = &result->rows;
    for (size_t table = 0; table < numbers->keys; table++)
        for (size_t chunk = 0, at = 0; chunk < numbers->chunks; chunk++) {
            const sj_column *column = &numbers->columns[chunk * numbers->keys + table];
            for (size_t i = column->offset; i < column->offset + column->length; i++, at++)
                if (!column->validity || sj_bit(column->validity, i))
                    found.rows[at].rows[table] = (uint32_t)sj_load(column->values, i, 4);
        }
    qsort(found.rows, found.count, sizeof(joined_row), compare_rows);
    qsort(expected.rows, expected.count, sizeof(joined_row), compare_rows);
    const bool same = memcmp(found.rows, expected.rows, found.count * sizeof(joined_row)) == 0;
    free(found.rows);
    return same;
}

const char *random_chain(sj_context *context, const uint8_t *bytes, size_t size, size_t most_rows) {
    dice from = {bytes, size, 0};
    from.state = roll(&from, 256);
    const size_t tables = 2 + roll(&from, MOST_TABLES - 1);
    sj_options options = roll_options(&from, 1);
    options.kind = SJ_JOIN_INNER;
    options.nulls_equal = false;
    options.placed_by = 0;
    roll_tuning(&from, context, most_rows);

    column_style styles[MOST_TABLES][MODEL_KEYS];
    key_shape shapes[MODEL_KEYS];
    for (size_t key = 0; key < MODEL_KEYS; key++) {
        roll_styles(&from, styles, tables, key);
        shapes[key] = roll_shape(&from, most_rows / 2);
    }
    chain_case self = {0};
    test_input written[MOST_TABLES];
    sj_input inputs[MOST_TABLES];
    for (size_t t = 0; t < tables; t++) {
        const size_t rows = roll(&from, 256) * most_rows / 255;
        self.tables[t] = roll_table(&from, rows, shapes, styles[t], MODEL_KEYS, t ? 10 : SIZE_MAX);
        written[t] = roll_input(&from, &self.tables[t], styles[t], MODEL_KEYS);
        inputs[t] = written[t].input;
    }
    joined_rows expected = rows_of(&self, 0);
    for (size_t index = 0; index + 1 < tables; index++) {
        roll_step(&from, &self, index);
        expected = model_step(&self, expected, index, 10 * most_rows);
    }

    test_payloads payloads;
    test_payloads_add(&payloads, roll(&from, 256), most_rows, &options);
    sj_result *result = NULL;
    const char *fault = "the chain was refused";
    if (sj_chain(context, inputs, self.steps, tables - 1, &options, &result, NULL) == SJ_OK)
        fault = has_rows(result, expected) ? NULL : "the chain's rows differ from the model's";
    if (!fault && !test_payloads_match(result, &options))
        fault = "the chain's payloads are not those of their rows";
    free(payloads.bytes);
    sj_result_release(result);
    free(expected.rows);
    for (size_t t = 0; t < tables; t++) {
        test_input_release(&written[t]);
        free(self.tables[t].rows);
    }
    return fault;
}
