/* One running call: its request, the team that runs it, and what will become its result. */
#pragma once

#include "api/request.h"

typedef struct {
    sj_team team;
    sj_request request;
    sj_stats stats; /* as far as they are not sums over the workers */
    sj_payload payloads[2];
    uintptr_t payload_bases[2];
    sj_arena kept; /* memory that the result will own */
} sj_call;

/* Starts the request's threads, and makes the team. A failure fails the team's job. */
void sj_call_open(sj_call *call, const sj_request *request);

/* Runs `driver` on the team, unless the job has failed. The calling thread ticks meanwhile. */
void sj_call_run(sj_call *call, sj_task *driver, void *argument);

/* For the driver: plans the codec, and says what the tables are to be built for. False if the job
 * has failed. */
bool sj_call_plan(sj_call *call, sj_spec *spec);

/* For the driver, when the join is done: notes its time and peak memory. */
void sj_call_stop_clock(sj_call *call);

/* The job's status so far. Copies its message to `error`, unless that is NULL. */
sj_status sj_call_status(sj_call *call, sj_error *error);

/* Frees everything that no result has taken over. */
void sj_call_close(sj_call *call);

/* A whole join, from open to close. The caller has entered the context, if the request has a pool.
 */
sj_status sj_execute(const sj_request *request, sj_result **result, sj_error *error);

/* ---- The guard (guard.c) ---- */

/* A job's on_tick, whose state is its sj_call. It counts if the sink has asked, and passes the tick
 * on to the caller's own on_tick. */
bool sj_guard_tick(void *state);
