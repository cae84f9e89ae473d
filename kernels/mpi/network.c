/* An sj_network over MPI. It uses only calls that do not block. */
#include "skewjoin/mpi.h"

#include <stdio.h>
#include <stdlib.h>

#include "mpi/await.h"

/* Messages that a rank may have on their way, and that it is ready to receive. A send counts until
 * its receiver has begun to take it, so neither MPI nor the kernel buffers more than these. */
enum { SENDS = 32, RECEIVES = 8, TAG = 0 };
enum { FEW_BYTES = 16 << 10 };

typedef struct {
    sj_network network; /* first: sj_mpi_close casts back */
    MPI_Comm comm;
    MPI_Request gathering, sends[SENDS], receives[RECEIVES];
    void *to_broadcast; /* from rank 0, once it has been gathered there; or NULL */
    int broadcast_size;
    int claimed;
    /* Messages match the receives in the order of their posting, so they are read in a ring. */
    int oldest;
    bool is_lent; /* the oldest receive's buffer is with the caller */
    char outgoing[SENDS][SJ_MESSAGE_BYTES], incoming[RECEIVES][SJ_MESSAGE_BYTES];
    int layout[]; /* of a gather: each rank's count, and then each one's start */
} mpi_network;

static void gather(void *state, const void *own, void *all, const size_t *starts) {
    mpi_network *self = state;
    int *counts = self->layout, *firsts = counts + self->network.ranks;
    for (unsigned rank = 0; rank < self->network.ranks; rank++) {
        counts[rank] = (int)(starts[rank + 1] - starts[rank]);
        firsts[rank] = (int)starts[rank];
    }
    const int size = counts[self->network.rank];
    /* Open MPI's allgather has every rank send to every other. That spreads many bytes evenly over
     * the links, but a few go sooner to rank 0 and back, in two messages for each rank. */
    self->to_broadcast = starts[self->network.ranks] <= FEW_BYTES ? all : NULL;
    self->broadcast_size = (int)starts[self->network.ranks];
    if (self->to_broadcast)
        MPI_Igatherv(own, size, MPI_BYTE, all, counts, firsts, MPI_BYTE, 0, self->comm,
                     &self->gathering);
    else
        MPI_Iallgatherv(own, size, MPI_BYTE, all, counts, firsts, MPI_BYTE, self->comm,
                        &self->gathering);
}

static bool gathered(void *state) {
    mpi_network *self = state;
    if (sj_mpi_is_complete(&self->gathering, MPI_STATUS_IGNORE) && self->to_broadcast) {
        MPI_Ibcast(self->to_broadcast, self->broadcast_size, MPI_BYTE, 0, self->comm,
                   &self->gathering);
        self->to_broadcast = NULL;
    }
    return self->gathering == MPI_REQUEST_NULL;
}

static void *claim(void *state) {
    mpi_network *self = state;
    for (self->claimed = 0; self->claimed < SENDS; self->claimed++)
        if (self->sends[self->claimed] == MPI_REQUEST_NULL)
            return self->outgoing[self->claimed];
    int done = 0;
    MPI_Testany(SENDS, self->sends, &self->claimed, &done, MPI_STATUS_IGNORE);
    return done ? self->outgoing[self->claimed] : NULL;
}

static void send_claimed(void *state, unsigned to, size_t size) {
    mpi_network *self = state;
    /* The reply that a synchronous send asks for would be as long as so short a message. */
    (size <= SJ_LINE ? MPI_Isend : MPI_Issend)(self->outgoing[self->claimed], (int)size, MPI_BYTE,
                                               (int)to, TAG, self->comm,
                                               &self->sends[self->claimed]);
}

static void post_receive(mpi_network *self, int index) {
    MPI_Irecv(self->incoming[index], SJ_MESSAGE_BYTES, MPI_BYTE, MPI_ANY_SOURCE, TAG, self->comm,
              &self->receives[index]);
}

