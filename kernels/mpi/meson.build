mpi = dependency('mpi', language: 'c', required: get_option('mpi').disable_auto_if(meson.is_subproject()))
if not mpi.found() or meson.is_cross_build()
  subdir_done()
endif

libskewjoin_mpi = both_libraries(
  'skewjoin-mpi',
  'network.c',
  include_directories: private_headers,
  dependencies: mpi,
  link_with: libskewjoin.get_shared_lib(),
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: install_library,
)
if install_library
  install_headers('../include/skewjoin/mpi.h', subdir: 'skewjoin')
  import('pkgconfig').generate(
    libskewjoin_mpi,
    description: 'Joins of tables that lie on the ranks of an MPI communicator',
    libraries: [libskewjoin, mpi],
  )
endif

# Like skewjoin_dep, it leaves nothing to be found at run time but MPI itself.
skewjoin_mpi_dep = declare_dependency(
  link_with: static_library(
    'mpi_network',
    objects: libskewjoin_mpi.get_static_lib().extract_all_objects(recursive: true),
  ),
  dependencies: [skewjoin_dep, mpi],
)
meson.override_dependency('skewjoin-mpi', skewjoin_mpi_dep)
