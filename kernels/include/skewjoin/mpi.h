/* libskewjoin-mpi: joining tables whose rows lie on the ranks of an MPI communicator.
 * docs/cluster.md is the manual. */
#ifndef SKEWJOIN_MPI_H
#define SKEWJOIN_MPI_H

#include <mpi.h>

#include "skewjoin/network.h"

#ifdef __cplusplus
extern "C" {
#endif

/* sj_join_tables, called by every rank of `comm` with its own rows. Each gets a share of the
 * result. If one rank fails, all return its status and message. */
SJ_API sj_status sj_mpi_join_tables(sj_context *context, MPI_Comm comm,
                                    struct ArrowArrayStream *left, struct ArrowArrayStream *right,
                                    const sj_table_options *tables, const sj_options *options,
                                    struct ArrowArrayStream *joined, sj_error *error);

/* A network for any number of calls of sj_join_tables_over, on a duplicate of `comm`. Every rank
 * must open it, and close it before MPI_Finalize. Closing NULL does nothing. */
SJ_API sj_status sj_mpi_open(MPI_Comm comm, sj_network **network, sj_error *error);
SJ_API void sj_mpi_close(sj_network *network);

#ifdef __cplusplus
}
#endif
#endif
