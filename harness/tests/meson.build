test('generators', executable('test_generators', 'test_generators.c', dependencies: [harness_dep, cmocka]))
test(
  'allocator',
  executable(
    'test_allocator',
    'test_allocator.c',
    link_args: '-Wl,--wrap=mallctl',
    dependencies: [harness_dep, cmocka],
  ),
)

# skewjoin-bench on a library that gets one pair wrong. scripts/tests checks that it notices.
executable(
  'skewjoin-bench-faulty',
  '../main.c',
  'faulty_join.c',
  link_args: '-Wl,--wrap=sj_join',
  dependencies: harness_dep,
)

if is_variable('harness_mpi_dep')
  executable(
    'skewjoin-bench-mpi-faulty',
    '../main.c',
    'faulty_rank.c',
    link_args: '-Wl,--wrap=sj_cluster_join',
    dependencies: harness_mpi_dep,
  )
endif
