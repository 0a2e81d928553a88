#!/usr/bin/env bash
# Installs what is missing, builds, and runs the shipped suite on 8 ranks.
# Arguments go to flowverify-dist in place of that suite, and RANKS sets another number of ranks.
set -euo pipefail
source "$(dirname "$0")/common.sh"

install_packages "${build_packages[@]}"
configure "$build"
cmake --build "$build" --parallel "$(nproc)" --target flowverify-dist
if (($# == 0)); then
  set -- "$root/configs/flowverify.toml"
  echo "running the shipped suite, $1"
fi
exec "$root/launch/mpirun.sh" -n "${RANKS:-8}" "$build/flowverify-dist" "$@"
