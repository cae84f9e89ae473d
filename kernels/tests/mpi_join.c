/* A program for mpirun, which check-install.sh builds against the installed libskewjoin-mpi. It
 * exits with 0 if the ranks' shares of a join have the right strings between them. */
#include <skewjoin/mpi.h>

#include "small_table.h"

int main(int argc, char **argv) {
    int rank = 0, ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    rank_tables own;
    open_rank_tables(&own, (unsigned)rank);
    sj_context *context = NULL;
    sj_context_create(NULL, &context, NULL);
    const sj_table_options names = {(const char *[]){"k"}, .keys = 1};
    struct ArrowArrayStream joined;
    sj_error error;
    if (sj_mpi_join_tables(context, MPI_COMM_WORLD, &own.streams[0], &own.streams[1], &names, NULL,
                           &joined, &error) != SJ_OK)
        puts(error.message);
    sj_context_destroy(context);

    char text[256] = "";
    describe_right_strings(&joined, text);
    int matches = 0;
    for (const char *rest = text; (rest = strstr(rest, "yy,")); rest++)
        matches++;
    MPI_Allreduce(MPI_IN_PLACE, &matches, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return matches != 2 * ranks;
}
