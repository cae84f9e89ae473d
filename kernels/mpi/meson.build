# A cross build would find the build machine's MPI.
wanted = get_option('mpi').disable_auto_if(meson.is_subproject() or meson.is_cross_build())
mpi = dependency('mpi', language: 'c', required: wanted)
if not mpi.found()
  subdir_done()
endif

mpi_network = static_library(
  'mpi_network',
  'network.c',
  include_directories: private_headers,
  dependencies: mpi,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
if install_library
  libskewjoin_mpi = both_libraries(
    'skewjoin-mpi',
    objects: mpi_network.extract_all_objects(recursive: false),
    dependencies: mpi,
    link_with: libskewjoin.get_shared_lib(),
    version: meson.project_version(),
    install: true,
  )
  install_headers('../include/skewjoin/mpi.h', subdir: 'skewjoin')
  import('pkgconfig').generate(
    libskewjoin_mpi,
    description: 'Joins of tables that lie on the ranks of an MPI communicator',
    libraries: [libskewjoin, mpi],
  )
endif

# Like skewjoin_dep, it leaves nothing to be found at run time but MPI itself.
skewjoin_mpi_dep = declare_dependency(link_with: mpi_network, dependencies: [skewjoin_dep, mpi])
meson.override_dependency('skewjoin-mpi', skewjoin_mpi_dep)
