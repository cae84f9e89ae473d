python = import('python').find_installation(pure: false)
python.extension_module(
  '_native',
  'skewjoin/_native.c',
  dependencies: [skewjoin_dep, python.dependency()],
  subdir: 'skewjoin',
  install: true,
)
install_subdir(
  'skewjoin',
  install_dir: python.get_install_dir(),
  exclude_files: ['_native.c'],
  exclude_directories: ['__pycache__', 'peers/__pycache__', 'report/__pycache__'],
)
