/* sj_join_tables: reading the columns that are needed, joining their keys, and gathering the rest.
 */
#include <stdlib.h>

#include "api/gather.h"
#include "gather/naming.h"

typedef struct {
    struct ArrowArrayStream *stream;
    sj_input *input; /* the key columns, and then the others that the result needs */
    const char **names;
    size_t count; /* of the table's columns */
    size_t keys[SJ_MAX_KEYS];
    sj_input key_input;
} table;

typedef struct {
    table sides[2];
    sj_output_column *columns;
    size_t count;

    sj_gathered gathered;
} table_join;

static sj_status out_of_memory(sj_error *error) {
    return sj_refuse(error, SJ_NO_MEMORY, "out of memory reading a table");
}

/* Reads the schema, and finds the keys in it. */
static sj_status open_table(table *self, const char *const *on, size_t keys, sj_error *error) {
    sj_status status = sj_import_open(self->stream, &self->input, error);
    if (status != SJ_OK)
        return status;
    self->count = (size_t)sj_import_schema(self->input)->n_children;
    if (!(self->names = sj_schema_names(sj_import_schema(self->input))))
        return out_of_memory(error);
    for (size_t key = 0; key < keys && status == SJ_OK; key++)
        status = sj_find_name(self->names, self->count, on[key], &self->keys[key], error);
    return status;
}

/* Reads each column that is needed, once, and makes the result's `from` count among those. */
static sj_status read_table(table_join *join, sj_side side, size_t keys, sj_error *error) {
    table *self = &join->sides[side];
    size_t *kept = calloc(2 * self->count + keys, sizeof *kept), count = keys;
    if (!kept)
        return out_of_memory(error);
    /* By position in the table: 0, or 1 + the position in `kept`. */
    size_t *kept_as = kept + self->count + keys;

    for (size_t key = keys; key-- > 0;) {
        kept[key] = self->keys[key];
        kept_as[kept[key]] = key + 1;
    }
    for (size_t c = 0; c < join->count; c++) {
        size_t *from = &join->columns[c].from[side];
        if (*from == SJ_NO_COLUMN)
            continue;
        if (!kept_as[*from]) {
            kept[count++] = *from;
            kept_as[*from] = count;
        }
        *from = kept_as[*from] - 1;
    }
    const sj_status status = sj_import_read(self->input, self->stream, kept, count, error);
    free(kept);
    if (status == SJ_BAD_TYPE && count > keys && error)
        sj_error_append(error, "; unless it is a key, leave it out with `columns`");
    if (status != SJ_OK)
        return status;

    sj_column *columns = malloc(self->input->chunks * keys * sizeof *columns);
    if (!columns)
        return out_of_memory(error);
    for (size_t i = 0; i < self->input->chunks * keys; i++)
        columns[i] = self->input->columns[i / keys * count + i % keys];
    self->key_input = (sj_input){columns, keys, self->input->chunks};
    return SJ_OK;
}

static sj_status name_side(sj_status status, sj_side side, sj_error *error) {
    if (status == SJ_OK || !error)
        return status;
    const sj_error cause = *error;
    return sj_refuse(error, status, "%s: %s", sj_side_name(side), cause.message);
}

static sj_status read_tables(table_join *self, const sj_table_options *tables, sj_kind kind,
                             sj_error *error) {
    const char *const *on[2] = {tables->left_on,
                                tables->right_on ? tables->right_on : tables->left_on};
    sj_named_table named[2];
    sj_status status = SJ_OK;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT && status == SJ_OK; side++) {
        table *opened = &self->sides[side];
        status = name_side(open_table(opened, on[side], tables->keys, error), side, error);
        named[side] = (sj_named_table){opened->names, opened->count, opened->keys};
    }
    if (status == SJ_OK)
        status = sj_name_columns(named, kind, tables, &self->columns, &self->count, error);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT && status == SJ_OK; side++)
        status = name_side(read_table(self, side, tables->keys, error), side, error);
    return status;
}

static sj_status join_and_export(sj_context *context, table_join *self, bool keep_order,
                                 const sj_options *options, struct ArrowArrayStream *joined,
                                 sj_error *error) {
    const table *sides = self->sides;
    const sj_gather_plan plan = {{sides[SJ_LEFT].input, sides[SJ_RIGHT].input},
                                 true,
                                 self->columns,
                                 self->count,
                                 keep_order};
    if (!(self->gathered.columns = calloc(self->count + 1, sizeof(void *))))
        return out_of_memory(error);
    sj_status status =
        sj_join_and_gather(context, &sides[SJ_LEFT].key_input, &sides[SJ_RIGHT].key_input, options,
                           &plan, &self->gathered, error);
    if (status == SJ_OK)
        status = sj_export_gathered(&plan, &self->gathered, 0, self->count, true, joined, error);
    for (size_t c = 0; c < self->count; c++)
        sj_owned_column_release(self->gathered.columns[c]);
    return status;
}

sj_status sj_join_tables(sj_context *context, struct ArrowArrayStream *left,
                         struct ArrowArrayStream *right, const sj_table_options *tables,
                         const sj_options *options, struct ArrowArrayStream *joined,
                         sj_error *error) {
    if (joined)
        *joined = (struct ArrowArrayStream){0};
    if (!left || !right || left == right || !joined)
        return sj_refuse(
            error, SJ_INVALID,
            "a join of tables needs two different streams, and a place for its result");
    if (!tables || !tables->left_on || tables->keys == 0 || tables->keys > SJ_MAX_KEYS)
        return sj_refuse(error, SJ_INVALID, "a join of tables needs the names of 1 to %d keys",
                         SJ_MAX_KEYS);
    const sj_options chosen = options ? *options : (sj_options){0};
    table_join self = {.sides = {{.stream = left}, {.stream = right}}};
    sj_status status = read_tables(&self, tables, chosen.kind, error);
    if (status == SJ_OK)
        status = join_and_export(context, &self, tables->keep_order, &chosen, joined, error);

    free((void *)self.gathered.columns);
    free(self.columns);
    for (table *side = self.sides; side < self.sides + 2; side++) {
        free((void *)side->key_input.columns);
        free((void *)side->names);
        sj_input_release(side->input);
    }
    return status;
}
