# Unpacks Debian's arm64 libraries into a folder, and writes a Meson cross file there.
#   bash scripts/sysroot.sh ABSOLUTE_FOLDER
# Installing the libraries through multiarch instead would remove some native packages.
# shellcheck shell=bash
set -euo pipefail
root=$1
libdir=$root/usr/lib/aarch64-linux-gnu
mkdir -p "$root"/apt/{lists/partial,cache} "$root/usr/include"
cd "$root/apt"
apt=(apt-get -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache"
    -o APT::Architecture=arm64 -o APT::Architectures::=arm64)
"${apt[@]}" update || true
"${apt[@]}" download libhwloc15 libhwloc-dev libudev1 libcap2 libcmocka0 libcmocka-dev \
    libsimde-dev libxxhash-dev
for package in *.deb; do
    dpkg -x "$package" "$root"
done

cat >"$root/aarch64.ini" <<END
[binaries]
c = 'aarch64-linux-gnu-gcc'
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-L', '/usr/aarch64-linux-gnu', '-E', 'LD_LIBRARY_PATH=$libdir']

[built-in options]
c_args = ['-isystem', '$root/usr/include', '-isystem', '$root/usr/include/aarch64-linux-gnu']
c_link_args = ['-Wl,-rpath-link,$libdir']

[properties]
sys_root = '$root'
pkg_config_libdir = '$libdir/pkgconfig'

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
