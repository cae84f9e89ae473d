#include "gather/gather.h"

#include "gather/arrange.h"
#include "gather/pack.h"

/* Whose rows a column follows: a side's, or these. */
enum { EITHER_SIDE = 2, PACKED_SIDE, LOCATION_KINDS };

typedef struct {
    sj_gatherer gatherer;
    unsigned follows;
    enum { SHARED, GATHERED, PACKED, NUMBERED } method;
} output;

typedef struct {
    sj_team *team;
    const sj_gather_plan *plan;
    sj_arrangement arrangement;
    size_t rows;
    sj_source sources[2];
    output *outputs;
    bool wanted[LOCATION_KINDS]; /* some column needs these locations */
    sj_side packed_side;
    sj_packed packed;
    sj_locations (*locations)[LOCATION_KINDS]; /* by thread */
    atomic_size_t string_bytes;
} gathering;

static bool is_payload(size_t column) {
    return column < SJ_ROW_NUMBERS;
}

static sj_status check_column(const sj_gather_plan *plan, const sj_output_column *column,
                              sj_error *error) {
    const sj_column *firsts[2] = {NULL, NULL};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        if (!plan->payloads[side] || !is_payload(column->from[side]))
            continue;

        sj_type type;
        firsts[side] = &plan->payloads[side]->columns[column->from[side]];
        if (!sj_type_of(firsts[side], &type) || type.levels > 1 ||
            type.indices->layout == SJ_LAYOUT_RUN_ENDS)
            return sj_refuse(error, SJ_BAD_TYPE,
                             "column \"%s\" is nested or run-end encoded, and cannot be gathered",
                             column->name);
        size_t chunk = 0;
        const char *fault =
            sj_column_fault(plan->payloads[side], column->from[side], &type, &chunk);
        if (fault)
            return sj_refuse(error, SJ_INVALID, "column \"%s\" %s in chunk %zu", column->name,
                             fault, chunk + 1);
    }
    if (firsts[SJ_LEFT] && firsts[SJ_RIGHT] && !sj_same_type(firsts[SJ_LEFT], firsts[SJ_RIGHT]))
        return sj_refuse(error, SJ_BAD_TYPE,
                         "key \"%s\" has a different type on each side, and a full join would put "
                         "both in one column; cast one of them",
                         column->name);
    return SJ_OK;
}

sj_status sj_gather_check(const sj_gather_plan *plan, const sj_result *joined, sj_error *error) {
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (plan->payloads[side] &&
            sj_input_rows(plan->payloads[side]) != joined->stats.input_rows[side])
            return sj_refuse(error, SJ_INVALID,
                             "the %s table's columns differ in length from its keys",
                             sj_side_name(side));
    sj_status status = SJ_OK;
    for (size_t c = 0; status == SJ_OK && c < plan->count; c++)
        status = check_column(plan, &plan->columns[c], error);
    return status;
}

/* About the bytes that a row of the column takes, with a guess for the length of a string. */
static size_t bytes_of(const sj_column *column) {
    enum { USUAL_STRING = 16 };
    sj_type type;
    sj_type_of(column, &type);
    if (column->dictionary)
        return type.indices->width;
    return type.values.width + (type.values.layout == SJ_LAYOUT_OFFSETS ? USUAL_STRING : 0);
}

/* ---- Opening the columns ---- */

static void add_chunks(sj_gatherer *gatherer, const sj_source *source, size_t column) {
    for (size_t i = 0; i < source->input->chunks; i++) {
        const sj_column *chunk = sj_source_column(source, i, column);
        gatherer->chunks[gatherer->chunk_count++] =
            (sj_input_chunk){chunk, .shift = chunk->offset - source->starts[i]};
    }
}

static void hold_inputs(const gathering *self, const size_t from[2], sj_owned_column *column) {
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (self->plan->imported && is_payload(from[side])) {
            column->held_inputs[side] = self->plan->payloads[side];
            column->held_columns[side] = from[side];
            sj_import_hold(self->plan->payloads[side], from[side]);
        }
}

