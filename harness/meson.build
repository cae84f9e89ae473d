wanted = get_option('harness').disable_auto_if(meson.is_subproject())
harness_deps = [
  dependency('benchmark', version: '>=1.6.1', required: wanted),
  dependency('jansson', version: '>=2.13', required: wanted),
  dependency('jemalloc', version: '>=5.0', required: wanted),
  dependency('zlib', version: '>=1.2.9', required: wanted),
]
foreach dep : harness_deps
  if not dep.found()
    subdir_done()
  endif
endforeach
if not add_languages('cpp', native: false, required: wanted)
  subdir_done()
endif
harness_deps += [skewjoin_internals, cc.find_library('m')]

commit = vcs_tag(
  command: ['git', 'describe', '--always', '--dirty', '--abbrev=12', '--exclude=*'],
  input: 'commit.h.in',
  output: 'commit.h',
  fallback: 'unknown',
)

harness = static_library(
  'harness',
  'support/allocator.c',
  'support/fatal.c',
  'support/interruption.c',
  'support/parallel.c',
  'support/standard_output.c',
  'cells/axes.c',
  'cells/key_types.c',
  'cells/presets.c',
  'cells/scenarios.c',
  'workloads/oracle.c',
  'workloads/payloads.c',
  'workloads/workload.c',
  'workloads/zipf.c',
  'command_line/options.c',
  'command_line/sweep.c',
  'measure/across_ranks.c',
  'measure/figures.c',
  'measure/following.c',
  'measure/gbench.cc',
  'measure/timing.c',
  'measure/trial.c',
  'measure/yardstick.c',
  'output/console.c',
  'output/explain.c',
  'output/export.c',
  'output/join_entries.c',
  'output/out_file.c',
  'output/record.c',
  'run/machine_limits.c',
  'run/run_kernels.c',
  'run/run_sweep.c',
  '../kernels/tests/primitive_cases.c',
  commit,
  c_args: [
    '-DCOMPILER="@0@ @1@"'.format(cc.get_id(), cc.version()),
    '-DBUILD_TYPE="@0@"'.format(get_option('buildtype')),
  ],
  dependencies: harness_deps,
)
on_any_ranks = declare_dependency(
  link_with: harness,
  include_directories: '.',
  dependencies: harness_deps,
)
harness_dep = declare_dependency(sources: files('support/ranks_none.c'), dependencies: on_any_ranks)
bench = executable('skewjoin-bench', 'main.c', dependencies: harness_dep, install: true)
if is_variable('skewjoin_mpi_dep')
  harness_mpi_dep = declare_dependency(
    sources: files('support/ranks_mpi.c'),
    dependencies: [on_any_ranks, skewjoin_mpi_dep],
  )
  executable('skewjoin-bench-mpi', 'main.c', dependencies: harness_mpi_dep, install: true)
endif

benchmark(
  'probing',
  executable('probing', 'probing.c', dependencies: harness_dep),
  timeout: 0,
  verbose: true,
)
foreach name, preset : {'sweep': 'quick', 'kernels': 'kernels'}
  benchmark(
    name,
    bench,
    args: ['--preset', preset, '--out', meson.project_build_root() / name + '.json'],
    timeout: 0,
    verbose: true,
  )
endforeach
