/* Seeded random joins and chains against the model. SKEWJOIN_CASES sets how many. */
#include "tests/random_join.h"
#include "tests/testing.h"

static void run_cases(__typeof__(random_join) *run, size_t one_in, size_t most_rows) {
    const char *asked = getenv("SKEWJOIN_CASES");
    const size_t cases = (asked ? strtoul(asked, NULL, 10) : 2000) / one_in;
    sj_context *context = new_context((sj_context_options){0});
    for (uint64_t seed = 0; seed < cases; seed++) {
        uint8_t bytes[RANDOM_JOIN_BYTES];
        uint64_t state = (seed + most_rows * 1000003) * UINT64_C(0xD6E8FEB86659FD93);
        for (size_t i = 0; i < sizeof bytes; i++) {
            state = (state ^ state >> 32) * UINT64_C(0xD6E8FEB86659FD93) + 1;
            bytes[i] = (uint8_t)(state >> 56);
        }
        const char *fault = run(context, bytes, sizeof bytes, most_rows);
        if (fault)
            fail_msg("seed %zu: %s", (size_t)seed, fault);
    }
    sj_context_destroy(context);
}

static void small_joins_match_the_model(void **state) {
    (void)state;
    run_cases(random_join, 1, 3000);
}

static void larger_joins_match_the_model(void **state) {
    (void)state;
    run_cases(random_join, 20, 60000);
}

static void chains_match_the_model(void **state) {
    (void)state;
    run_cases(random_chain, 3, 1500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_joins_match_the_model),
        cmocka_unit_test(larger_joins_match_the_model),
        cmocka_unit_test(chains_match_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
