/* Probing and finishing: a cursor turns a batch of probe rows, or a segment of match marks, into
 * the rows of output that the session's rule asks for.
 *
 * Start it with sj_probe_batch, sj_probe_scanned or sj_probe_finish. Then call sj_probe_next until
 * it returns false. The cursor holds its whole position, so the caller may pause between calls,
 * even in the middle of a popular key. A cursor belongs to one thread, and threads share nothing
 * but the session. */
#pragma once

#include "join/scan.h"
#include "join/session.h"
#include "skewjoin/operator.h"

/* Some rows of output. The arrays are valid until the cursor is next used. */
typedef struct {
    /* By side. One is NULL for rows that are emitted alone. Both are NULL for pairs that were only
     * counted. */
    const uint32_t *rows[2];
    size_t count;
    bool matched; /* the rows have a partner, whether or not it is emitted */
} sj_emitted;

enum { SJ_MOST_EMITTED = 2 * SJ_BATCH };

typedef struct {
    _Alignas(SJ_LINE) uint32_t at[SJ_BATCH + SJ_SLACK];
} sj_row_buffer;

typedef struct {
    const sj_codec *codec;
    unsigned thread;
    sj_predicate *predicate; /* needs marks by row, and batches from sj_probe_scanned */
    void *state;
    uint64_t comparisons; /* so far */
    size_t hits;          /* rows of the last batch whose key is in the table */

    /* The work that is left, in the order in which it is done. */
    const sj_probe_session *session;
    sj_emitted ready[4];
    size_t ready_count, ready_taken;
    sj_expansion expansion; /* groups whose runs are not yet written out */
    bool expanding_pairs, expanding_matched;
    sj_batch undecided;       /* probe rows whose candidates the predicate is judging */
    sj_range unread_marks[2]; /* to be read for unmatched build rows, and for matched ones */

    sj_row_buffer values, hit_rows, alone[2], single_build_rows, single_probe_rows;
    _Alignas(SJ_LINE) uint32_t pairs[2][SJ_MOST_EMITTED + SJ_SLACK]; /* by side */
    bool accepted[SJ_BATCH]; /* by row of `undecided`, counting from its first */
} sj_probe_cursor;

void sj_probe_cursor_init(sj_probe_cursor *cursor, const sj_codec *codec, unsigned thread);

/* Drops any work that is left, and sets the predicate, which may be NULL. */
void sj_probe_cursor_restart(sj_probe_cursor *cursor, sj_predicate *predicate, void *state);

/* Looks up a batch, which must stay valid until the cursor is exhausted. */
void sj_probe_batch(sj_probe_cursor *cursor, const sj_probe_session *session, sj_batch batch);

/* The same for a batch that `encoder` has just scanned. Its unmatched rows are emitted too. */
void sj_probe_scanned(sj_probe_cursor *cursor, const sj_probe_session *session,
                      const sj_scanned *scanned, const sj_encoder *encoder);

/* In place of that and sj_probe_next, for a table in which a key has one row or the rule wants no
 * pairs: found[i] becomes the partner of the batch's i-th row, or SJ_MISS. `found` needs SJ_SLACK
 * elements to spare. */
void sj_probe_partners(sj_probe_cursor *cursor, const sj_probe_session *session, sj_batch batch,
                       const sj_encoder *encoder, uint32_t *found);

/* Once every probe of the session is exhausted: starts on the build rows that are emitted alone. */
void sj_probe_finish(sj_probe_cursor *cursor, const sj_probe_session *session, size_t segment);

/* Gives the next rows, at most SJ_MOST_EMITTED unless they are only counted, and perhaps none if a
 * predicate has rejected them. False if no more are left, or if the join has failed. */
bool sj_probe_next(sj_probe_cursor *cursor, sj_emitted *emitted);
