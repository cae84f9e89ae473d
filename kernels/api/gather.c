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
sj_status sj_gather_pending(sj_context *context, const sj_request *join, const sj_gather_plan *plan,
                            sj_pending_gather *pending, sj_gathered *gathered, sj_error *error) {
    /* Gathering this many values takes about as long as joining one row. */
    enum { VALUES_PER_ROW = 2 };
    gather_call self = {.joined = pending->joined, plan, gathered};
    sj_team *team = &self.call.team;
    self.joined.slabs = sj_result_take_slabs(pending->result);
    const size_t rows = pending->result->stats.output_rows;
    sj_options options = join->options;
    options.threads = pending->most_threads;
    sj_request request =
        sj_request_for_work(context, &options, rows * plan->count / VALUES_PER_ROW);
    request.budget = join->budget;
    sj_call_open(&self.call, &request);
    for (const sj_slab *slab = self.joined.slabs; slab; slab = slab->next)
        team->budget.used += slab->size;
    sj_call_run(&self.call, drive, &self);
    gathered->rows = rows;
    const sj_status status = sj_call_status(&self.call, error);
    for (size_t c = 0; c < plan->count; c++)
        if (status != SJ_OK) {
            sj_owned_column_release(gathered->columns[c]);
            gathered->columns[c] = NULL;
        }
    sj_joined_release(team, &self.joined);
    sj_call_close(&self.call);
    sj_result_release(pending->result);
    return status;
}

sj_status sj_join_for_gather(sj_request *request, const sj_gather_plan *plan, bool as_pairs,
                             sj_pending_gather *pending, sj_error *error) {
    sj_joined *joined = &pending->joined;
    const sj_side side = sj_leading_side(plan, request->rows);
    *joined =
        (sj_joined){.rule = sj_rule_for(request->options.kind, request->rows[SJ_RIGHT], false),
                    .partners = {side, .rows = request->rows[side]}};
    request->partners = as_pairs || request->options.on_pairs ? NULL : &joined->partners;
    const sj_status status = sj_execute(request, &pending->result, error);
    joined->result = pending->result;
    return status;
}

sj_status sj_join_and_gather(sj_context *context, const sj_input *left, const sj_input *right,
                             const sj_options *options, const sj_gather_plan *plan,
                             sj_gathered *gathered, sj_error *error) {
    if (options->payload_bytes)
        return sj_refuse(error, SJ_INVALID, "a join of tables takes no payload_bytes");
    sj_pending_gather pending = {.most_threads = options->threads};
    sj_status status = sj_context_enter(context, options, (void *)&pending.result, error);
    if (status != SJ_OK)
        return status;
    sj_request request;
    status = sj_request_init(&request, context, left, right, options, SJ_COLLECT, error);
    if (status == SJ_OK)
        status = sj_gather_check(plan, request.rows, error);
    if (status == SJ_OK)
        status = sj_join_for_gather(&request, plan, false, &pending, error);
    if (status == SJ_OK)
        status = sj_gather_pending(context, &request, plan, &pending, gathered, error);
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
        field = *sj_import_field(plan->sent[side] ? plan->sent[side] : plan->payloads[side],
                                 column->from[side]);
    if (plan->sent[side] && field.dictionary) { /* which has travelled as its values */
        field = *field.dictionary;
        field.flags |= ARROW_FLAG_NULLABLE;
    }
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
