/* Waiting for MPI. Its own waits spin, and would take a core from any rank that shares it. */
#pragma once

#include <mpi.h>

#include "base/clock.h"

SJ_INLINE bool sj_mpi_is_complete(MPI_Request *request, MPI_Status *status) {
    int done = 0;
    MPI_Test(request, &done, status);
    return done;
}

SJ_INLINE void sj_mpi_await(MPI_Request *request) {
    for (unsigned polls = 0; !sj_mpi_is_complete(request, MPI_STATUS_IGNORE);)
        sj_sleep_between_polls(&polls);
}
