/* The state of one join, and the steps that the shared and the exchanged join have in common. */
#pragma once

#include "exchange/strategy.h"
#include "exec/placement.h"
#include "exec/tuning.h"
#include "join/probe.h"

/* A call's arguments, checked and with every default filled in. */
typedef struct {
    const sj_input *inputs[2];
    size_t rows[2];
    sj_options options; /* its dop and threads are what will run */
    sj_mode mode;
    const sj_strategy *strategy;
    const sj_primitives *simd;
    sj_side build;
    bool pooled;
    const uint64_t *counts[2]; /* of sj_advise */
    sj_link *link;             /* these two in a chain only */
    sj_relay relay;
    sj_budget *budget; /* of the chain or join that this one is a part of, or NULL */
} sj_request;

sj_side sj_build_side(sj_build asked, const uint64_t rows[2]);

sj_status sj_request_init(sj_request *request, const sj_context *context, const sj_input *left,
                          const sj_input *right, const sj_options *options, sj_mode mode,
                          sj_error *error);

typedef struct {
    _Alignas(SJ_LINE) unsigned index;
    sj_arena lasting; /* until the join ends */
    sj_arena passing; /* until the thread's next table or scan */
    sj_encoder *encoder;
    sj_output output;
    bool saw_repeats; /* in its last table, so probably in the next */

    /* Since the last sj_account. */
    double since;
    uint64_t accounted_rows, comparisons;
} sj_thread;

typedef struct {
    sj_job job;
    const sj_request *request;
    sj_context *context;
    sj_budget budget;
    sj_arena arena; /* the driver's */
    sj_arena kept;  /* what the result will own */
    sj_codec keys;
    sj_local local;
    sj_sink sink;
    sj_thread *threads;
    sj_partitioner *partitioners[2]; /* by side, then thread */
    sj_worker_stats *workers;
    sj_stats stats;
    atomic_size_t collected_bytes;
    atomic_bool size_checked, counting;
} sj_execution;

/* Runs a request on a context that has been entered. */
sj_status sj_execute(sj_context *context, const sj_request *request, sj_result **result,
                     sj_error *error);

/* The two ways to run. Both are called by the driver once the keys are planned. */
void sj_run_shared(sj_execution *execution);
void sj_run_exchanged(sj_execution *execution);

/* The sink's on_growth, whose owner is the execution. */
void sj_check_growth(void *owner, size_t bytes);

/* Codes for some of the join's keys, as sj_codec_init takes them. NULL if the join has failed. */
const sj_codec *sj_plan_keys(sj_execution *execution, const size_t *columns, size_t count);

/* How many workers shared the key with this code. */
typedef unsigned sj_key_workers(const void *argument, uint64_t code);

/* Stops the clock, and then makes the profile if one is wanted. `workers_for` may be NULL. */
void sj_conclude(sj_execution *execution, sj_key_workers *workers_for, const void *argument);
void sj_make_profile(sj_execution *execution, sj_key_workers *workers_for, const void *argument);

/* Ends the plan phase, which counts as serial time and is booked to worker 0. */
void sj_end_planning(sj_execution *execution);

/* Begins a thread's part in a step. NULL if the join has failed. */
sj_thread *sj_clock_in(sj_execution *execution, unsigned thread);

/* Books the thread's time, output and comparisons since the last call to a worker. */
void sj_account(sj_execution *execution, sj_thread *thread, size_t worker, sj_phase phase);

/* Readies a thread's partitioner for a side; NULL if the join has failed. */
sj_partitioner *sj_open_partitioner(sj_execution *execution, sj_thread *thread,
                                    const sj_codec *keys, sj_side side, size_t destinations);

sj_partition sj_partition_of(const sj_execution *execution, sj_side side, size_t destination);
sj_index_shape sj_shape_of(const sj_execution *execution, unsigned shared_bits);

/* Builds a table in the thread's passing arena, from one of `parts` even parts of a side. */
bool sj_build_part(sj_execution *execution, sj_thread *thread, sj_table *table, sj_side side,
                   sj_partition rows, unsigned shared_bits, size_t parts);

/* Reads probe rows in the order that the table needs. */
sj_partition_reader sj_read_for(const sj_table *table, sj_thread *thread, sj_partition rows);

sj_algorithm sj_algorithm_run(const sj_execution *execution, size_t partitions);

SJ_INLINE uint64_t sj_load_of(const sj_worker_stats *worker) {
    return worker->rows_in[SJ_LEFT] + worker->rows_in[SJ_RIGHT] + worker->rows_out;
}

/* Emits all of a partition's rows without partners. */
void sj_emit_alone(sj_thread *thread, sj_side side, sj_partition rows);
