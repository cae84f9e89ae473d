#include "join/cursor.h"

void sj_probe_cursor_init(sj_probe_cursor *cursor, const sj_codec *codec, unsigned thread) {
    memset(cursor, 0, offsetof(sj_probe_cursor, values));
    cursor->codec = codec;
    cursor->thread = thread;
}

static void start(sj_probe_cursor *cursor, const sj_probe_session *session) {
    cursor->session = session;
    cursor->ready_count = cursor->ready_taken = 0;
    cursor->expansion.count = cursor->undecided.count = 0;
    cursor->unread_marks[false].end = cursor->unread_marks[true].end = 0;
}

void sj_probe_cursor_restart(sj_probe_cursor *cursor, sj_predicate *predicate, void *state) {
    start(cursor, NULL);
    cursor->predicate = predicate;
    cursor->state = state;
}

static void add_ready(sj_probe_cursor *cursor, const uint32_t *build_rows,
                      const uint32_t *probe_rows, size_t count, bool matched) {
    sj_emitted *emitted = &cursor->ready[cursor->ready_count];
    emitted->rows[cursor->session->table->side] = build_rows;
    emitted->rows[sj_other(cursor->session->table->side)] = probe_rows;
    emitted->count = count;
    emitted->matched = matched;
    cursor->ready_count += count > 0;
}

/* ---- From a table's values to build rows ----
 *
 * The functions of this part take n values from cursor->values. Each value's build rows are paired
 * with the probe row at the same position or, if `probe_rows` is NULL, emitted alone. */

static void expand_later(sj_probe_cursor *cursor, const uint32_t *probe_rows, size_t n,
                         bool matched) {
    const sj_table *table = cursor->session->table;
    cursor->expanding_pairs = probe_rows != NULL;
    cursor->expanding_matched = matched;
    const uint32_t *ids = cursor->values.at, *rows = probe_rows ? probe_rows : ids;
    cursor->expansion = (sj_expansion){table->groups, table->runs, ids, rows, n, .far = table->far};
}

/* A group of one row is emitted without reading its run, which spares a cache miss. */
static void add_singles_first(sj_probe_cursor *cursor, const uint32_t *probe_rows, size_t n,
                              bool matched) {
    const sj_primitives *simd = cursor->codec->simd;
    const sj_table *table = cursor->session->table;
    const sj_group *groups = table->groups;
    uint32_t *values = cursor->values.at, *first_rows = cursor->single_build_rows.at;
    uint32_t counts[SJ_BATCH];
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++) {
        uint32_t row = groups[values[i]].first_row, count = groups[values[i]].count;
        __asm__("" : "+r"(row), "+r"(count)); /* or the compiler would assemble vectors, slowly */
        first_rows[i] = row;
        counts[i] = count;
    }
    sj_mask mask;
    const size_t singles = table->runs ? simd->equals(counts, n, 1, &mask) : n;
    if (singles == n) {
        add_ready(cursor, first_rows, probe_rows, n, matched);
        return;
    }
    simd->compress(4, first_rows, &mask, n, first_rows);
    if (probe_rows)
        simd->compress(4, probe_rows, &mask, n, cursor->single_probe_rows.at);
    add_ready(cursor, first_rows, probe_rows ? cursor->single_probe_rows.at : NULL, singles,
              matched);

    sj_mask_invert(&mask);
    simd->compress(4, values, &mask, n, values);
    if (probe_rows)
        simd->compress(4, probe_rows, &mask, n, cursor->hit_rows.at);
    expand_later(cursor, probe_rows ? cursor->hit_rows.at : NULL, n - singles, matched);
}

/* Whether nearly all of the groups have one row, as when a key is unique but for a few mistakes.
 * The first few groups stand for the batch. */
static bool mostly_single(const sj_table *table, const uint32_t *values, size_t n) {
    enum { LOOKED_AT = 16, MOST_REPEATED = 1 };
    size_t repeated = 0;
    for (size_t i = 0; i < sj_min(n, LOOKED_AT); i++)
        repeated += table->groups[values[i]].count > 1;
    return repeated <= MOST_REPEATED;
}

static void add_build_rows(sj_probe_cursor *cursor, const uint32_t *probe_rows, size_t n,
                           bool matched) {
    const sj_table *table = cursor->session->table;
    const uint32_t *values = cursor->values.at;
    if (probe_rows && cursor->session->count_only) {
        size_t pairs = table->estimate.repeats ? 0 : n;
        if (table->estimate.repeats)
            for (size_t i = 0; i < n; i++)
                pairs += table->groups[values[i]].count;
        add_ready(cursor, NULL, NULL, pairs, true);
    } else if (!table->groups || (!probe_rows && cursor->session->marks_by_row)) {
        add_ready(cursor, values, probe_rows, n, matched);
    } else if (!table->runs || mostly_single(table, values, n)) {
        add_singles_first(cursor, probe_rows, n, matched);
    } else {
        expand_later(cursor, probe_rows, n, matched);
    }
}

