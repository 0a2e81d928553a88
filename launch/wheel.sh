#!/usr/bin/env bash
# Builds the Python package's wheel, which carries the program and its libraries, into build-wheel/dist.
# It needs Debian or a system derived from it, whose packages supply the libraries and their licences.
set -euo pipefail
source "$(dirname "$0")/common.sh"

install_packages "${build_packages[@]}"
use_python_packages "$root/launch/wheel-requirements.txt"
share_objects
work=$root/build-wheel
rm -rf "$work"
pip wheel --disable-pip-version-check --no-deps --config-settings build-dir="$work" --wheel-dir "$work/plain" "$root/python"
wheel unpack --dest "$work/unpacked" "$work"/plain/*.whl
contents=$(echo "$work"/unpacked/*)

# The program has code from each of these, and they may load others.
packages=(libhdf5-openmpi-dev lib{fmt,spdlog,cli11,tomlplusplus,simdjson,hwy}-dev nlohmann-json3-dev)
for library in "$contents"/*.data/data/lib/flowverify/*; do
  # A wheel has no symbolic links, so each library is there twice. Only the name that gets loaded is kept.
  name=$(patchelf --print-soname "$library")
  if [[ $library == */"$name" ]]; then
    patchelf --force-rpath --set-rpath '$ORIGIN' "$library"
    packages+=("$(dpkg-query --search "*/$name" | cut -d: -f1)")
  else
    rm "$library"
  fi
done
licences=$(echo "$contents"/*.dist-info)/licenses
for package in "${packages[@]}"; do
  project=$(dpkg-query --show --showformat '${source:Package}' "$package")
  install -D -m 644 "/usr/share/doc/$package/copyright" "$licences/$project/copyright"
done
# Debian's notices refer to the common licences, and do not repeat their text.
grep -rho '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$licences" | sort -u | xargs cp -t "$licences"

wheel pack --dest-dir "$work/unpacked" "$contents"
# auditwheel checks what the wheel needs from the system, and tags it with the oldest manylinux that has all of it.
# With no patcher, it fails if a library is still missing, and does not add one that has no licence here.
auditwheel repair --patcher none --exclude 'libmpi.so.*' --wheel-dir "$work/dist" "$work"/unpacked/*.whl
