/* Google Benchmark for C. */
#pragma once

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

void gbench_start(char *program);

/* Runs the cases' repetitions in random order, so that drift falls on all alike. Returns the JSON
 * report, to be freed. */
char *gbench_run(const gbench_case *cases, size_t count, unsigned repetitions);

#ifdef __cplusplus
}
#endif