static const void *receive(void *state, unsigned *from, size_t *size) {
    mpi_network *self = state;
    if (self->is_lent) {
        post_receive(self, self->oldest);
        self->oldest = (self->oldest + 1) % RECEIVES;
    }
    MPI_Status status;
    if (!(self->is_lent = sj_mpi_is_complete(&self->receives[self->oldest], &status)))
        return NULL;
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    *from = (unsigned)status.MPI_SOURCE;
    *size = (size_t)count;
    return self->incoming[self->oldest];
}

static sj_status refuse(sj_error *error, sj_status status, const char *message) {
    if (error)
        (void)snprintf(error->message, sizeof error->message, "%s", message);
    return status;
}

static sj_status check(MPI_Comm comm, sj_error *error) {
    int initialised = 0, finalised = 0, is_inter = 0;
    MPI_Initialized(&initialised);
    MPI_Finalized(&finalised);
    if (!initialised || finalised)
        return refuse(error, SJ_INVALID, "MPI is not initialised, or has been finalised");
    if (comm == MPI_COMM_NULL || MPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS || is_inter)
        return refuse(error, SJ_INVALID, "the communicator is null, or is between two groups");
    return SJ_OK;
}

sj_status sj_mpi_open(MPI_Comm comm, sj_network **network, sj_error *error) {
    if (!network)
        return refuse(error, SJ_INVALID, "sj_mpi_open needs a place for the network");
    *network = NULL;
    const sj_status status = check(comm, error);
    if (status != SJ_OK)
        return status;
    int rank = 0, ranks = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    mpi_network *self = malloc(sizeof *self + 2 * (size_t)ranks * sizeof *self->layout);
    int all_have_memory = self != NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    if (MPI_Iallreduce(MPI_IN_PLACE, &all_have_memory, 1, MPI_INT, MPI_MIN, comm, &request) ==
        MPI_SUCCESS)
        sj_mpi_await(&request);
    if (!self || !all_have_memory) {
        free(self);
        return refuse(error, SJ_NO_MEMORY, "a rank has no memory for its message buffers");
    }
    if (MPI_Comm_idup(comm, &self->comm, &request) != MPI_SUCCESS) {
        free(self);
        return refuse(error, SJ_SYSTEM, "MPI cannot duplicate the communicator");
    }
    sj_mpi_await(&request);
    /* After a lost message or rank, ending the run is the only way to leave nobody waiting. */
    MPI_Comm_set_errhandler(self->comm, MPI_ERRORS_ARE_FATAL);
    self->network = (sj_network){(unsigned)rank, (unsigned)ranks, self,         gather,
                                 gathered,       claim,           send_claimed, receive};
    self->oldest = 0;
    self->is_lent = false;
    for (int i = 0; i < SENDS; i++)
        self->sends[i] = MPI_REQUEST_NULL;
    for (int i = 0; i < RECEIVES; i++)
        post_receive(self, i);
    *network = &self->network;
    return SJ_OK;
}

void sj_mpi_close(sj_network *network) {
    mpi_network *self = (mpi_network *)network;
    if (!self)
        return;
    for (int i = 0; i < SENDS; i++)
        sj_mpi_await(&self->sends[i]);
    for (int i = 0; i < RECEIVES; i++)
        if (self->receives[i] != MPI_REQUEST_NULL) {
            MPI_Cancel(&self->receives[i]);
            sj_mpi_await(&self->receives[i]);
        }
    MPI_Comm_free(&self->comm);
    free(self);
}

sj_status sj_mpi_join_tables(sj_context *context, MPI_Comm comm, struct ArrowArrayStream *left,
                             struct ArrowArrayStream *right, const sj_table_options *tables,
                             const sj_options *options, struct ArrowArrayStream *joined,
                             sj_error *error) {
    if (joined)
        *joined = (struct ArrowArrayStream){0};
    sj_network *network = NULL;
    sj_status status = sj_mpi_open(comm, &network, error);
    if (status == SJ_OK)
        status = sj_join_tables_over(context, network, left, right, tables, options, joined, error);
    sj_mpi_close(network);
    return status;
}
