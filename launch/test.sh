#!/usr/bin/env bash
# Installs what is missing, builds, and runs the GoogleTest and end-to-end tests. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/common.sh"

install_packages "${test_packages[@]}"
use_python_packages "$root/tests/requirements.txt"
use_shared_recordings
share_objects
configure "$build" -DFLOWVERIFY_TESTS=ON
cmake --build "$build" --parallel "$(nproc)"

ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure
cd "$root"
FLOWVERIFY_BUILD=$build FLOWVERIFY_DIST=$build/flowverify-dist python -m pytest "$@"
