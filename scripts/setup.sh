# Functions that install missing packages and build, for the other shell scripts here. Sourcing this
# file changes to the root of the checkout.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

# shellcheck disable=SC2034 # used by the scripts that source this one
BUILD_PACKAGES=(
    gcc g++ git meson ninja-build pkg-config python3-dev python3-venv
    libbenchmark-dev libhwloc-dev libjansson-dev libjemalloc-dev libsimde-dev libxxhash-dev
    zlib1g-dev
)

# shellcheck disable=SC2034
CLUSTER_PACKAGES=(hostname iproute2 libopenmpi-dev openmpi-bin procps util-linux)

step() { printf '\n== %s\n' "$*"; }
fail() { printf '%s\n' "$@" >&2; exit 2; }

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { printf '%s\n' "$output" >&2; return 1; }
}

install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not a Debian system. If a step fails, install the equivalents of: $*"
        return
    fi
    local package missing=() root=()
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    step "Installing ${missing[*]}"
    if [ "$(id -u)" != 0 ]; then
        root=(sudo)
        sudo true 2>/dev/null ||
            fail "Installing needs root. Have this run, then try again:" \
                "  apt-get install ${missing[*]}"
    fi
    # One broken apt source fails the whole update, though the packages may still be installable.
    quietly "${root[@]}" apt-get update || true
    quietly "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-install-recommends "${missing[@]}"
}

# Creates .venv if it is missing. Prefers the system's Python, whose headers python3-dev provides.
make_environment() {
    local python
    [ ! -x .venv/bin/pip ] || return 0
    for python in /usr/bin/python3 python3 python3.1{4,3,2,1}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -m venv --clear .venv
            return
        fi
    done
    fail "skewjoin needs Python 3.11 or newer."
}

# build FOLDER [MESON OPTION...]
build() {
    local folder=$1
    shift
    if [ ! -f "$folder/build.ninja" ]; then
        quietly meson setup "$folder" "$@"
    elif [[ $* == *-Dmpi=enabled* && ! -d $folder/kernels/mpi/libmpi_network.a.p ]]; then
        quietly meson setup --wipe "$folder" "$@" # it was set up before MPI was installed
    fi
    quietly ninja -C "$folder"
}

# install_python REQUIREMENT
install_python() {
    step "Installing the Python package into .venv"
    make_environment
    local pip=(.venv/bin/pip install --disable-pip-version-check)
    quietly "${pip[@]}" meson-python
    # Keeping the build folder makes the next installation incremental.
    PATH=$PWD/.venv/bin:$PATH quietly "${pip[@]}" --no-build-isolation \
        --config-settings=build-dir=build-wheel "$1"
}
