/* Chains of joins. Each join's output is the next one's left side, and stays with its workers if
 * it is already placed by columns that are among the next keys. */
#include "arrow/flatten.h"
#include "exec/relation.h"
#include "exec/result.h"

/* A column whose values, where not NULL, are those of one of the placement's keys. */
typedef struct {
    sj_key_source source;
    size_t key;
    sj_int128 factor;
} placed_column;

typedef struct {
    sj_context *context;
    const sj_input *tables;
    sj_options options;
    sj_outcome outcome;
    sj_budget budget;
    sj_arena arena;

    sj_relation relations[2]; /* the last join's output, and the one before */
    sj_relation *output;
    uint64_t padded; /* a bit for each table that a join may have padded */
    sj_placement placement;
    placed_column *placed;
    size_t placed_count;
    sj_link link;
    size_t columns[SJ_MAX_KEYS];
} chain;

static sj_status check_step(const sj_input *tables, const sj_step *steps, size_t index,
                            sj_error *error) {
    const sj_step *step = &steps[index];
    if (step->keys == 0 || step->keys > SJ_MAX_KEYS || !step->left || !step->right)
        return sj_refuse(error, SJ_INVALID, "join %zu needs 1 to %d keys", index + 1, SJ_MAX_KEYS);
    for (size_t key = 0; key < step->keys; key++) {
        const sj_key_source from = step->left[key];
        if (from.table > index || (from.table && steps[from.table - 1].kind >= SJ_JOIN_SEMI))
            return sj_refuse(error, SJ_INVALID,
                             "join %zu takes a key from table %zu, which is not in its left side",
                             index + 1, from.table);
        if (from.column >= tables[from.table].keys || step->right[key] >= tables[index + 1].keys)
            return sj_refuse(error, SJ_INVALID, "join %zu names a column that its table lacks",
                             index + 1);
    }
    return SJ_OK;
}

static sj_status check_chain(const sj_input *tables, const sj_step *steps, size_t count,
                             const sj_options *options, sj_error *error) {
    if (!tables || !steps || count == 0 || count >= SJ_MAX_TABLES)
        return sj_refuse(error, SJ_INVALID, "a chain has 2 to %d tables", SJ_MAX_TABLES);
    if (options->kind || options->nulls_equal || options->on_pairs || options->placed_by ||
        options->popular[SJ_LEFT] || options->popular[SJ_RIGHT])
        return sj_refuse(error, SJ_INVALID,
                         "a chain takes kind, nulls_equal and popular from its steps, and has no "
                         "on_pairs or placed_by");
    sj_status status = SJ_OK;
    for (size_t table = 0, rows = 0; status == SJ_OK && table <= count; table++)
        status = sj_source_check(&tables[table], table ? SJ_RIGHT : SJ_LEFT, &rows, error);
    for (size_t index = 0; status == SJ_OK && index < count; index++)
        status = check_step(tables, steps, index, error);
    return status;
}

static sj_input pick_columns(chain *self, const sj_input *table, const size_t *wanted,
                             size_t keys) {
    sj_column *columns = sj_arena_allocate(&self->arena, table->chunks * keys * sizeof *columns);
    for (size_t i = 0; columns && i < table->chunks * keys; i++)
        columns[i] = table->columns[i / keys * table->keys + wanted[i % keys]];
    return (sj_input){columns, keys, table->chunks};
}

/* Row numbers index a table's column as they would a dictionary, and padding is a NULL index. */
static sj_input left_keys(chain *self, const sj_step *step) {
    const sj_relation *from = self->output;
    size_t wanted[SJ_MAX_KEYS];
    for (size_t key = 0; key < step->keys; key++)
        wanted[key] = step->left[key].column;
    if (!from)
        return pick_columns(self, self->tables, wanted, step->keys);

    sj_column *flat = sj_arena_allocate(&self->arena, step->keys * sizeof *flat);
    sj_column *columns =
        sj_arena_allocate(&self->arena, from->chunk_count * step->keys * sizeof *columns);
    for (size_t key = 0; flat && columns && key < step->keys; key++) {
        const size_t table = step->left[key].table;
        if (!sj_flatten(&self->tables[table], wanted[key], &flat[key], &self->arena))
            break;
        for (size_t chunk = 0; chunk < from->chunk_count; chunk++) {
            sj_column *column = &columns[chunk * step->keys + key];
            *column = sj_relation_column(from->chunks[chunk], table);
            column->dictionary = &flat[key];
        }
    }
    return (sj_input){columns, step->keys, from->chunk_count};
}

/* Finds one of the step's keys that is the placement's key `wanted`. Padding is not where a NULL
 * would hash to, which matters if NULLs can match. */
static bool find_placed_key(chain *self, const sj_step *step, size_t wanted) {
    for (const placed_column *known = self->placed; known < self->placed + self->placed_count;
         known++)
        for (size_t key = 0; known->key == wanted && key < step->keys; key++)
            if (step->left[key].table == known->source.table &&
                step->left[key].column == known->source.column &&
                !(self->placement.fields[wanted].null_is_value &&
                  self->padded >> known->source.table & 1)) {
                self->columns[wanted] = key;
                self->link.factors[wanted] = known->factor;
                return true;
            }
    return false;
}

static void open_link(chain *self, const sj_step *step) {
    self->link =
        (sj_link){self->output ? self->output->starts : NULL, &self->placement, .stayed = false};
    size_t found = 0;
    while (found < self->placement.key_count && find_placed_key(self, step, found))
        found++;
    self->link.columns = found && found == self->placement.key_count ? self->columns : NULL;
}

/* A row with a NULL in any key is routed as a NULL. If the placement lacks that key, the row's
 * other keys no longer say where it is, and a right or full join outputs it. This holds
 * under nulls_equal too, where the left side has no NULL to match it. */
