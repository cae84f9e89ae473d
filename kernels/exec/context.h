/* What a context owns. It runs one join at a time. */
#pragma once

#include "base/lock.h"
#include "runtime/pool.h"

typedef struct {
    size_t l2, l3;
} sj_caches;

struct sj_context {
    sj_memory *memory;
    sj_caches caches;
    uint64_t hash_mask; /* see sj_codec */
    sj_lock lock;
    int cancel_state; /* of the thread that holds the lock, before it did */
    sj_topology topology;
    sj_pool pool;
};

/* Clears *result, and waits for the context to be free. Renews its threads and topology if the
 * process has changed. */
sj_status sj_context_enter(sj_context *context, const sj_options *options, sj_result **result,
                           sj_error *error);

/* Takes the status of the call, and returns it. */
sj_status sj_context_leave(sj_context *context, sj_status status);
