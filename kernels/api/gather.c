#include "api/gather.h"

#include <stdlib.h>

#include "api/result.h"

typedef struct {
    sj_call call;
    sj_joined joined;
    const sj_gather_plan *plan;
    sj_gathered *gathered;
} gather_call;

static void drive(void *argument, unsigned thread) {
    (void)thread;
    gather_call *self = argument;
    sj_gather_columns(&self->call.team, self->plan, &self->joined, self->gathered);
}

/* A call of its own, since a small input may have a large output, which is worth more threads. */
static sj_status gather(sj_context *context, gather_call *self, const sj_options *options,
                        sj_error *error) {
    /* Gathering this many values takes about as long as joining one row. */
    enum { VALUES_PER_ROW = 2 };
    sj_team *team = &self->call.team;
    const sj_stats *stats = &self->joined.result->stats;
    const sj_request request = sj_request_for_work(
        context, options, stats->output_rows * self->plan->count / VALUES_PER_ROW);
    sj_call_open(&self->call, &request);
    for (const sj_slab *slab = self->joined.slabs; slab; slab = slab->next)
        team->budget.used += slab->size;
    sj_call_run(&self->call, drive, self);
    self->gathered->rows = stats->output_rows;
    const sj_status status = sj_call_status(&self->call, error);
    for (size_t c = 0; c < self->plan->count; c++)
        if (status != SJ_OK) {
            sj_owned_column_release(self->gathered->columns[c]);
            self->gathered->columns[c] = NULL;
        }
    sj_joined_release(team, &self->joined);
    sj_call_close(&self->call);
    return status;
}

sj_status sj_join_and_gather(sj_context *context, const sj_input *left, const sj_input *right,
                             const sj_options *options, const sj_gather_plan *plan,
                             sj_gathered *gathered, sj_error *error) {
    if (options->payload_bytes)
        return sj_refuse(error, SJ_INVALID, "a join of tables takes no payload_bytes");
    sj_result *result = NULL;
    sj_status status = sj_context_enter(context, options, (void *)&result, error);
    if (status != SJ_OK)
        return status;
    gather_call self = {.plan = plan, .gathered = gathered};
    sj_request request;
    status = sj_request_init(&request, context, left, right, options, SJ_COLLECT, error);
    if (status == SJ_OK)
        status = sj_gather_check(plan, request.rows, error);
    if (status == SJ_OK) {
        const sj_side side = sj_leading_side(plan, request.rows);
        self.joined.partners = (sj_partners){side, .rows = request.rows[side]};
        request.partners = options->on_pairs ? NULL : &self.joined.partners;
        status = sj_execute(&request, &result, error);
    }
    if (status == SJ_OK) {
        self.joined.result = result;
        self.joined.rule = sj_rule_for(options->kind, request.rows[SJ_RIGHT], false);
        self.joined.slabs = sj_result_take_slabs(result);
        status = gather(context, &self, options, error);
    }
    sj_result_release(result);
    return sj_context_leave(context, status);
}

/* The field of the column that this one came from, as far as it still applies. It borrows its
 * texts. */
static struct ArrowSchema field_of(const sj_gather_plan *plan, const sj_gathered *gathered,
                                   size_t index) {
    const sj_output_column *column = &plan->columns[index];
    const sj_owned_column *made = gathered->columns[index];
    const sj_side side = column->from[SJ_LEFT] == SJ_NO_COLUMN ? SJ_RIGHT : SJ_LEFT;
    struct ArrowSchema field = {.format = "I"};
    if (column->from[side] != SJ_ROW_NUMBERS)
        field = *sj_import_field(plan->payloads[side], column->from[side]);
    field.name = column->name;
    field.format = made->format ? made->format : field.format;
    if (made->chunks->validity || gathered->padded[side])
        field.flags |= ARROW_FLAG_NULLABLE;
    if (made->lost_order)
        field.flags &= ~(int64_t)ARROW_FLAG_DICTIONARY_ORDERED;
    return field;
}

sj_status sj_export_gathered(const sj_gather_plan *plan, const sj_gathered *gathered, size_t first,
                             size_t count, bool as_table, struct ArrowArrayStream *stream,
                             sj_error *error) {
    struct ArrowSchema *fields = malloc((count + 1) * (sizeof *fields + sizeof(void *)));
    if (!fields)
        return sj_refuse(error, SJ_NO_MEMORY, "out of memory exporting a table");
    const struct ArrowSchema table = {"+s", .n_children = (int64_t)count,
                                      .children = (struct ArrowSchema **)(fields + count)};
    for (size_t i = 0; i < count; i++) {
        fields[i] = field_of(plan, gathered, first + i);
        table.children[i] = &fields[i];
    }
    const sj_status status = sj_export_columns(
        gathered->columns + first, as_table ? &table : fields, gathered->rows, stream, error);
    free(fields);
    return status;
}
