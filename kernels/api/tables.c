/* sj_join_tables and sj_join_tables_over: reading the columns that are needed, joining their keys,
 * and gathering the rest. */
#include <stdlib.h>

#include "api/cluster.h"
#include "gather/naming.h"

typedef struct {
    struct ArrowArrayStream *stream;
    sj_input *input; /* the key columns, and then the others that the result needs */
    const char **names, **kept_names; /* of the table's columns, and of the input's */
    size_t count;                     /* of the table's columns */
    size_t keys[SJ_MAX_KEYS];
    sj_input key_input;
} table;

typedef struct {
    table sides[2];
    sj_output_column *columns;
    size_t count;

    sj_gathered gathered;
    struct ArrowArrayStream *joined;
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
    self->kept_names = malloc(count * sizeof *self->kept_names);
    for (size_t c = 0; self->kept_names && c < count; c++)
        self->kept_names[c] = self->names[kept[c]];
    free(kept);
    if (status == SJ_BAD_TYPE && count > keys && error)
        sj_error_append(error, "; unless it is a key, leave it out with `columns`");
    if (status != SJ_OK)
        return status;

    sj_column *columns = malloc(self->input->chunks * keys * sizeof *columns);
    for (size_t i = 0; columns && i < self->input->chunks * keys; i++)
        columns[i] = self->input->columns[i / keys * count + i % keys];
    self->key_input = (sj_input){columns, keys, self->input->chunks};
    return columns && self->kept_names ? SJ_OK : out_of_memory(error);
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

/* Checks the arguments, reads both tables, and plans the result's columns. */
static sj_status begin(table_join *self, const sj_table_options *tables, sj_kind kind,
                       sj_gather_plan *plan, sj_error *error) {
    const table *sides = self->sides;
    if (self->joined)
        *self->joined = (struct ArrowArrayStream){0};
    if (!sides[SJ_LEFT].stream || !sides[SJ_RIGHT].stream ||
        sides[SJ_LEFT].stream == sides[SJ_RIGHT].stream || !self->joined)
        return sj_refuse(
            error, SJ_INVALID,
            "a join of tables needs two different streams, and a place for its result");
    if (!tables || !tables->left_on || tables->keys == 0 || tables->keys > SJ_MAX_KEYS)
        return sj_refuse(error, SJ_INVALID, "a join of tables needs the names of 1 to %d keys",
                         SJ_MAX_KEYS);
    const sj_status status = read_tables(self, tables, kind, error);
    if (status != SJ_OK)
        return status;
    *plan = (sj_gather_plan){{sides[SJ_LEFT].input, sides[SJ_RIGHT].input},
                             true,
                             self->columns,
                             self->count,
                             tables->keep_order};
    self->gathered.columns = calloc(self->count + 1, sizeof(void *));
    return self->gathered.columns ? SJ_OK : out_of_memory(error);
}

static sj_status export_result(void *state, const sj_gather_plan *plan, sj_error *error) {
    const table_join *self = state;
    return sj_export_gathered(plan, &self->gathered, 0, self->count, true, self->joined, error);
}

static void end(table_join *self) {
    for (size_t c = 0; self->gathered.columns && c < self->count; c++)
        sj_owned_column_release(self->gathered.columns[c]);
    free((void *)self->gathered.columns);
    free(self->columns);
    for (table *side = self->sides; side < self->sides + 2; side++) {
        free((void *)side->key_input.columns);
        free((void *)side->names);
        free((void *)side->kept_names);
        sj_input_release(side->input);
    }
}

sj_status sj_join_tables(sj_context *context, struct ArrowArrayStream *left,
                         struct ArrowArrayStream *right, const sj_table_options *tables,
                         const sj_options *options, struct ArrowArrayStream *joined,
                         sj_error *error) {
    const sj_options chosen = options ? *options : (sj_options){0};
    table_join self = {.sides = {{.stream = left}, {.stream = right}}, .joined = joined};
    sj_gather_plan plan;
    sj_status status = begin(&self, tables, chosen.kind, &plan, error);
    if (status == SJ_OK)
        status = sj_join_and_gather(context, &self.sides[SJ_LEFT].key_input,
                                    &self.sides[SJ_RIGHT].key_input, &chosen, &plan, &self.gathered,
                                    error);
    if (status == SJ_OK)
        status = export_result(&self, &plan, error);
    end(&self);
    return status;
}

sj_status sj_join_tables_over(sj_context *context, const sj_network *network,
                              struct ArrowArrayStream *left, struct ArrowArrayStream *right,
                              const sj_table_options *tables, const sj_options *options,
                              struct ArrowArrayStream *joined, sj_error *error) {
    const sj_options chosen = options ? *options : (sj_options){0};
    table_join self = {.sides = {{.stream = left}, {.stream = right}}, .joined = joined};
    sj_cluster_call call = {network, .finish = export_result, .state = &self};
    call.status = begin(&self, tables, chosen.kind, &call.plan, &call.error);
    if (call.status == SJ_OK && (chosen.on_pairs || chosen.profile))
        call.status = sj_refuse(
            &call.error, SJ_INVALID,
            "a join across ranks has no on_pairs or profile, since it has no row numbers");
    call.keys = self.sides[SJ_LEFT].key_input.keys;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        call.names[side] = self.sides[side].kept_names;
    const sj_status status = sj_cluster_join(context, &call, &chosen, &self.gathered, NULL, error);
    if (status != SJ_OK && joined && joined->release)
        joined->release(joined);
    end(&self);
    return status;
}
