/* A context: the threads, topology and retained memory that calls share. It runs one call at a
 * time. */
#pragma once

#include "base/lock.h"
#include "join/tuning.h"
#include "runtime/pool.h"

struct sj_context {
    sj_memory *memory;
    sj_caches caches;
    uint64_t hash_mask; /* see sj_codec_goal */
    sj_lock lock;
    int cancel_state; /* the lock holder's pthread cancel state, to be restored */
    sj_topology topology;
    sj_pool pool;
};

/* Waits for the context to be free, and renews its threads and topology if the process has forked
 * or its CPUs have changed. `output` is the address of the pointer that the call will set; it is
 * cleared. */
sj_status sj_context_enter(sj_context *context, const sj_options *options, void *output,
                           sj_error *error);

/* Frees the context for the next call. Returns `status`, which is that of this call. */
sj_status sj_context_leave(sj_context *context, sj_status status);