/* ---- Probing ---- */

/* Emits the probe rows that the rule wants alone. `mask` selects the rows without a partner, and
 * `misses` is their number. */
static void add_probe_rows(sj_probe_cursor *cursor, sj_batch batch, sj_mask mask, size_t misses) {
    const sj_rule *rule = &cursor->session->rule;
    const sj_side side = sj_other(cursor->session->table->side);
    for (int matched = 0; matched <= 1; matched++, sj_mask_invert(&mask)) {
        const size_t count = matched ? batch.count - misses : misses;
        if (!count || !(matched ? rule->matched : rule->unmatched)[side])
            continue;
        uint32_t *selected = cursor->alone[matched].at;
        if (count < batch.count)
            cursor->codec->simd->compress(4, batch.rows, &mask, batch.count, selected);
        add_ready(cursor, NULL, count < batch.count ? selected : batch.rows, count, matched);
    }
}

static void probe(sj_probe_cursor *cursor, sj_batch batch, const sj_records *records) {
    const sj_probe_session *session = cursor->session;
    const sj_primitives *simd = cursor->codec->simd;
    uint32_t *values = cursor->values.at;
    cursor->comparisons += sj_look_up(session->table, cursor->codec, batch, records, values);

    sj_mask mask;
    const size_t misses = simd->equals(values, batch.count, SJ_MISS, &mask);
    cursor->hits = batch.count - misses;
    if (cursor->predicate) {
        cursor->undecided = batch;
        memset(cursor->accepted, false, sizeof cursor->accepted);
    } else if (sj_needs_marks(&session->rule, sj_other(session->table->side))) {
        add_probe_rows(cursor, batch, mask, misses);
    }

    const bool needs_pairs = session->rule.pairs || cursor->predicate;
    const bool marks_values = session->marks.bytes && !session->marks_by_row;
    if (!cursor->hits || !(needs_pairs || marks_values))
        return;
    if (misses) {
        sj_mask_invert(&mask);
        simd->compress(4, values, &mask, batch.count, values);
        simd->compress(4, batch.rows, &mask, batch.count, cursor->hit_rows.at);
    }
    if (marks_values)
        sj_marks_set(&session->marks, cursor->thread, values, cursor->hits);
    if (needs_pairs)
        add_build_rows(cursor, misses ? cursor->hit_rows.at : batch.rows, cursor->hits, true);
}

void sj_probe_batch(sj_probe_cursor *cursor, const sj_probe_session *session, sj_batch batch) {
    start(cursor, session);
    probe(cursor, batch, NULL);
}

void sj_probe_scanned(sj_probe_cursor *cursor, const sj_probe_session *session,
                      const sj_scanned *scanned, const sj_encoder *encoder) {
    start(cursor, session);
    add_ready(cursor, NULL, scanned->unmatched, scanned->unmatched_count, false);
    probe(cursor, scanned->batch, &encoder->records);
}

void sj_probe_partners(sj_probe_cursor *cursor, const sj_probe_session *session, sj_batch batch,
                       const sj_encoder *encoder, uint32_t *found) {
    const sj_primitives *simd = cursor->codec->simd;
    const sj_table *table = session->table;
    cursor->comparisons += sj_look_up(table, cursor->codec, batch, &encoder->records, found);
    if (session->marks.bytes) {
        sj_mask hits;
        simd->equals(found, batch.count, SJ_MISS, &hits);
        sj_mask_invert(&hits);
        const size_t count = simd->compress(4, found, &hits, batch.count, cursor->values.at);
        sj_marks_set(&session->marks, cursor->thread, cursor->values.at, count);
    }
    if (table->groups)
        for (size_t i = 0; i < batch.count; i++)
            found[i] = found[i] == SJ_MISS ? SJ_MISS : sj_table_first_row(table, found[i]);
}

/* ---- Predicates ---- */

