# Shared by the scripts that build the project. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

build_packages=(
  g++ cmake ninja-build openmpi-bin libopenmpi-dev libhdf5-openmpi-dev libspdlog-dev libfmt-dev libcli11-dev
  libtomlplusplus-dev libsimdjson-dev nlohmann-json3-dev libhwy-dev
)

test_packages=("${build_packages[@]}" libgtest-dev libgmock-dev chromium dpkg-dev file git hdf5-tools iproute2)
sanitizer_packages=("${build_packages[@]}" libgtest-dev libgmock-dev clang libclang-rt-dev)
lint_packages=("${build_packages[@]}" libgtest-dev libgmock-dev libbenchmark-dev git clang clang-format clang-tidy)

# Installs those of the named Debian packages that are missing. On other systems CMake says what it lacks.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Lets new builds in folders side by side, such as build and build-wheel, use each other's object files.
share_objects() {
  install_packages ccache
  command -v ccache >/dev/null || return 0
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root CXX=${CXX:-c++}
}

# configure FOLDER [CMAKE OPTIONS...]
configure() {
  local folder=$1 first_time=()
  shift
  [[ -f $folder/CMakeCache.txt ]] || first_time=(-G Ninja -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)
  cmake -S "$root" -B "$folder" --log-level=WARNING "${first_time[@]}" "$@"
}

# Makes $build/venv hold the packages of a requirements file, and puts it on the PATH.
use_python_packages() {
  install_packages python3 python3-venv
  [[ -x $build/venv/bin/pip ]] || python3 -m venv "$build/venv"
  "$build/venv/bin/pip" install --quiet --disable-pip-version-check -r "$1"
  export PATH=$build/venv/bin:$PATH
}

# Unpacks the recordings in ../shared, if it is there, and names their folder in FLOWVERIFY_RECORDINGS.
use_shared_recordings() {
  local archive folder
  for archive in "$root"/../shared/recordings/*.tar.xz; do
    [[ -f $archive ]] || return 0
    install_packages xz-utils
    folder=$build/recordings/$(basename "$archive" .tar.xz)
    if [[ ! -d $folder ]]; then
      mkdir -p "$folder.partial"
      tar -xf "$archive" -C "$folder.partial"
      mv "$folder.partial" "$folder"
    fi
  done
  export FLOWVERIFY_RECORDINGS=$build/recordings
}