static bool keeps_strays(const chain *self, const sj_step *step) {
    if (!self->link.stayed || (step->kind != SJ_JOIN_RIGHT && step->kind != SJ_JOIN_FULL))
        return false;
    uint64_t placing = 0;
    for (size_t i = 0; i < self->placement.key_count; i++)
        placing |= UINT64_C(1) << self->columns[i];
    return placing != sj_low_mask((unsigned)step->keys);
}

static void close_link(chain *self, const sj_step *step, size_t table) {
    const sj_link *link = &self->link;
    const bool right_placed = link->placed[SJ_RIGHT] && !keeps_strays(self, step);
    if (!link->stayed)
        self->placed_count = 0;
    for (size_t i = 0; i < self->placement.key_count; i++) {
        const size_t key = link->stayed ? self->columns[i] : i;
        if (link->placed[SJ_LEFT] && !link->stayed)
            self->placed[self->placed_count++] =
                (placed_column){step->left[key], i, link->used_factors[SJ_LEFT][key]};
        if (right_placed)
            self->placed[self->placed_count++] =
                (placed_column){{table, step->right[key]}, i, link->used_factors[SJ_RIGHT][key]};
    }
    if (step->kind == SJ_JOIN_LEFT || step->kind == SJ_JOIN_FULL)
        self->padded |= UINT64_C(1) << table;
    if (step->kind == SJ_JOIN_RIGHT || step->kind == SJ_JOIN_FULL)
        self->padded |= sj_low_mask((unsigned)table);
}

static bool relay(void *state, const sj_pairs *pairs, unsigned worker) {
    return sj_relation_add(state, pairs, worker);
}

static sj_status run_step(chain *self, const sj_step *step, size_t index, sj_result **result,
                          sj_error *error) {
    const sj_input left = left_keys(self, step);
    const sj_input right = pick_columns(self, &self->tables[index + 1], step->right, step->keys);
    sj_options options = self->options;
    options.kind = step->kind;
    options.nulls_equal = step->nulls_equal;
    memcpy((void *)options.popular, (const void *)step->popular, sizeof options.popular);
    sj_request request;
    sj_status status =
        sj_failed(&self->outcome)
            ? SJ_NO_MEMORY
            : sj_request_init(&request, self->context, &left, &right, &options, SJ_COLLECT, error);
    sj_relation *next = &self->relations[index % 2];
    if (status != SJ_OK ||
        !sj_relation_init(next, self->output, request.options.dop, &self->budget))
        return status ? status : SJ_NO_MEMORY;

    open_link(self, step);
    request.link = &self->link;
    request.relay = (sj_relay){relay, next, next->tables * sizeof(uint32_t)};
    request.budget = &self->budget;
    status = sj_execute(self->context, &request, result, error);
    if (self->output)
        sj_arena_release(&self->output->arena);
    self->output = next;
    if (status != SJ_OK || !sj_relation_seal(next))
        return status ? status : SJ_NO_MEMORY;
    close_link(self, step, index + 1);
    return SJ_OK;
}

/* The chain's result takes over the last relation, and keeps each join's for its statistics. */
static sj_result *gather_result(chain *self, sj_result *const *joins, size_t count) {
    sj_relation *output = self->output;
    const size_t tables = count + 1;
    sj_column *columns =
        sj_arena_allocate(&output->arena, output->chunk_count * tables * sizeof *columns);
    for (size_t i = 0; columns && i < output->chunk_count * tables; i++)
        columns[i] = sj_relation_column(output->chunks[i / tables], i % tables);
    return columns
               ? sj_result_for_chain(joins, count, (sj_input){columns, tables, output->chunk_count},
                                     &output->arena)
               : NULL;
}

static sj_status run_chain(chain *self, const sj_step *steps, size_t count, sj_result **result,
                           sj_error *error) {
    sj_result *joins[SJ_MAX_TABLES] = {0};
    size_t keys = 0;
    for (size_t index = 0; index < count; index++)
        keys += steps[index].keys;
    self->placed = sj_arena_allocate(&self->arena, (count + 1) * keys * sizeof *self->placed);
    sj_status status = SJ_OK;
    sj_error cause;
    size_t begun = 0;
    for (; status == SJ_OK && begun < count; begun++)
        status = run_step(self, &steps[begun], begun, &joins[begun], &cause);
    if (status == SJ_OK && !sj_failed(&self->outcome))
        *result = gather_result(self, joins, count);
    for (size_t index = 0; index < count; index++)
        sj_result_release(joins[index]);
    if (sj_failed(&self->outcome)) {
        status = atomic_load(&self->outcome.status);
        cause = self->outcome.error;
    }
    return status == SJ_OK ? SJ_OK : sj_refuse(error, status, "join %zu: %s", begun, cause.message);
}

sj_status sj_chain(sj_context *context, const sj_input *tables, const sj_step *steps, size_t count,
                   const sj_options *options, sj_result **result, sj_error *error) {
    chain self = {context, tables, .options = options ? *options : (sj_options){0}};
    sj_status status = sj_context_enter(context, options, result, error);
    if (status != SJ_OK)
        return status;
    self.budget = (sj_budget){context->memory, &self.outcome, .limit = self.options.memory_limit};
    sj_arena_init(&self.arena, &self.budget, -1, 0);
    self.placement.arena = &self.arena;
    status = check_chain(tables, steps, count, &self.options, error);
    if (status == SJ_OK)
        status = run_chain(&self, steps, count, result, error);
    sj_arena_release(&self.relations[0].arena);
    sj_arena_release(&self.relations[1].arena);
    sj_arena_release(&self.arena);
    return sj_context_leave(context, status);
}
