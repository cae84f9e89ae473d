/* Probing one shared table for partners instead of pairs: see join/partners.h. */
#include "drivers/shared.h"

typedef struct {
    const sj_shared *shared;
    const sj_probe_session *session;
} partner_search;

/* Few rows pass a filter, so their pairs are cheaper than a pass over every row's partner. */
bool sj_shared_wants_partners(const sj_shared *shared, bool repeats) {
    const sj_partners *partners = shared->team->sink.partners;
    const sj_rule *rule = &shared->spec->rule;
    const sj_side side = shared->probe;
    return partners && partners->side == side && !(repeats && rule->pairs) &&
           (rule->unmatched[side] || (!shared->filtered && (rule->pairs || rule->matched[side])));
}

/* found[] is for the rows from *row on, and is filled as far as *row moves. */
static void probe_batch(const partner_search *self, sj_thread *thread, size_t *row, size_t end,
                        uint32_t *found) {
    const sj_shared *shared = self->shared;
    const sj_rule *rule = &shared->spec->rule;
    const size_t first = *row;
    const sj_scanned scanned = sj_scan(thread->encoder, shared->spec->codec, rule, shared->probe,
                                       shared->filtered ? &shared->filter : NULL, row, end);
    const sj_batch batch = scanned.batch;
    const size_t rows = *row - first;
    uint32_t *values = batch.count == rows ? found : thread->cursor->hit_rows.at;
    sj_probe_partners(thread->cursor, self->session, batch, thread->encoder, values);
    if (values == found)
        return;
    /* NOT IN emits misses, but not the rows whose key is NULL. So those must pass for hits. */
    const bool drops_nulls = rule->unmatched[shared->probe] && !rule->nulls[shared->probe];
    memset(found, drops_nulls ? 0 : 0xFF, rows * sizeof *found);
    for (size_t i = 0; drops_nulls && i < scanned.unmatched_count; i++)
        found[scanned.unmatched[i] - first] = SJ_MISS;
    for (size_t i = 0; i < batch.count; i++)
        found[batch.rows[i] - first] = values[i];
}

/* The sink's slabs become the result's. */
static void hand_over(sj_arena *arena, sj_output *output) {
    while (arena->slabs)
        sj_slab_move(&arena->slabs, &output->slabs);
}

static void probe_blocks(void *argument, sj_thread *thread, size_t index) {
    const partner_search *self = argument;
    sj_team *team = self->shared->team;
    const sj_partners *partners = team->sink.partners;
    const size_t longest = sj_min(partners->rows, SJ_PARTNER_BLOCK);
    sj_arena_reset(&thread->scratch);
    uint32_t *found = sj_arena_allocate(&thread->scratch, (longest + SJ_SLACK) * sizeof *found);
    if (!found)
        return;
    sj_arena kept;
    sj_arena_init(&kept, &team->budget, thread->arena.node, team->sink.expected_rows);
    for (size_t block = 0; sj_job_take(&team->job, sj_partner_block_count(partners), &block);) {
        const sj_range rows = sj_partner_block_rows(partners, block);
        for (size_t row = rows.begin; row < rows.end;)
            probe_batch(self, thread, &row, rows.end, found + (row - rows.begin));
        sj_partners_keep(partners, block, &self->shared->spec->rule, found, team->sink.simd, &kept);
        sj_shared_note_scanned(&team->workers[index], partners->side, rows.end - rows.begin);
        thread->output.rows += partners->blocks[block].count;
    }
    hand_over(&kept, &thread->output);
}

void sj_shared_find_partners(const sj_shared *shared, const sj_probe_session *session) {
    sj_team *team = shared->team;
    sj_partners *partners = team->sink.partners;
    sj_arena kept;
    sj_arena_init(&kept, &team->budget, -1, 0);
    partners->blocks =
        sj_arena_allocate(&kept, sj_partner_block_count(partners) * sizeof *partners->blocks);
    hand_over(&kept, &team->threads[0].output);
    sj_team_run(team, SJ_PHASE_PROBE, SJ_EACH_THREAD, 0, probe_blocks,
                &(partner_search){shared, session});
}
