#include "runtime/ranks.h"

#include "base/clock.h"

void sj_ranks_pause(sj_ranks *ranks) {
    const double began = sj_now();
    sj_job_tick_if_due(ranks->job);
    sj_sleep_between_polls(&ranks->polls);
    ranks->waited += sj_now() - began;
}

static void gather(sj_ranks *ranks, const void *own, void *all, const size_t *starts) {
    const sj_network *network = ranks->network;
    network->gather(network->state, own, all, starts);
    for (ranks->polls = 0; !network->gathered(network->state);)
        sj_ranks_pause(ranks);
}

typedef struct {
    uint32_t status;
    uint32_t size; /* of what the rank is about to share */
} vote;

/* Gives every rank's job the outcome of rank `culprit`. */
static void adopt_failure(sj_ranks *ranks, unsigned culprit, sj_status status, size_t *starts) {
    const unsigned count = ranks->network->ranks;
    sj_outcome *outcome = &ranks->job->outcome;
    for (unsigned rank = 0; rank <= count; rank++)
        starts[rank] = rank > culprit ? sizeof(sj_error) : 0;
    sj_error cause;
    gather(ranks, &outcome->error, &cause, starts);
    outcome->status = sj_refuse(&outcome->error, status, "rank %u: %s", culprit, cause.message);
    ranks->failed = true;
}

/* An agreement. If it succeeds, `starts` are the running totals of the ranks' sizes. */
static bool hold_vote(sj_ranks *ranks, size_t size, size_t *starts) {
    if (ranks->failed)
        return false;
    const unsigned count = ranks->network->ranks;
    const vote own = {ranks->blameless ? SJ_OK : ranks->job->outcome.status,
                      (uint32_t)sj_min(size, UINT32_MAX)};
    vote votes[count];
    for (unsigned rank = 0; rank <= count; rank++)
        starts[rank] = rank * sizeof own;
    gather(ranks, &own, votes, starts);
    for (unsigned rank = 0; rank < count; rank++) {
        if (votes[rank].status != SJ_OK) {
            adopt_failure(ranks, rank, (sj_status)votes[rank].status, starts);
            return false;
        }
        starts[rank + 1] = starts[rank] + votes[rank].size;
    }
    return true;
}

bool sj_ranks_agree(sj_ranks *ranks) {
    size_t starts[ranks->network->ranks + 1];
    return hold_vote(ranks, 0, starts);
}

/* The first agreement may be a long wait, during which a rank can be cancelled. All the ranks then
 * come to the second together. */
bool sj_ranks_conclude(sj_ranks *ranks) {
    sj_ranks_agree(ranks);
    ranks->job->on_tick = NULL;
    return sj_ranks_agree(ranks);
}

sj_status sj_ranks_decline(const sj_network *network, sj_status status, const sj_error *cause,
                           sj_error *error) {
    sj_job job = {.outcome = {status, *cause}};
    sj_ranks_agree(&(sj_ranks){network, &job});
    return sj_refuse(error, job.outcome.status, "%s", job.outcome.error.message);
}

sj_shares sj_ranks_share(sj_ranks *ranks, const void *own, size_t size, sj_arena *arena) {
    const unsigned count = ranks->network->ranks;
    size_t starts[count + 1];
    if (!hold_vote(ranks, size, starts))
        return (sj_shares){0};
    if (starts[count] > INT32_MAX)
        sj_fail(&ranks->job->outcome, SJ_INVALID,
                "the ranks cannot share 2 GiB or more to plan on");
    size_t *kept = sj_arena_allocate(arena, sizeof starts);
    char *all =
        sj_failed(&ranks->job->outcome) ? NULL : sj_arena_allocate(arena, starts[count] + 1);
    if (!sj_ranks_agree(ranks) || !kept || !all)
        return (sj_shares){0};
    gather(ranks, own, all, starts);
    return (sj_shares){all, memcpy(kept, starts, sizeof starts)};
}
