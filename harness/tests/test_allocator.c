/* Tests that the allocator never gives jemalloc's default hook an arena that is still being
 * created, which crashes jemalloc 5.0 to 5.2. Linking with --wrap=mallctl lets any version check
 * this. */
#include <jemalloc/jemalloc.h>
#include <string.h>

#include "support/allocator.h"
#include "tests/testing.h"

static extent_hooks_t *default_hooks, checked_hooks;
static unsigned finished_arenas, extents, extents_of_unfinished_arenas;

static void *checked_alloc(extent_hooks_t *hooks, void *address, size_t size, size_t alignment,
                           bool *zero, bool *commit, unsigned index) {
    (void)hooks;
    extents++;
    extents_of_unfinished_arenas += index >= finished_arenas;
    return default_hooks->alloc(default_hooks, address, size, alignment, zero, commit, 0);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
int __real_mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);

int __wrap_mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size) {
    size_t size = sizeof finished_arenas;
    const int status = __real_mallctl(name, old, old_size, new, new_size);
    assert_int_equal(__real_mallctl("arenas.narenas", &finished_arenas, &size, NULL, 0), 0);
    if (strcmp(name, "arena.0.extent_hooks") == 0) {
        default_hooks = *(extent_hooks_t **)old;
        checked_hooks = *default_hooks;
        checked_hooks.alloc = checked_alloc;
        *(extent_hooks_t **)old = &checked_hooks;
    }
    return status;
}
// NOLINTEND(bugprone-reserved-identifier)

static void the_default_hook_sees_only_finished_arenas(void **state) {
    (void)state;
    allocator_start();
    bulk_free(bulk_allocate(8 << 20));
    assert_int_not_equal(extents, 0);
    assert_int_equal(extents_of_unfinished_arenas, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_hook_sees_only_finished_arenas)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
