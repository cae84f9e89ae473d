#include "gather/gather.h"

#include "gather/pack.h"

/* The kinds of locations. The first two are the sides' own rows, in their chunks. */
enum {
    EITHER_SIDE = 2, /* the left row, or else the right one: for a full join's key */
    PACKED_SIDE,     /* positions among the packed rows */
    NUMBERS,         /* plus a side: its row numbers as they are */
    LOCATION_KINDS = NUMBERS + 2
};

/* A thread's locations of one kind, which it finds when a column of its morsel first needs them. */
typedef struct {
    sj_locations locations;
    size_t first; /* the output row that they begin at */
} found_rows;

typedef struct {
    sj_gatherer gatherer;
    unsigned follows;
    enum {
        SHARED,
        EXTENDED, /* shared, and then gathered for the rows past the side's own */
        GATHERED,
        NUMBERED
    } method;
} output;

typedef struct {
    sj_team *team;
    const sj_gather_plan *plan;
    sj_arrangement arrangement;
    size_t rows;
    size_t extended_from; /* the first row that is gathered for an EXTENDED column; `rows` if there
                             is none */
    sj_source sources[2];
    output *outputs;
    size_t row_bytes[2];
    sj_side packed_side;
    sj_packed packed;
    found_rows (*found)[LOCATION_KINDS]; /* by thread */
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

sj_status sj_gather_check(const sj_gather_plan *plan, const size_t rows[2], sj_error *error) {
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (plan->payloads[side] && sj_input_rows(plan->payloads[side]) != rows[side])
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

static size_t row_bytes_of(const sj_gather_plan *plan, sj_side side) {
    size_t bytes = 0;
    for (const sj_output_column *column = plan->columns; column < plan->columns + plan->count;
         column++)
        if (column->from[side] != SJ_NO_COLUMN)
            bytes += plan->payloads[side] && is_payload(column->from[side])
                         ? sj_max(bytes_of(&plan->payloads[side]->columns[column->from[side]]), 1)
                         : sizeof(uint32_t);
    return bytes;
}

static sj_side larger_side(const sj_gather_plan *plan, const size_t rows[2]) {
    return rows[SJ_RIGHT] * row_bytes_of(plan, SJ_RIGHT) >
                   rows[SJ_LEFT] * row_bytes_of(plan, SJ_LEFT)
               ? SJ_RIGHT
               : SJ_LEFT;
}

sj_side sj_leading_side(const sj_gather_plan *plan, const size_t rows[2]) {
    return plan->keep_order ? SJ_LEFT : larger_side(plan, rows);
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
        if (self->plan->owners[side] && is_payload(from[side])) {
            column->held_owners[side] = sj_owned_column_share(self->plan->owners[side][from[side]]);
        } else if (self->plan->imported && is_payload(from[side])) {
            column->held_inputs[side] = self->plan->payloads[side];
            column->held_columns[side] = from[side];
            sj_import_hold(self->plan->payloads[side], from[side]);
        }
}

static bool is_unchanged(const gathering *self, sj_side side) {
    return self->arrangement.in_place[side] && self->sources[side].rows == self->rows;
}

/* A dictionary column is not extended, since gathering may change the type of its indices. */
static void choose_method(gathering *self, sj_side side, size_t column, output *out) {
    const bool in_place = self->arrangement.in_place[side];
    if (column == SJ_ROW_NUMBERS) {
        out->method = NUMBERED;
        out->follows += NUMBERS;
    } else if (is_unchanged(self, side)) {
        out->method = SHARED;
    } else if (in_place && !self->plan->contiguous &&
               !self->plan->payloads[side]->columns[column].dictionary) {
        out->method = EXTENDED;
        self->extended_from = self->sources[side].rows;
    } else {
        out->method = GATHERED;
    }
}

static void open_column(gathering *self, const sj_output_column *wanted, output *out) {
    static const sj_column UINT32 = {"I", .length = 0};
    const sj_arrangement *arrangement = &self->arrangement;
    size_t from[2] = {wanted->from[SJ_LEFT], wanted->from[SJ_RIGHT]};
    if (from[SJ_LEFT] != SJ_NO_COLUMN && !arrangement->padded[SJ_LEFT])
        from[SJ_RIGHT] = SJ_NO_COLUMN;
    const sj_side side = from[SJ_LEFT] == SJ_NO_COLUMN ? SJ_RIGHT : SJ_LEFT;
    const bool either = side == SJ_LEFT && from[SJ_RIGHT] != SJ_NO_COLUMN;
    out->follows = either ? EITHER_SIDE : side;
    choose_method(self, side, from[side], out);
    size_t chunks = 2;
    for (sj_side each = SJ_LEFT; each <= SJ_RIGHT; each++)
        chunks += is_payload(from[each]) ? self->plan->payloads[each]->chunks : 0;
    sj_gatherer *gatherer = &out->gatherer;
    *gatherer = (sj_gatherer){
        self->team, wanted->name, self->rows - (out->method == EXTENDED ? self->extended_from : 0),
        .padded = !either && arrangement->padded[side], .padding = wanted->padding};
    if (!(gatherer->chunks =
              sj_arena_allocate(&self->team->arena, chunks * sizeof(sj_input_chunk))))
        return;
    if (out->method == NUMBERED)
        gatherer->chunks[gatherer->chunk_count++] = (sj_input_chunk){.column = &UINT32};
    for (sj_side each = SJ_LEFT; each <= SJ_RIGHT; each++)
        if (is_payload(from[each]))
            add_chunks(gatherer, &self->sources[each], from[each]);
    if (out->method == SHARED ? sj_gatherer_share(gatherer)
                              : sj_gatherer_open(gatherer) &&
                                    (out->method == EXTENDED || sj_gatherer_borrows(gatherer)))
        hold_inputs(self, from, gatherer->output);
}

/* Says how each column's memory traffic will behave. */
static void plan_access(gathering *self) {
    const sj_caches caches = self->team->caches;
    const size_t *row_bytes = self->row_bytes;
    const bool streaming =
        sj_tune_streaming(caches, self->rows * (row_bytes[SJ_LEFT] + row_bytes[SJ_RIGHT]) / 2);
    for (output *out = self->outputs; out < self->outputs + self->plan->count; out++) {
        const sj_side side = out->follows == SJ_RIGHT ? SJ_RIGHT : SJ_LEFT;
        out->gatherer.streaming = streaming;
        out->gatherer.scattered = self->sources[side].rows * row_bytes[side] > caches.l2;
    }
}

/* Packing reads and writes the whole side once more, so most of its rows must be wanted. */
static void pack_smaller_side(gathering *self) {
    const size_t rows[2] = {self->sources[SJ_LEFT].rows, self->sources[SJ_RIGHT].rows};
    const sj_side side = self->packed_side = sj_other(larger_side(self->plan, rows));
    sj_gatherer **columns =
        sj_arena_allocate(&self->team->arena, self->plan->count * sizeof(void *));
    if (!columns || self->arrangement.ascending[side] || !self->rows || 2 * self->rows < rows[side])
        return;
    size_t count = 0;
    for (output *out = self->outputs; out < self->outputs + self->plan->count; out++)
        if (out->method == GATHERED && out->follows == side)
            columns[count++] = &out->gatherer;
    /* One plain column is as good as packed already. */
    if (count > 1 || (count && (columns[0]->has_nulls || columns[0]->padded ||
                                columns[0]->chunk_count > 1 || sj_has_offsets(columns[0]))))
        sj_pack(self->team, &self->sources[side], columns, count, &self->packed);
}

/* ---- Morsels ---- */

/* One kind of locations for the morsel that begins at `first`; NULL if the job has failed. */
// NOLINTNEXTLINE(misc-no-recursion): only EITHER_SIDE needs others
static const sj_locations *locate(const gathering *self, sj_thread *thread, unsigned kind,
                                  size_t first) {
    const sj_primitives *simd = self->team->sink.simd;
    const size_t count = sj_min(self->rows - first, SJ_GATHER_MORSEL);
    found_rows *found = &self->found[thread->index][kind];
    sj_locations *locations = &found->locations;
    if (locations->count && found->first == first)
        return locations;
    if (!locations->rows &&
        !sj_locations_init(locations, sj_min(self->rows, SJ_GATHER_MORSEL), &thread->arena))
        return NULL;
    if (kind == EITHER_SIDE) {
        const sj_locations *left = locate(self, thread, SJ_LEFT, first);
        if (!left || !left->padded)
            return left;
        const sj_locations *right = locate(self, thread, SJ_RIGHT, first);
        if (!right)
            return NULL;
        sj_locate_either(locations, left, right, self->plan->payloads[SJ_LEFT]->chunks);
    } else {
        const sj_side side = kind == PACKED_SIDE ? self->packed_side : kind & 1;
        sj_arranged_rows(&self->arrangement, simd, side, first, count, locations->rows);
        if (kind == side)
            sj_locate(locations, count, &self->sources[side], simd);
        else
            sj_locate_in_array(locations, count, self->arrangement.padded[side],
                               kind == PACKED_SIDE ? (uint32_t)self->sources[side].rows : SJ_NO_ROW,
                               simd);
    }
    found->first = first;
    return locations;
}

static void gather_morsel(void *argument, sj_thread *thread, size_t morsel) {
    const gathering *self = argument;
    const size_t first = morsel * SJ_GATHER_MORSEL;
    const sj_locations *locations = NULL;
    for (output *out = self->outputs; out < self->outputs + self->plan->count; out++) {
        sj_gatherer *gatherer = &out->gatherer;
        if (out->method == SHARED || out->method == EXTENDED)
            continue;
        if (!(locations =
                  locate(self, thread, gatherer->is_packed ? PACKED_SIDE : out->follows, first)))
            return;
        if (out->method == GATHERED && !gatherer->is_packed)
            sj_gather_rows(gatherer, locations, first, thread);
        else
            sj_gather_presence(gatherer, locations, first);
        if (out->method == NUMBERED)
            sj_copy_rows((uint32_t *)gatherer->whole.values + first, locations->rows, 0,
                         locations->count);
    }
    if (self->packed.bytes && (locations = locate(self, thread, PACKED_SIDE, first)))
        sj_gather_packed(&self->packed, locations, first, thread);
}

static void extend_morsel(void *argument, sj_thread *thread, size_t morsel) {
    const gathering *self = argument;
    const size_t first = morsel * SJ_GATHER_MORSEL;
    for (output *out = self->outputs; out < self->outputs + self->plan->count; out++) {
        const sj_locations *locations =
            out->method == EXTENDED
                ? locate(self, thread, out->follows, self->extended_from + first)
                : NULL;
        if (locations)
            sj_gather_rows(&out->gatherer, locations, first, thread);
    }
}

static bool has_strings(const output *out) {
    return out->method == GATHERED && sj_has_offsets(&out->gatherer);
}

static void add_string_bytes(void *argument, sj_thread *thread, size_t morsel) {
    gathering *self = argument;
    for (const output *out = self->outputs; out < self->outputs + self->plan->count; out++) {
        const sj_locations *locations =
            has_strings(out) ? locate(self, thread, out->follows, morsel * SJ_GATHER_MORSEL) : NULL;
        if (locations)
            self->string_bytes += sj_string_bytes(&out->gatherer, locations);
    }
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

void sj_gather_columns(sj_team *team, const sj_gather_plan *plan, sj_joined *joined,
                       sj_gathered *gathered) {
    gathering self = {team, plan, .rows = joined->result->stats.output_rows};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        self.row_bytes[side] = row_bytes_of(plan, side);
        self.sources[side].rows = joined->result->stats.input_rows[side];
        if (plan->payloads[side])
            sj_source_init(&self.sources[side], plan->payloads[side], &team->arena);
    }
    self.outputs = sj_arena_zeroed(&team->arena, plan->count * sizeof *self.outputs);
    self.found = sj_arena_zeroed(&team->arena, team->job.threads * sizeof *self.found);
    if (sj_failed(&team->job.outcome) ||
        !sj_arrange(team, joined, self.row_bytes[joined->partners.side], plan->keep_order,
                    &self.arrangement))
        return;
    self.extended_from = self.rows;
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        gathered->unchanged[side] = is_unchanged(&self, side);
    memcpy(gathered->padded, self.arrangement.padded, sizeof gathered->padded);
    for (size_t c = 0; c < plan->count; c++) {
        open_column(&self, &plan->columns[c], &self.outputs[c]);
        gathered->columns[c] = self.outputs[c].gatherer.output;
        if (sj_failed(&team->job.outcome))
            return;
    }
    plan_access(&self);
    pack_smaller_side(&self);
    check_string_bytes(&self);
    if (!sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD,
                     sj_divide_up(self.rows, SJ_GATHER_MORSEL), gather_morsel, &self))
        return;
    if (self.extended_from < self.rows &&
        !sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD,
                     sj_divide_up(self.rows - self.extended_from, SJ_GATHER_MORSEL), extend_morsel,
                     &self))
        return;
    const sj_input *leading = plan->payloads[joined->partners.side];
    for (output *out = self.outputs; out < self.outputs + plan->count; out++)
        if (out->method != SHARED)
            sj_gatherer_finish(&out->gatherer, out->method == EXTENDED ? leading->chunks : 0);
}
