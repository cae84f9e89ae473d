project(
  'skewjoin',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
# Fused multiply-adds would make schedules, and so counted figures, differ between CPUs.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', language: 'c')

# Structs are designed so that zero is each field's default.
add_project_arguments('-Wno-missing-field-initializers', language: 'c')

if get_option('fuzzer')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

subdir('kernels')
subdir('harness')

cmocka = dependency('cmocka', required: get_option('tests').disable_auto_if(meson.is_subproject()))
if cmocka.found()
  subdir('kernels/tests')
  if is_variable('harness_dep')
    subdir('harness/tests')
  endif
endif

if get_option('wheel')
  subdir('scripts')
endif
