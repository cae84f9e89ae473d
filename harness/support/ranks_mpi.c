/* A run on the ranks of MPI_COMM_WORLD. They sleep while they wait, since they may share cores. */
#include "support/ranks.h"

#include <stdio.h>
#include <stdlib.h>

#include "mpi/await.h"
#include "skewjoin/mpi.h"
#include "support/fatal.h"

static sj_network *network;

static void stop(void) {
    sj_mpi_close(network);
    MPI_Finalize();
}

void ranks_start(int *argc, char ***argv) {
    int provided = 0;
    sj_error error;
    MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
    if (sj_mpi_open(MPI_COMM_WORLD, &network, &error) != SJ_OK)
        die(EXIT_WRONG, "%s", error.message);
    (void)atexit(stop);
    if (!ranks_is_leader() && !freopen("/dev/null", "w", stdout))
        die(EXIT_WRONG, "cannot open /dev/null");
}

const sj_network *ranks_network(void) {
    return network;
}

void ranks_combine(ranks_operation operation, uint64_t *values, size_t count) {
    const MPI_Op operations[] = {
        [RANKS_SUM] = MPI_SUM, [RANKS_MAX] = MPI_MAX, [RANKS_OR] = MPI_BOR};
    /* In place, Open MPI would send a long array through one rank's link several times over. */
    void *own = memcpy(must(malloc(count * sizeof *values)), values, count * sizeof *values);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(own, values, (int)count, MPI_UINT64_T, operations[operation], MPI_COMM_WORLD,
                   &request);
    sj_mpi_await(&request);
    free(own);
}

void ranks_collect(const void *own, size_t size, void *all) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(own, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, MPI_COMM_WORLD, &request);
    sj_mpi_await(&request);
}
