#include "api/gather.h"

#include <stdlib.h>

#include "api/call.h"

typedef struct {
    sj_call call;
    const sj_result *joined;
    const sj_gather_plan *plan;
    sj_gathered *gathered;
} gather_call;

static void drive(void *argument, unsigned thread) {
    (void)thread;
    gather_call *self = argument;
    sj_gather_columns(&self->call.team, self->plan, self->joined, self->call.request.options.kind,
                      self->gathered);
}

static size_t bytes_of_pairs(const sj_result *joined) {
    size_t numbers = 0;
    for (const sj_pairs *pairs = joined->chunks; pairs < joined->chunks + joined->chunk_count;
         pairs++)
        numbers += pairs->left && pairs->right ? 2 * pairs->count : pairs->count;
    return numbers * sizeof(uint32_t);
}

static sj_status gather(sj_context *context, gather_call *self, const sj_options *options,
                        sj_error *error) {
    /* Gathering this many values takes about as long as joining one row. */
    enum { VALUES_PER_ROW = 2 };
    const size_t work = self->joined->stats.output_rows * self->plan->count / VALUES_PER_ROW;
    const sj_request request = sj_request_for_work(context, options, work);
    sj_call_open(&self->call, &request);
    self->call.team.budget.used += bytes_of_pairs(self->joined);
    sj_call_run(&self->call, drive, self);
    self->gathered->rows = self->joined->stats.output_rows;
    self->gathered->peak_bytes = self->call.team.budget.peak;
    const sj_status status = sj_call_status(&self->call, error);
    for (size_t c = 0; c < self->plan->count; c++)
        if (status != SJ_OK) {
            sj_owned_column_release(self->gathered->columns[c]);
            self->gathered->columns[c] = NULL;
        }
    sj_call_close(&self->call);
    return status;
}

sj_status sj_gather(sj_context *context, const sj_result *joined, const sj_options *options,
                    const sj_gather_plan *plan, sj_gathered *gathered, sj_error *error) {
    gather_call self = {.joined = joined, .plan = plan, .gathered = gathered};
    void *unused = NULL;
    sj_status status = sj_gather_check(plan, joined, error);
    if (status == SJ_OK)
        status = sj_context_enter(context, options, (void *)&unused, error);
    return status ? status : sj_context_leave(context, gather(context, &self, options, error));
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