static void open_column(gathering *self, const sj_output_column *wanted, output *out) {
    static const sj_column NUMBERS = {"I", .length = 0};
    const sj_arrangement *arrangement = &self->arrangement;
    size_t from[2] = {wanted->from[SJ_LEFT], wanted->from[SJ_RIGHT]};
    if (from[SJ_LEFT] != SJ_NO_COLUMN && !arrangement->padded[SJ_LEFT])
        from[SJ_RIGHT] = SJ_NO_COLUMN;
    const sj_side side = from[SJ_LEFT] == SJ_NO_COLUMN ? SJ_RIGHT : SJ_LEFT;
    const bool either = side == SJ_LEFT && from[SJ_RIGHT] != SJ_NO_COLUMN;
    out->follows = either ? EITHER_SIDE : side;
    out->method = from[side] == SJ_ROW_NUMBERS              ? NUMBERED
                  : !either && arrangement->unchanged[side] ? SHARED
                                                            : GATHERED;
    size_t chunks = 2;
    for (sj_side each = SJ_LEFT; each <= SJ_RIGHT; each++)
        chunks += is_payload(from[each]) ? self->plan->payloads[each]->chunks : 0;
    sj_gatherer *gatherer = &out->gatherer;
    *gatherer =
        (sj_gatherer){self->team, wanted->name, self->rows,
                      .padded = !either && arrangement->padded[side], .padding = wanted->padding};
    if (!(gatherer->chunks =
              sj_arena_allocate(&self->team->arena, chunks * sizeof(sj_input_chunk))))
        return;
    if (out->method == NUMBERED)
        gatherer->chunks[gatherer->chunk_count++] = (sj_input_chunk){.column = &NUMBERS};
    for (sj_side each = SJ_LEFT; each <= SJ_RIGHT; each++)
        if (is_payload(from[each]))
            add_chunks(gatherer, &self->sources[each], from[each]);
    if (out->method == SHARED ? sj_gatherer_share(gatherer)
                              : sj_gatherer_open(gatherer) && sj_gatherer_borrows(gatherer))
        hold_inputs(self, from, gatherer->output);
}

/* Packing reads and writes the whole side once more, so most of its rows must be wanted. */
static void choose_packed(gathering *self, const size_t row_bytes[2]) {
    const size_t bytes[2] = {self->sources[SJ_LEFT].rows * row_bytes[SJ_LEFT],
                             self->sources[SJ_RIGHT].rows * row_bytes[SJ_RIGHT]};
    const sj_side side = self->packed_side = bytes[SJ_LEFT] < bytes[SJ_RIGHT] ? SJ_LEFT : SJ_RIGHT;
    sj_packed *packed = &self->packed;
    packed->source = &self->sources[side];
    packed->columns = sj_arena_allocate(&self->team->arena, self->plan->count * sizeof(void *));
    if (!packed->columns || self->arrangement.ascending[side] ||
        2 * self->rows < packed->source->rows || bytes[side] <= self->team->caches.l2)
        return;
    for (output *out = self->outputs; out < self->outputs + self->plan->count; out++)
        if (out->method == GATHERED && out->follows == side &&
            sj_has_fixed_width(out->gatherer.output->storage)) {
            packed->columns[packed->count++] = &out->gatherer;
            out->method = PACKED;
        }
    if (packed->count == 1)
        ((output *)packed->columns[0])->method = GATHERED;
    if (packed->count > 1)
        sj_pack(self->team, packed);
}

/* Says which locations are needed, and how each column's memory traffic will behave. */
static void plan_access(gathering *self, const size_t row_bytes[2]) {
    const sj_caches caches = self->team->caches;
    const bool streaming =
        sj_tune_streaming(caches, self->rows * (row_bytes[SJ_LEFT] + row_bytes[SJ_RIGHT]) / 2);
    for (output *out = self->outputs; out < self->outputs + self->plan->count; out++) {
        sj_gatherer *gatherer = &out->gatherer;
        const sj_side side = out->follows == SJ_RIGHT ? SJ_RIGHT : SJ_LEFT;
        gatherer->streaming = streaming;
        gatherer->scattered =
            out->method == GATHERED && self->sources[side].rows * row_bytes[side] > caches.l2;
        self->wanted[PACKED_SIDE] |= out->method == PACKED;
        self->wanted[out->follows] |=
            out->method == PACKED ? gatherer->has_nulls : out->method != SHARED;
    }
    self->wanted[SJ_LEFT] |= self->wanted[EITHER_SIDE];
    self->wanted[SJ_RIGHT] |= self->wanted[EITHER_SIDE];
}

/* ---- Morsels ---- */

/* The thread's locations of each kind that is wanted; NULL if the job has failed. */
static const sj_locations *locate_morsel(const gathering *self, sj_thread *thread, size_t first) {
    const sj_primitives *simd = self->team->sink.simd;
    const size_t count = sj_min(self->rows - first, SJ_GATHER_MORSEL);
    sj_locations *all = self->locations[thread->index];
    for (unsigned kind = 0; kind < LOCATION_KINDS; kind++) {
        if (!self->wanted[kind])
            continue;
        if (!all[kind].rows &&
            !sj_locations_init(&all[kind], sj_min(self->rows, SJ_GATHER_MORSEL), &thread->arena))
            return NULL;
        if (kind == EITHER_SIDE) {
            sj_locate_either(&all[kind], &all[SJ_LEFT], &all[SJ_RIGHT],
                             self->plan->payloads[SJ_LEFT]->chunks);
            continue;
        }
        const sj_side side = kind == PACKED_SIDE ? self->packed_side : kind;
        const bool has_chunks = kind != PACKED_SIDE && self->plan->payloads[side];
        sj_arranged_rows(&self->arrangement, simd, side, first, count, all[kind].rows);
        sj_locate(&all[kind], count, has_chunks ? &self->sources[side] : NULL, simd);
    }
    return all;
}

