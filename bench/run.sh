#!/usr/bin/env bash
# Builds the benchmarks and prints each figure beside its baseline from the same run. Use an idle machine.
#
#   bench/run.sh [GROUP...]      (default: all)
#
# The groups are recordings, moe, deployment, search, barriers, idle, ring, tokens, loops, unrolled, launches, stages,
# endless, agents, protocols, analysis, kernels and triton.
set -euo pipefail
source "$(dirname "$0")/../launch/common.sh"

install_packages "${build_packages[@]}" libbenchmark-dev
use_python_packages "$root/bench/requirements.txt"
use_shared_recordings
configure "$build" -DFLOWVERIFY_BENCH=ON
cmake --build "$build" --parallel "$(nproc)" --target benchmarks
PYTHONPATH=$root/python/src exec python "$root/bench/run.py" "$build" "$@"
