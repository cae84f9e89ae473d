/* Tests the random sources behind the workloads. scripts/tests checks the workloads themselves. */
#include <math.h>

#include "tests/testing.h"
#include "workloads/zipf.h"

static void zipf_follows_its_law(void **state) {
    (void)state;
    enum { RANKS = 100000, DRAWS = 2000000, DOUBLINGS = 18 };
    static zipf ranks;
    for (unsigned quarters = 0; quarters <= 8; quarters++) {
        double expected[DOUBLINGS] = {0}, drawn[DOUBLINGS] = {0}, total = 0;
        for (size_t rank = 0; rank < RANKS; rank++) {
            const double weight = pow((double)rank + 1, quarters / -4.0);
            expected[sj_bit_width(rank)] += weight;
            total += weight;
        }
        zipf_init(&ranks, RANKS, quarters / 4.0);
        for (size_t i = 0; i < DRAWS; i++) {
            const uint32_t rank = zipf_draw(&ranks, random_at(7, i));
            assert_true(rank < RANKS);
            drawn[sj_bit_width(rank)]++;
        }
        for (size_t d = 0; d < DOUBLINGS; d++) {
            const double mean = expected[d] / total * DRAWS;
            assert_true(fabs(drawn[d] - mean) <= 5 * sqrt(mean));
        }
    }
}

static void permutations_hit_every_number_once(void **state) {
    (void)state;
    for (size_t n = 1; n < 70000; n += n < 40 ? 1 : n) {
        bool *seen = calloc(n, sizeof *seen);
        assert_non_null(seen);
        for (uint32_t i = 0; i < n; i++) {
            const uint32_t to = permute(i, n, scramble(n));
            assert_true(to < n && !seen[to]);
            seen[to] = true;
        }
        free(seen);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zipf_follows_its_law),
        cmocka_unit_test(permutations_hit_every_number_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
