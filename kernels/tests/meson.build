# Sanitizers and emulators slow a program many times over, as leaving out the optimiser does.
instrumented = get_option('b_sanitize') != 'none' or meson.is_cross_build()
slow = instrumented or get_option('optimization') == '0'

test_support = declare_dependency(
  compile_args: [
    '-DINSTRUMENTED=@0@'.format(instrumented.to_int()),
    '-DSLOW_BUILD=@0@'.format(slow.to_int()),
  ],
  link_with: static_library(
    'test_support',
    'columns.c',
    'dice.c',
    'embedded.c',
    'model.c',
    'primitive_cases.c',
    'payloads.c',
    'random_chain.c',
    'random_cluster.c',
    'random_gather.c',
    'random_join.c',
    'thread_ranks.c',
    dependencies: skewjoin_internals,
  ),
  dependencies: skewjoin_internals,
)

tests = {
  'arrow': [],
  'cases': [],
  'cluster': [],
  'interface': [],
  'memory': ['-Wl,--wrap=fopen64', '-Wl,--wrap=madvise'],
  'operator': [],
  'placement': [],
  'primitives': [],
  'random': [],
  'resources': ['-Wl,--wrap=pthread_create', '-Wl,--wrap=hwloc_set_thread_cpubind'],
  'tables': [],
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
if is_variable('skewjoin_mpi_dep')
  executable('mpi_join', 'mpi_join.c', dependencies: skewjoin_mpi_dep)
endif
