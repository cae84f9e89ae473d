/* Each vector primitive against its scalar reference, and the hash against patterned keys. */
#include "base/hash.h"
#include "tests/primitive_cases.h"
#include "tests/testing.h"

static uint64_t digest_of(sj_isa isa, const primitive_case *what, size_t width, size_t n) {
    enum { BATCHES = 4 };
    fixture *data = fixture_create(sj_primitives_for(isa), width, n, BATCHES, n);
    assert_non_null(data);
    uint64_t digest = 0;
    for (size_t batch = 0; batch < BATCHES; batch++) {
        fixture_run(data, what, batch);
        digest = digest * 31 + fixture_digest(data);
    }
    fixture_destroy(data);
    return digest;
}

static void vectors_match_the_reference(void **state) {
    (void)state;
    if (sj_primitives_for(SJ_ISA_AUTO)->isa == SJ_ISA_SCALAR)
        skip();
    for (const primitive_case *what = PRIMITIVE_CASES; what->name; what++)
        for (size_t width = 4; width <= (what->keys ? 8U : 4U); width += 4)
            for (size_t n = 0; n <= SJ_BATCH; n += n < 34 || n > SJ_BATCH - 4 ? 1 : 141)
                if (digest_of(SJ_ISA_AUTO, what, width, n) !=
                    digest_of(SJ_ISA_SCALAR, what, width, n))
                    fail_msg("%s differs at width %zu, n = %zu", what->name, width, n);
}

static void the_architecture_has_its_vector_code(void **state) {
    (void)state;
#ifdef __aarch64__
    assert_int_equal(sj_primitives_for(SJ_ISA_AUTO)->isa, SJ_ISA_NEON);
    assert_false(sj_isa_available(SJ_ISA_AVX2));
#else
    assert_false(sj_isa_available(SJ_ISA_NEON));
#endif
    assert_true(sj_isa_available(SJ_ISA_SCALAR));
}

/* The hash decides which worker gets a row, so a change between machines or releases would change
 * the recorded loads. */
static void the_hash_is_fixed(void **state) {
    (void)state;
    assert_int_equal(sj_mix32(123456789), 0x12647BE0);
    assert_int_equal(sj_mix64(UINT64_C(0x0123456789ABCDEF)), UINT64_C(0xAB8AE8E3D5113345));
}

static void patterned_keys_spread_over_partitions_and_workers(void **state) {
    (void)state;
    enum { KEYS = 1 << 16, WAYS = 16, EVEN = KEYS / WAYS / WAYS };
    for (size_t width = 4; width <= 8; width += 4)
        for (unsigned shift = 0; shift + 16 <= 8 * width; shift++) {
            const uint64_t strides[] = {1, 1000, 832040, (UINT64_C(1) << 32) + 1};
            for (size_t s = 0; s < (shift ? 1 : SJ_COUNT(strides)); s++) {
                size_t counts[WAYS][WAYS] = {{0}};
                for (uint64_t i = 0; i < KEYS; i++) {
                    const uint64_t key = i * strides[s] << shift;
                    const uint32_t top =
                        sj_high_bits(width == 8 ? sj_mix64(key) : sj_mix32((uint32_t)key), width);
                    counts[sj_scale(top, 1, WAYS)][sj_worker_of(top, WAYS)]++;
                }
                for (size_t cell = 0; cell < (size_t)WAYS * WAYS; cell++)
                    assert_in_range(counts[cell / WAYS][cell % WAYS], EVEN * 2 / 3, EVEN * 4 / 3);
            }
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vectors_match_the_reference),
        cmocka_unit_test(the_architecture_has_its_vector_code),
        cmocka_unit_test(the_hash_is_fixed),
        cmocka_unit_test(patterned_keys_spread_over_partitions_and_workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
