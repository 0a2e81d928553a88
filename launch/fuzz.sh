#!/usr/bin/env bash
# Fuzzes one reader with libFuzzer, under ASan and UBSan. What it finds is left in build/fuzz.
#
#   launch/fuzz.sh fv|recording|tensor_files|triton_manifest|mlir|ptx|trigger [SECONDS] [SEED FOLDERS...]
set -euo pipefail
source "$(dirname "$0")/common.sh"

reader=${1:?name a reader: fv, recording, tensor_files, triton_manifest, mlir, ptx or trigger}
install_packages "${build_packages[@]}" clang libclang-rt-dev
CC=clang CXX=clang++ configure "$build/fuzz" -DFLOWVERIFY_FUZZ=ON -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_CXX_FLAGS="-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
cmake --build "$build/fuzz" --parallel "$(nproc)" --target "${reader}_fuzzer"

seeds=("${@:3}")
[[ ! -d $root/tests/fuzz/seeds/$reader ]] || seeds+=("$root/tests/fuzz/seeds/$reader")
mkdir -p "$build/fuzz/corpus/$reader"
exec "$build/fuzz/tests/fuzz/${reader}_fuzzer" -max_total_time="${2:-1200}" -artifact_prefix="$build/fuzz/" \
  "$build/fuzz/corpus/$reader" "${seeds[@]}"
