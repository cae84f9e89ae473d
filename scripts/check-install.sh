# Installs skewjoin in each way that the docs offer, outside the checkout, and tests each.
#   bash scripts/check-install.sh [library] [python] [conda]
# It installs the last commit, not the working tree. The default is library and python, since the
# conda check needs micromamba.
# shellcheck shell=bash
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet . "$work/source"
cd "$work"

# Extract the first C example of docs/c-api.md, which is valid C++ too.
awk '/^```c$/ { inside = !seen++; next } /^```/ { inside = 0 } inside' source/docs/c-api.md >example.c
cp example.c example.cc

expect_example() { [ "$("$@" | wc -l)" = 4 ] || fail "$* did not print the example's four pairs."; }

expect_public_names_only() {
    local foreign
    foreign=$(nm --extern-only --defined-only "$@" | awk 'NF == 3 && $3 !~ /^sj_/')
    [ -z "$foreign" ] || fail "${*: -1} exports other names than sj_ ones:" "$foreign"
}

check_library() {
    step "meson install, with clang, as if MPI and the harness's dependencies were missing"
    mkdir only
    cp "$(pkg-config --variable=pcfiledir hwloc)/hwloc.pc" only
    CC=clang CMAKE=false PKG_CONFIG_LIBDIR=$work/only quietly meson setup library source \
        --prefix "$work/prefix" --libdir lib -Dwerror=true -Dmpi=disabled
    quietly meson install -C library
    [ ! -e prefix/bin/skewjoin-bench ] || fail "The harness was built without its dependencies."
    expect_public_names_only --dynamic prefix/lib/libskewjoin.so
    expect_public_names_only prefix/lib/libskewjoin.a

    step "C and C++ programs through pkg-config"
    local flags
    read -ra flags <<<"$(PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig pkg-config --cflags --libs skewjoin)"
    cc -std=c11 -O3 -Wall -Werror example.c "${flags[@]}" -o shared-c
    c++ -O3 -Wall -Werror example.cc "${flags[@]}" -o shared-cc
    cc -O3 -Iprefix/include example.c prefix/lib/libskewjoin.a -lhwloc -lm -pthread -o static-c
    LD_LIBRARY_PATH=prefix/lib expect_example ./shared-c
    LD_LIBRARY_PATH=prefix/lib expect_example ./shared-cc
    expect_example ./static-c

    step "A program on three MPI ranks, through pkg-config"
    [ ! -e prefix/include/skewjoin/mpi.h ] || fail "MPI's header was installed without MPI."
    quietly meson configure library -Dmpi=enabled
    quietly meson install -C library
    expect_public_names_only --dynamic prefix/lib/libskewjoin-mpi.so
    read -ra flags <<<"$(PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig pkg-config --cflags --libs skewjoin-mpi)"
    cc -std=c11 -Wall -Werror source/kernels/tests/mpi_join.c "${flags[@]}" -o mpi-join
    LD_LIBRARY_PATH=$work/prefix/lib mpirun --allow-run-as-root --oversubscribe --timeout 120 \
        --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo -n 3 ./mpi-join

    step "The C and C++ programs with a Meson subproject of a debug build"
    mkdir -p parent/subprojects
    cp example.c example.cc parent
    ln -s "$work/source" parent/subprojects/skewjoin
    cat >parent/meson.build <<'END'
project('parent', 'c', 'cpp', default_options: ['buildtype=debug'])
skewjoin = subproject('skewjoin').get_variable('skewjoin_dep')
executable('c', 'example.c', dependencies: skewjoin)
executable('cc', 'example.cc', dependencies: skewjoin)
END
    build parent/build parent
    expect_example parent/build/c
    expect_example parent/build/cc
    ! grep -e ' -c [^ ]*kernels/' parent/build/compile_commands.json | grep -v -e -O3 ||
        fail "As a subproject, the kernels above were not optimised."
}

# Checks that the package installed in env/ imports, runs a benchmark and draws a report.
use_package() {
    rm -rf report
    env/bin/python -c 'import skewjoin; assert "adaptive" in skewjoin.STRATEGIES'
    quietly env/bin/skewjoin-bench --left-rows 32K --right-rows 8K --out run.json
    quietly env/bin/skewjoin report run.json --out report
    [ -s report/heatmaps.png ] || fail "The installed package drew no report."
}

check_python() {
    local pip=(env/bin/pip install --disable-pip-version-check)
    "$checkout/.venv/bin/python" -m venv env
    quietly "${pip[@]}" build
    quietly env/bin/python -m build --sdist --outdir dist source
    quietly env/bin/python -m build --wheel --outdir dist source
    for source in dist/*.whl dist/*.tar.gz "git+file://$work/source"; do
        step "pip install ${source%%:*}"
        quietly env/bin/pip uninstall --yes skewjoin
        # The wheel has shown that an optimised build works, and it takes twice as long.
        quietly "${pip[@]}" --config-settings=setup-args=-Doptimization=0 "$source"
        use_package
    done
}

check_conda() {
    step "Against conda-forge's SIMDe, hwloc and Google Benchmark"
    quietly micromamba create --yes --prefix "$work/conda" --channel conda-forge \
        simde libhwloc benchmark
    CFLAGS="-isystem $work/conda/include" LDFLAGS="-Wl,-rpath,$work/conda/lib" \
        build newer source -Dpkg_config_path="$work/conda/lib/pkgconfig" -Dharness=enabled -Dwerror=true
    SKEWJOIN_CASES=600 quietly meson test -C newer
    quietly newer/harness/skewjoin-bench --preset ci --out run.json
    grep -E 'dependency (hwloc|benchmark) found' newer/meson-logs/meson-log.txt
}

[ $# -gt 0 ] || set -- library python
for check; do
    "check_$check"
done