/* Keeps only the pairs that the predicate accepts, and notes that their probe rows have matched. */
static void apply_predicate(sj_probe_cursor *cursor, sj_emitted *pairs) {
    const sj_side probe_side = sj_other(cursor->session->table->side);
    const sj_pairs candidates = {pairs->rows[SJ_LEFT], pairs->rows[SJ_RIGHT], pairs->count};
    const uint32_t first_row = cursor->undecided.rows[0];
    bool keep[SJ_MOST_EMITTED];
    memset(keep, true, candidates.count);
    if (!cursor->predicate(cursor->state, &candidates, keep))
        sj_fail(cursor->codec->outcome, SJ_CANCELLED, "cancelled by the predicate");
    size_t kept = 0;
    for (size_t i = 0; i < candidates.count; i++) {
        cursor->accepted[pairs->rows[probe_side][i] - first_row] |= keep[i];
        cursor->pairs[SJ_LEFT][kept] = candidates.left[i];
        cursor->pairs[SJ_RIGHT][kept] = candidates.right[i];
        kept += keep[i];
    }
    const bool emits_pairs = cursor->session->rule.pairs;
    *pairs = (sj_emitted){{cursor->pairs[0], cursor->pairs[1]}, emits_pairs ? kept : 0, true};

    /* One partner decides a row of a semi or anti join, so the rest of a long run is skipped. */
    sj_expansion *rest = &cursor->expansion;
    if (!emits_pairs && rest->next < rest->count &&
        cursor->accepted[rest->rows[rest->next] - first_row]) {
        rest->next++;
        rest->done = 0;
    }
}

/* The predicate has seen every candidate of the batch, so its rows are now matched or not. */
static void decide_probe_rows(sj_probe_cursor *cursor) {
    const sj_batch batch = cursor->undecided;
    sj_mask missed = {0};
    for (size_t i = 0; i < batch.count; i++)
        sj_mask_put(&missed, i, !cursor->accepted[batch.rows[i] - batch.rows[0]]);
    add_probe_rows(cursor, batch, missed, sj_mask_count(&missed, batch.count));
    cursor->undecided.count = 0;
}

/* ---- Finishing ---- */

void sj_probe_finish(sj_probe_cursor *cursor, const sj_probe_session *session, size_t segment) {
    const sj_side side = session->table->side;
    start(cursor, session);
    if (session->rule.unmatched[side])
        cursor->unread_marks[false] = sj_probe_session_segment(session, segment);
    if (session->rule.matched[side])
        cursor->unread_marks[true] = sj_probe_session_segment(session, segment);
}

/* Reads a batch of marks, and emits the build rows of those that are set, or that are not. */
static void read_marks(sj_probe_cursor *cursor, bool matched) {
    sj_range *unread = &cursor->unread_marks[matched];
    const size_t first = unread->begin, n = sj_min(unread->end - first, SJ_BATCH);
    sj_mask mask;
    sj_marks_read(&cursor->session->marks, first, n, &mask);
    if (!matched)
        sj_mask_invert(&mask);
    unread->begin += n;
    const size_t count = cursor->codec->simd->select(&mask, (uint32_t)first, n, cursor->values.at);
    add_build_rows(cursor, NULL, count, matched);
}

/* ---- Emitting ---- */

static void expand(sj_probe_cursor *cursor) {
    const sj_side side = cursor->session->table->side;
    uint32_t *build_rows = cursor->pairs[side], *probe_rows = cursor->pairs[sj_other(side)];
    const size_t n =
        cursor->codec->simd->expand(&cursor->expansion, SJ_MOST_EMITTED, probe_rows, build_rows);
    add_ready(cursor, build_rows, cursor->expanding_pairs ? probe_rows : NULL, n,
              cursor->expanding_matched);
}

/* Does the next step of the work that is left, which may make rows ready. False if there is none.
 */
static bool advance(sj_probe_cursor *cursor) {
    const sj_range *unread = cursor->unread_marks;
    cursor->ready_count = cursor->ready_taken = 0;
    if (cursor->expansion.next < cursor->expansion.count)
        expand(cursor);
    else if (cursor->undecided.count)
        decide_probe_rows(cursor);
    else if (unread[false].begin < unread[false].end)
        read_marks(cursor, false);
    else if (unread[true].begin < unread[true].end)
        read_marks(cursor, true);
    else
        return false;
    return true;
}

bool sj_probe_next(sj_probe_cursor *cursor, sj_emitted *emitted) {
    while (cursor->ready_taken == cursor->ready_count)
        if (!advance(cursor))
            return false;
    *emitted = cursor->ready[cursor->ready_taken++];

    const sj_probe_session *session = cursor->session;
    const bool is_pairs = emitted->rows[SJ_LEFT] && emitted->rows[SJ_RIGHT];
    if (is_pairs && cursor->predicate)
        apply_predicate(cursor, emitted);
    if (is_pairs && session->marks_by_row && session->marks.bytes)
        sj_marks_set(&session->marks, cursor->thread, emitted->rows[session->table->side],
                     emitted->count);
    return !sj_failed(cursor->codec->outcome);
}
