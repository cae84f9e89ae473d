python = import('python').find_installation(pure: false)
python.extension_module(
  '_native',
  'native/cluster.c',
  'native/describe.c',
  'native/inputs.c',
  'native/module.c',
  'native/operator.c',
  'native/results.c',
  'native/run.c',
  'native/signals.c',
  'native/tables.c',
  dependencies: [skewjoin_internals, python.dependency()],
  subdir: 'skewjoin',
  install: true,
)
if is_variable('skewjoin_mpi_dep')
  python.extension_module(
    '_mpi',
    'native/mpi.c',
    dependencies: [skewjoin_internals, skewjoin_mpi_dep, python.dependency()],
    subdir: 'skewjoin',
    install: true,
  )
endif
install_subdir(
  'skewjoin',
  install_dir: python.get_install_dir(),
  exclude_directories: [
    '__pycache__',
    'advisor/__pycache__',
    'libraries/__pycache__',
    'peers/__pycache__',
    'regression/__pycache__',
    'report/__pycache__',
    'whole/__pycache__',
  ],
)
