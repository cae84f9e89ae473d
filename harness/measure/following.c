#include "measure/following.h"

#include <stdlib.h>

#include "support/fatal.h"
#include "support/ranks.h"

typedef struct {
    const gbench_case *inner;
    uint64_t number; /* counts from 1 */
} led_case;

/* The leader's number, on every rank. The others pass 0. */
static uint64_t announce(uint64_t number) {
    ranks_combine(RANKS_MAX, &number, 1);
    return number;
}

static double run(void *state) {
    const led_case *self = state;
    announce(self->number);
    return self->inner->run(self->inner->state);
}

static void check(void *state) {
    const gbench_case *inner = ((const led_case *)state)->inner;
    inner->check(inner->state);
}

gbench_case *lead_cases(const gbench_case *cases, size_t count) {
    gbench_case *led = must(calloc(count, sizeof *led + sizeof(led_case)));
    led_case *states = (led_case *)(led + count);
    for (size_t i = 0; i < count; i++) {
        states[i] = (led_case){&cases[i], i + 1};
        led[i] = (gbench_case){cases[i].name, cases[i].iterations, run, check, &states[i]};
    }
    return led;
}

void dismiss_followers(gbench_case *led) {
    announce(0);
    free(led);
}

void follow_cases(const gbench_case *cases) {
    for (uint64_t number = 0; (number = announce(0));) {
        const gbench_case *named = &cases[number - 1];
        named->run(named->state);
        named->check(named->state);
    }
}
