/* The ranks: the processes that run one join between them, and how they keep in step.
 *
 * No rank may wait for one that has failed. So every collective step begins with an agreement, in
 * which the ranks tell each other their status. All agreements look alike. A rank that fails may
 * therefore skip ahead to any later one, where it meets the others at their next. Once an agreement
 * has failed, every rank knows, and none communicates again. */
#pragma once

#include "base/arena.h"
#include "runtime/job.h"
#include "skewjoin/network.h"

typedef struct {
    const sj_network *network;
    sj_job *job;    /* this rank's; it has no pool */
    bool blameless; /* the job has failed only because another rank said that it had */
    bool failed;    /* an agreement has failed */
    unsigned polls; /* since the last one that found something to do */
    double waited;  /* seconds, so far */
} sj_ranks;

/* False if any rank's job has failed. Every job then has the status and message of the first. */
bool sj_ranks_agree(sj_ranks *ranks);

/* The last agreement of a call. No rank can be cancelled after it has voted. */
bool sj_ranks_conclude(sj_ranks *ranks);

/* For a rank that has failed before it has a job: tells the others, who are waiting for it. Returns
 * the status that all then have, and its message in *error. */
sj_status sj_ranks_decline(const sj_network *network, sj_status status, const sj_error *cause,
                           sj_error *error);

/* What the ranks have given, end to end. Rank r's bytes begin at starts[r]. */
typedef struct {
    char *bytes; /* NULL if the join has failed */
    const size_t *starts;
} sj_shares;

/* Gives every rank the bytes of all, in `arena`. */
sj_shares sj_ranks_share(sj_ranks *ranks, const void *own, size_t size, sj_arena *arena);

/* For a loop that polls the network and has found nothing to do: ticks, and sleeps. The sleeps grow
 * until `polls` is cleared. */
void sj_ranks_pause(sj_ranks *ranks);
