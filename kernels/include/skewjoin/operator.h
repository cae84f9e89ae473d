/* The join operator, for engines that embed it: build a table once, and then probe it with batches,
 * from any number of the caller's own threads. docs/embedding.md is the manual.
 *
 * The built input is the right side of the join, and the probe batches are the left side.
 *
 *   sj_operator   the finished table. It never changes, and any number of sessions may use it.
 *   sj_session    one join against it: a kind, and which right rows have matched so far.
 *   sj_cursor     one thread's position in the output of a session.
 *
 * Each keeps the one above it alive, and none needs the context after the build, so they may be
 * released in any order. Operators and sessions may be shared by threads. A cursor may be used by
 * one thread at a time. */
#ifndef SKEWJOIN_OPERATOR_H
#define SKEWJOIN_OPERATOR_H

#include "skewjoin/skewjoin.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sj_operator sj_operator;
typedef struct sj_session sj_session;
typedef struct sj_cursor sj_cursor;

/* Builds the table. The chunks of `right` are the build batches. Their column descriptions and
 * their buffers are borrowed, until the last call on this operator, its sessions or their cursors.
 *
 * Of `options`, which may be NULL, it takes nulls_equal, threads, isa, memory_limit, on_tick and
 * state. With threads = 1 it runs on the calling thread alone. On failure, *built is NULL. */
SJ_API sj_status sj_operator_build(sj_context *context, const sj_input *right,
                                   const sj_options *options, sj_operator **built, sj_error *error);
SJ_API void sj_operator_release(sj_operator *built);

SJ_API sj_status sj_session_open(sj_operator *built, sj_kind kind, sj_session **session,
                                 sj_error *error);
SJ_API void sj_session_release(sj_session *session);

/* The rest of a join condition. It sees pairs whose keys are equal, before their rows count as
 * matched, and rejects pair i by clearing keep[i]. Returning false cancels the batch. */
typedef bool sj_predicate(void *state, const sj_pairs *candidates, bool *keep);

/* `predicate` may be NULL. It runs within sj_cursor_next, and must not use this cursor. */
SJ_API sj_status sj_cursor_open(sj_session *session, sj_predicate *predicate, void *state,
                                sj_cursor **cursor, sj_error *error);
SJ_API void sj_cursor_release(sj_cursor *cursor);

/* Starts on a batch of left rows, of any length and any key types that can be compared with the
 * right side's. What the batch points to is borrowed until the cursor is exhausted. */
SJ_API sj_status sj_cursor_probe(sj_cursor *cursor, const sj_input *batch, sj_error *error);

/* Starts on the right rows that have found no partner, which only a right or full join has. Such a
 * session gives each of them once, so cursors that finish together share them. It refuses to finish
 * until every batch is exhausted, or if any output has failed or been abandoned, and takes no batch
 * afterwards. */
SJ_API sj_status sj_cursor_finish(sj_cursor *cursor, sj_error *error);

/* Writes the next `capacity` rows of output, and sets *count to their number. If that is less than
 * `capacity`, the cursor is exhausted. Left rows are numbered within their batch, and SJ_NO_ROW
 * stands for no partner. `right` may be NULL, as for semi, anti and not_in, which have no right
 * rows. */
SJ_API sj_status sj_cursor_next(sj_cursor *cursor, uint32_t *left, uint32_t *right, size_t capacity,
                                size_t *count, sj_error *error);

/* Does on the calling thread what a cursor would, and collects the output as sj_join does: first
 * that of `batch`, unless it is NULL, and then, if `finish`, the right rows without a partner. Of
 * `options`, which may be NULL, it takes memory_limit, on_pairs, on_tick and state. */
SJ_API sj_status sj_session_collect(sj_session *session, const sj_input *batch, bool finish,
                                    const sj_options *options, sj_result **result, sj_error *error);

#ifdef __cplusplus
}
#endif
#endif