static void gather_morsel(void *argument, sj_thread *thread, size_t morsel) {
    const gathering *self = argument;
    const size_t first = morsel * SJ_GATHER_MORSEL;
    const sj_locations *all = locate_morsel(self, thread, first);
    if (!all)
        return;
    for (output *out = self->outputs; out < self->outputs + self->plan->count; out++) {
        sj_gatherer *gatherer = &out->gatherer;
        const bool by_packed_row = out->method == PACKED && !gatherer->has_nulls;
        const sj_locations *locations = &all[by_packed_row ? PACKED_SIDE : out->follows];
        if (out->method == GATHERED)
            sj_gather_rows(gatherer, locations, first, thread);
        else if (out->method != SHARED)
            sj_gather_validity(gatherer, locations, first);
        if (out->method == NUMBERED)
            sj_copy_rows((uint32_t *)gatherer->whole.values + first, locations->rows, 0,
                         locations->count);
    }
    if (self->wanted[PACKED_SIDE])
        sj_gather_packed(&self->packed, &all[PACKED_SIDE], first);
}

static bool has_strings(const output *out) {
    return out->method == GATHERED && out->gatherer.storage.layout == SJ_LAYOUT_OFFSETS;
}

static void add_string_bytes(void *argument, sj_thread *thread, size_t morsel) {
    gathering *self = argument;
    const sj_locations *all = locate_morsel(self, thread, morsel * SJ_GATHER_MORSEL);
    for (const output *out = self->outputs; out < self->outputs + self->plan->count; out++)
        if (all && has_strings(out))
            self->string_bytes += sj_string_bytes(&out->gatherer, &all[out->follows]);
}

/* Other columns have all their memory by now, but strings get theirs morsel by morsel. So if their
 * mean length says that they may not fit, they are added up first, and refused before they fill the
 * memory. */
static void check_string_bytes(gathering *self) {
    enum { LEAST_BYTES = 16 << 20 };
    double likely = 0;
    for (const output *out = self->outputs; out < self->outputs + self->plan->count; out++)
        if (has_strings(out))
            likely += sj_mean_string_bytes(&out->gatherer) * (double)self->rows;
    if (likely < LEAST_BYTES)
        return;
    const sj_balance balance = sj_budget_balance(&self->team->budget);
    if (2 * likely > (double)balance.unused)
        sj_team_run(self->team, SJ_PHASE_FINISH, SJ_ANY_THREAD,
                    sj_divide_up(self->rows, SJ_GATHER_MORSEL), add_string_bytes, self);
    if (self->string_bytes > balance.unused)
        sj_fail(
            &self->team->job.outcome, SJ_NO_MEMORY,
            "the joined table has %zu bytes of strings, too many for the memory limit of %zu bytes",
            (size_t)self->string_bytes, balance.limit);
}

void sj_gather_columns(sj_team *team, const sj_gather_plan *plan, const sj_result *joined,
                       sj_kind kind, sj_gathered *gathered) {
    gathering self = {team, plan, .rows = joined->stats.output_rows};
    sj_arrange_goal goal = {joined, kind, .keep_order = plan->keep_order};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        if (plan->payloads[side])
            sj_source_init(&self.sources[side], plan->payloads[side], &team->arena);
        for (const sj_output_column *column = plan->columns; column < plan->columns + plan->count;
             column++)
            if (column->from[side] != SJ_NO_COLUMN)
                goal.row_bytes[side] +=
                    plan->payloads[side] && is_payload(column->from[side])
                        ? bytes_of(&plan->payloads[side]->columns[column->from[side]])
                        : sizeof(uint32_t);
    }
    self.outputs = sj_arena_zeroed(&team->arena, plan->count * sizeof *self.outputs);
    self.locations = sj_arena_zeroed(&team->arena, team->job.threads * sizeof *self.locations);
    if (sj_failed(&team->job.outcome) || !sj_arrange(team, &goal, &self.arrangement))
        return;
    memcpy(gathered->unchanged, self.arrangement.unchanged, sizeof gathered->unchanged);
    memcpy(gathered->padded, self.arrangement.padded, sizeof gathered->padded);
    for (size_t c = 0; c < plan->count; c++) {
        open_column(&self, &plan->columns[c], &self.outputs[c]);
        gathered->columns[c] = self.outputs[c].gatherer.output;
        if (sj_failed(&team->job.outcome))
            return;
    }
    choose_packed(&self, goal.row_bytes);
    plan_access(&self, goal.row_bytes);
    check_string_bytes(&self);
    if (!sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD,
                     sj_divide_up(self.rows, SJ_GATHER_MORSEL), gather_morsel, &self))
        return;
    for (output *out = self.outputs; out < self.outputs + plan->count; out++)
        if (out->method != SHARED)
            sj_gatherer_finish(&out->gatherer);
}
