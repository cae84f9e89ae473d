/* The team that runs one call: its threads, their memory and output, and the workers' statistics.
 *
 * Threads run workers as tasks. A thread's time and output are booked to whichever worker it was
 * running, so a few threads can account for thousands of workers. */
#pragma once

#include "join/sink.h"
#include "join/tuning.h"

typedef struct {
    _Alignas(SJ_LINE) unsigned index;
    sj_arena arena;   /* lasts until the call ends */
    sj_arena scratch; /* is reset for each table or partitioning that the thread begins */
    sj_encoder *encoder;
    sj_probe_cursor *cursor;
    sj_output output;
    bool expects_repeats; /* in its next table, because keys repeated in its last one */

    /* As of the last sj_team_book. */
    double booked_time;
    uint64_t booked_rows;
} sj_thread;

typedef struct {
    sj_job job;
    sj_budget budget;
    sj_arena arena; /* for the serial steps; lasts until the call ends */
    sj_caches caches;
    sj_sink sink;
    const sj_codec *codec; /* of the join; set before any thread enters */
    sj_thread *threads;    /* job.threads of them */
    sj_worker_stats *workers;
} sj_team;

/* Makes the threads and workers of a team whose job, budget, caches and sink are set. */
void sj_team_init(sj_team *team, unsigned workers);

/* Frees what the threads hold, including any output that no result has taken over. */
void sj_team_release_threads(sj_team *team);

/* Ends the plan phase, which counts as serial time and is booked to worker 0. */
void sj_team_end_planning(sj_team *team);

/* Begins a thread's part in a step, and starts its clock. NULL if the join has failed. */
sj_thread *sj_team_enter(sj_team *team, unsigned thread);

/* Books the thread's time, output and comparisons since the last booking to a worker. */
void sj_team_book(sj_team *team, sj_thread *thread, size_t worker, sj_phase phase);

/* What the items of a step are, and so whom their time and output are booked to. */
typedef enum {
    SJ_EACH_THREAD, /* each thread does the item of its own number, as the worker of that number */
    SJ_ANY_THREAD,  /* free threads take items, each thread as the worker of its own number */
    SJ_EACH_WORKER  /* free threads take items, which are workers */
} sj_dealing;

typedef void sj_item_task(void *argument, sj_thread *thread, size_t item);

/* As a step's phase: it is no part of the join, and is booked to nobody. */
#define SJ_NO_PHASE SJ_PHASE_COUNT

/* One parallel step: runs `task` for each item, and flushes and books what the threads have made.
 * Returns false if the join has failed, before or during the step. */
bool sj_team_run(sj_team *team, sj_phase phase, sj_dealing dealing, size_t items,
                 sj_item_task *task, void *argument);

SJ_INLINE uint64_t sj_load_of(const sj_worker_stats *worker) {
    return worker->rows_in[SJ_LEFT] + worker->rows_in[SJ_RIGHT] + worker->rows_out;
}

/* The bytes of a side's row in an exchange between threads: its code, its number and its payload.
 */
SJ_INLINE size_t sj_team_row_bytes(const sj_team *team, sj_side side) {
    return sj_encoded_row_bytes(team->codec) + sj_payload_bytes(team->sink.payloads[side]);
}

/* A partitioner for each thread. Together they split one side. NULL if the join has failed. */
sj_partitioner *sj_team_partitioners(sj_team *team);

/* Readies the thread's own partitioner for its share of a side. False if the join has failed. */
bool sj_team_open_partitioner(const sj_team *team, sj_thread *thread, sj_partitioner *own,
                              const sj_codec *codec, sj_side side, size_t destinations);

/* Splits a whole side by the leading bits of its codes, and emits its NULL rows if the rule says
 * so. Each thread takes a fixed part of the side, so the rows stay in input order, and what is
 * built from them is the same on every run. Returns the partitioners; NULL if the join has failed.
 */
sj_partitioner *sj_team_split(sj_team *team, sj_phase phase, const sj_spec *spec, sj_side side,
                              size_t partitions);

/* The rows that all the threads have added to one destination. */
SJ_INLINE sj_partition sj_team_partition(const sj_team *team, const sj_partitioner *partitioners,
                                         size_t destination) {
    return (sj_partition){partitioners, team->job.threads, .destination = destination};
}
