test_support = declare_dependency(
  link_with: static_library(
    'test_support',
    'columns.c',
    'model.c',
    'primitive_cases.c',
    'random_join.c',
    dependencies: skewjoin_internals,
  ),
  dependencies: skewjoin_internals,
)

tests = {
  'cases': [],
  'interface': [],
  'placement': [],
  'primitives': [],
  'random': [],
  'resources': ['-Wl,--wrap=pthread_create', '-Wl,--wrap=hwloc_set_thread_cpubind'],
}
foreach name, link_args : tests
  program = executable(
    'test_' + name,
    'test_@0@.c'.format(name),
    link_args: link_args,
    dependencies: [test_support, cmocka],
  )
  test(name, program, timeout: 600)
endforeach

if get_option('fuzzer')
  executable('fuzz_join', 'fuzz_join.c', link_args: '-fsanitize=fuzzer', dependencies: test_support)
else
  # Compiled all the same, so that it cannot rot.
  static_library('fuzz_join', 'fuzz_join.c', dependencies: test_support)
endif
