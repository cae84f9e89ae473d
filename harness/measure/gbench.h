/* A C interface to Google Benchmark, which is a C++ library. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *name;
    unsigned iterations; /* of each repetition */
    /* One iteration. Returns its own measure of the seconds taken. */
    double (*run)(void *state);
    /* After each iteration, with the clocks stopped. May be NULL. */
    void (*check)(void *state);
    void *state;
} gbench_case;

/* If `interleave`, repetitions run in random order, so that a change in the machine's speed affects
 * all cases alike. */
void gbench_start(char *program, bool interleave);

/* Called before each repetition of cases[index]. */
typedef void gbench_hook(void *state, size_t index);

/* Returns the JSON report, to be freed. */
char *gbench_run(const gbench_case *cases, size_t count, unsigned repetitions, gbench_hook *before,
                 void *state);

#ifdef __cplusplus
}
#endif
