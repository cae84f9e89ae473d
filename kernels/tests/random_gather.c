#include "tests/random_gather.h"

#include <stdlib.h>

#include "api/gather.h"
#include "arrow/decode.h"

/* A column's chunks, which are `stride` apart. */
typedef struct {
    const sj_column *chunks;
    size_t count, stride;
} chunked;

/* A value as it is stored. `data` is NULL if the value is. */
static sj_bytes stored_value(const sj_column *column, size_t row, const sj_type *type) {
    static const uint8_t BOOLEANS[] = {0, 1};
    size_t at = column->offset + row;
    if (column->dictionary && (!column->validity || sj_bit(column->validity, at))) {
        at = column->dictionary->offset + any_word_at(type->indices[0], column->values, at);
        column = column->dictionary;
    }
    const sj_storage storage = type->values;
    if (storage.layout == SJ_LAYOUT_NONE || (column->validity && !sj_bit(column->validity, at)))
        return (sj_bytes){0};
    if (storage.layout == SJ_LAYOUT_BITS)
        return (sj_bytes){&BOOLEANS[sj_bit(column->values, at)], 1, 1};
    return bytes_at(sj_holds_bytes(storage) ? storage.layout : SJ_LAYOUT_FIXED, storage.width,
                    column, at);
}

/* Every row's value. `format`, unless it is NULL, replaces the column's own. */
static sj_bytes *list_values(chunked column, const char *format, size_t rows) {
    sj_bytes *values = test_allocate(rows * sizeof *values), *next = values;
    sj_column first = *column.chunks;
    first.format = format ? format : first.format;
    sj_type type;
    sj_type_of(&first, &type);
    for (size_t c = 0; c < column.count; c++)
        for (size_t row = 0; row < column.chunks[c * column.stride].length; row++)
            *next++ = stored_value(&column.chunks[c * column.stride], row, &type);
    return values;
}

bool column_follows_rows(const sj_owned_column *made, const sj_input *input, size_t key,
                         const uint32_t *rows, size_t count) {
    sj_bytes *found =
        list_values((chunked){made->chunks, made->chunk_count, 1}, made->format, count);
    sj_bytes *given = list_values((chunked){input->columns + key, input->chunks, input->keys}, NULL,
                                  sj_input_rows(input));
    bool same = true;
    for (size_t i = 0; same && i < count; i++) {
        const sj_bytes wanted = rows[i] == SJ_NO_ROW ? (sj_bytes){0} : given[rows[i]];
        same = !wanted.data == !found[i].data && wanted.size == found[i].size &&
               (!wanted.data || !found[i].data ||
                memcmp(wanted.data, found[i].data, wanted.size) == 0);
    }
    free(found);
    free(given);
    return same;
}

bool can_be_gathered(const sj_column *column) {
    sj_type type;
    return sj_type_of(column, &type) && type.levels <= 1 &&
           type.indices->layout != SJ_LAYOUT_RUN_ENDS;
}

static const char *check_rows(const sj_gathered *gathered, bool keep_order, pair_list *expected) {
    const uint32_t *left = gathered->columns[SJ_LEFT]->chunks->values;
    pair_list found = {0};
    pair_list_add(&found,
                  &(sj_pairs){left, gathered->columns[SJ_RIGHT]->chunks->values, gathered->rows});
    const bool same = pair_lists_equal(&found, expected);
    free(found.pairs);
    for (size_t i = 1; keep_order && i < gathered->rows; i++)
        if (left[i] < left[i - 1])
            return "the table is not in the left side's order";
    return same ? NULL : "the table's rows differ from the model's";
}

const char *compare_gathered(sj_context *context, const sj_input *left, const sj_input *right,
                             const sj_options *options, bool keep_order, pair_list *expected) {
    enum { MOST_COLUMNS = 2 + 2 * MODEL_KEYS };
    sj_output_column columns[MOST_COLUMNS] = {{{SJ_ROW_NUMBERS, SJ_NO_COLUMN}, ""},
                                              {{SJ_NO_COLUMN, SJ_ROW_NUMBERS}, ""}};
    sj_gather_plan plan = {{left, right},
                           .columns = columns,
                           .count = 2,
                           .keep_order = keep_order,
                           .contiguous = expected->count % 4 == 0};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        for (size_t key = 0; key < left->keys; key++)
            if (can_be_gathered(&plan.payloads[side]->columns[key])) {
                columns[plan.count] = (sj_output_column){{SJ_NO_COLUMN, SJ_NO_COLUMN}, ""};
                columns[plan.count++].from[side] = key;
            }
    sj_owned_column *made[MOST_COLUMNS] = {0};
    sj_gathered gathered = {made};
    if (sj_join_and_gather(context, left, right, options, &plan, &gathered, NULL) != SJ_OK)
        return "the join of tables was refused";
    const char *fault = check_rows(&gathered, keep_order, expected);
    for (size_t c = 2; !fault && c < plan.count; c++) {
        const sj_side side = columns[c].from[SJ_LEFT] == SJ_NO_COLUMN ? SJ_RIGHT : SJ_LEFT;
        if (!column_follows_rows(made[c], plan.payloads[side], columns[c].from[side],
                                 made[side]->chunks->values, gathered.rows))
            fault = "a gathered column differs from its input";
    }
    for (size_t c = 0; c < plan.count; c++)
        sj_owned_column_release(made[c]);
    return fault;
}
