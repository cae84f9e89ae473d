/* A request: the arguments of a call, checked, and with every default filled in. */
#pragma once

#include "api/context.h"
#include "drivers/exchanged.h"

typedef struct {
    const sj_input *inputs[2];
    size_t rows[2];
    sj_options options; /* its dop and threads are what will run */
    sj_mode mode;
    const sj_strategy *strategy;
    const sj_primitives *simd;
    sj_side build;

    /* From the context. */
    sj_memory *memory;
    sj_caches caches;
    sj_pool *pool; /* NULL: the call runs on the calling thread alone */
    uint64_t hash_mask;

    /* For the caller of sj_request_init to add, where they apply. */
    const uint64_t *counts[2]; /* of sj_advise */
    sj_partners *partners;     /* of a join of whole tables */
    sj_budget *budget;         /* of a larger call that this one is a part of */
    const sj_rule *rule;       /* in place of the one that the kind and these inputs give */
    bool over_network;         /* the codes must be those that other ranks make of their own rows */
    sj_consumer consumer;      /* these four in a chain */
    const sj_payload *left_payload; /* in place of the options' first */
    const sj_left_placement *left_placement;
    sj_output_placement *output_placement;
} sj_request;

sj_status sj_request_init(sj_request *request, sj_context *context, const sj_input *left,
                          const sj_input *right, const sj_options *options, sj_mode mode,
                          sj_error *error);

/* A request without inputs, for a step after a join that had these options. It gets the threads
 * that a join of `rows` rows would. */
sj_request sj_request_for_work(sj_context *context, const sj_options *options, size_t rows);

/* Whether a join of this kind can have such keys. */
sj_status sj_check_kind(sj_kind kind, bool nulls_equal, size_t keys, sj_error *error);

/* Whether the options have the payloads that they promise, for a table of so many rows. */
sj_status sj_check_payload(const sj_options *options, size_t table, size_t rows, sj_error *error);

/* How the request's keys are to be encoded. */
sj_codec_goal sj_request_codec_goal(const sj_request *request);
