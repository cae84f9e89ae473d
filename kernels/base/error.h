/* Reporting a failure: to the caller, or among the threads of a join. */
#pragma once

#include <stdatomic.h>

#include "base/base.h"

/* Writes the message, if `error` is not NULL, and returns `status`. */
sj_status sj_refuse(sj_error *error, sj_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds to the message, as far as it fits. */
void sj_error_append(sj_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The status of one join, shared by its threads. The first failure wins. Threads notice it between
 * batches and stop, so the code in between need not pass statuses up. */
typedef struct {
    _Atomic sj_status status;
    sj_error error;
} sj_outcome;

/* Fails the join with this status and message, unless it has failed already. Returns false, for
 * the caller to pass on. */
bool sj_fail(sj_outcome *outcome, sj_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

SJ_INLINE bool sj_failed(sj_outcome *outcome) {
    return atomic_load_explicit(&outcome->status, memory_order_relaxed) != SJ_OK;
}
