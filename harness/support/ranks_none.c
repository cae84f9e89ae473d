/* A run in one process, where there is nothing to combine. */
#include "support/ranks.h"

// NOLINTBEGIN(readability-non-const-parameter)
void ranks_start(int *argc, char ***argv) {
    (void)argc, (void)argv;
}

void ranks_combine(ranks_operation operation, uint64_t *values, size_t count) {
    (void)operation, (void)values, (void)count;
}
// NOLINTEND(readability-non-const-parameter)

const sj_network *ranks_network(void) {
    return NULL;
}

void ranks_collect(const void *own, size_t size, void *all) {
    memcpy(all, own, size);
}
