hwloc = dependency('hwloc', version: '>=2.0')
kernel_deps = [hwloc, dependency('threads'), cc.find_library('m')]
foreach header : ['simde/arm/neon.h', 'xxhash.h']
  cc.has_header(header, required: true)
endforeach

public_headers = include_directories('include')
private_headers = include_directories('.', 'include')
# A short loop can be 70% slower across a cache line. Aligned, it keeps its speed when other code
# moves, so comparing two revisions blames only what changed. The primitives align their functions
# only, since padding before its inner loop would slow `insert`.
aligned = ['-falign-functions=64']
kernel_args = aligned + ['-falign-loops=64', '-DSJ_VERSION="@0@"'.format(meson.project_version())]

# As a subproject the parent's build type would apply, and a debug parent would get slow joins.
optimised = meson.is_subproject() ? ['optimization=3'] : []

# The one template, compiled for each instruction set. Nothing else gets these flags, so the
# library runs on any CPU of its architecture.
isa_args = {'scalar': ['-fno-tree-vectorize', '-fno-tree-slp-vectorize']}
if host_machine.cpu_family() == 'x86_64'
  isa_args += {'avx2': ['-DSJ_FOR_AVX2', '-mavx2', '-mbmi', '-mbmi2', '-mpopcnt']}
elif host_machine.cpu_family() == 'aarch64'
  isa_args += {'neon': ['-DSJ_FOR_NEON']}
endif
isa_objects = []
foreach isa, args : isa_args
  isa_objects += static_library(
    'primitives_' + isa,
    'simd/primitives.c',
    c_args: aligned + args,
    include_directories: private_headers,
    gnu_symbol_visibility: 'hidden',
    override_options: optimised,
    pic: true,
  ).extract_all_objects(recursive: false)
endforeach

kernel_sources = files(
  'api/call.c',
  'api/chain.c',
  'api/cluster.c',
  'api/context.c',
  'api/cursor.c',
  'api/export.c',
  'api/gather.c',
  'api/guard.c',
  'api/join.c',
  'api/names.c',
  'api/operator.c',
  'api/request.c',
  'api/result.c',
  'api/tables.c',
  'arrow/cast.c',
  'arrow/export.c',
  'arrow/extension.c',
  'arrow/flatten.c',
  'arrow/import.c',
  'arrow/read.c',
  'arrow/source.c',
  'arrow/type.c',
  'base/arena.c',
  'base/error.c',
  'base/lock.c',
  'base/memory.c',
  'base/pages.c',
  'base/quota.c',
  'cluster/arrivals.c',
  'cluster/network_transport.c',
  'cluster/replicas.c',
  'cluster/roll_call.c',
  'cluster/streams.c',
  'cluster/wire.c',
  'drivers/chain.c',
  'drivers/exchanged.c',
  'drivers/exchanged_plan.c',
  'drivers/intermediate.c',
  'drivers/shared.c',
  'drivers/shared_hash.c',
  'drivers/shared_partners.c',
  'drivers/shared_plan.c',
  'drivers/shared_radix.c',
  'drivers/shared_table.c',
  'exchange/audit.c',
  'exchange/popular.c',
  'exchange/replica_limit.c',
  'exchange/route.c',
  'exchange/router.c',
  'exchange/sampling.c',
  'exchange/schedule.c',
  'exchange/send.c',
  'exchange/strategy.c',
  'exchange/survey.c',
  'exchange/thread_transport.c',
  'exchange/trial.c',
  'exchange/weigh.c',
  'gather/arrange.c',
  'gather/column.c',
  'gather/dictionary.c',
  'gather/gather.c',
  'gather/locate.c',
  'gather/naming.c',
  'gather/pack.c',
  'gather/sort.c',
  'gather/string_chunks.c',
  'gather/strings.c',
  'gather/unpack.c',
  'gather/values.c',
  'index/filter.c',
  'index/index.c',
  'join/cursor.c',
  'join/local.c',
  'join/lookup.c',
  'join/marks.c',
  'join/merge.c',
  'join/partners.c',
  'join/rule.c',
  'join/scan.c',
  'join/session.c',
  'join/sink.c',
  'join/table.c',
  'join/team.c',
  'join/tuning.c',
  'keys/codec.c',
  'keys/compare.c',
  'keys/dictionaries.c',
  'keys/encode.c',
  'keys/measure.c',
  'keys/records.c',
  'keys/sample.c',
  'keys/substitute.c',
  'keys/text.c',
  'partition/partitioner.c',
  'partition/reader.c',
  'partition/sort.c',
  'payload/payload.c',
  'payload/store.c',
  'profile/census.c',
  'profile/findings.c',
  'profile/forecast.c',
  'profile/profile.c',
  'runtime/job.c',
  'runtime/pool.c',
  'runtime/ranks.c',
  'runtime/topology.c',
  'simd/dispatch.c',
)

# Each is exchange/NAME.c, which defines sj_plan_NAME.
strategies = ['naive', 'hybrid', 'remapped', 'split', 'broadcast', 'prpd', 'adaptive']
rows = []
foreach name : strategies
  kernel_sources += files('exchange' / name + '.c')
  rows += 'X(@0@)'.format(name)
endforeach
configure_file(
  input: 'exchange/strategy_list.h.in',
  output: 'strategy_list.h',
  configuration: {'STRATEGIES': ' '.join(rows)},
)

# A wheel links the library into its binaries and ships nothing else of it.
install_library = not get_option('wheel') and not meson.is_subproject()
libskewjoin = both_libraries(
  'skewjoin',
  kernel_sources,
  objects: isa_objects,
  c_args: kernel_args,
  include_directories: private_headers,
  dependencies: kernel_deps,
  gnu_symbol_visibility: 'hidden',
  override_options: optimised,
  version: meson.project_version(),
  install: install_library,
)
if install_library
  install_headers(
    'include/skewjoin/arrow.h',
    'include/skewjoin/network.h',
    'include/skewjoin/operator.h',
    'include/skewjoin/skewjoin.h',
    'include/skewjoin/tables.h',
    subdir: 'skewjoin',
  )
  import('pkgconfig').generate(libskewjoin, description: 'SIMD in-memory join kernels')
endif

skewjoin_dep = declare_dependency(
  include_directories: public_headers,
  link_with: libskewjoin.get_static_lib(),
  dependencies: kernel_deps,
)
meson.override_dependency('skewjoin', skewjoin_dep)

# For the tests and the harness, which also exercise single primitives.
skewjoin_internals = declare_dependency(
  include_directories: private_headers,
  dependencies: skewjoin_dep,
)

subdir('mpi')
