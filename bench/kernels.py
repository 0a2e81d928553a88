"""The speed of matrix products on one thread, each beside PyTorch's from the same run.

Usage: python bench/kernels.py build/bench/bench_kernels [FILTER]

Both sides are timed in CPU time, and the best of a few rounds counts. Each round times everything once, since a shared
host's speed changes from one second to the next.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch

ROUNDS = 7
SECONDS = 0.03  # for one figure in one round
MATMUL_TARGET = 0.7
TORCH_TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


class Row(NamedTuple):
    work: str
    figure: float
    baseline: float
    target: float  # the least ratio that meets it
    unit: str

    @property
    def ratio(self) -> float:
        return self.figure / self.baseline


def seconds_per_call(work: Callable[[], object]) -> float:
    work()
    start, calls = time.process_time(), 0
    while (spent := time.process_time() - start) < SECONDS:
        for _ in range(calls + 1):
            work()
        calls += calls + 1
    return spent / calls


def pytorch_seconds(type_name: str, m: int, k: int, n: int, layout: str) -> float:
    """The quickest of PyTorch's ways: in that type, or by converting to float32 and back."""
    dtype = TORCH_TYPES[type_name]
    a = (torch.rand(m, k) * 4).to(dtype)
    b = (torch.rand(k, n) * 4).to(dtype) if layout == "plain" else (torch.rand(n, k) * 4).to(dtype).T
    out = torch.empty(m, n, dtype=dtype)
    best = seconds_per_call(lambda: out.copy_(torch.mm(a.float(), b.float())))

    # On a CPU with no instructions for a type, its own product can take minutes. A corner of it shows that.
    rows, columns = min(m, 32), min(n, 512)
    if seconds_per_call(lambda: torch.mm(a[:rows], b[:, :columns])) * (m * n) / (rows * columns) > 10 * best:
        return best
    return min(best, seconds_per_call(lambda: torch.mm(a, b, out=out)))


def run_benchmarks(program: Path, name_filter: str) -> dict[str, dict[str, Any]]:
    options = [f"filter=^matmul.*({name_filter})", f"min_time={SECONDS}", "format=json"]
    output = subprocess.run([program, *(f"--benchmark_{each}" for each in options)], capture_output=True, check=True)
    return {run["name"]: run for run in json.loads(output.stdout)["benchmarks"]}


def matmul_row(name: str, seconds: float) -> Row:
    _, type_name, size, layout = name.split("/")
    m, k, n = map(int, size.split("x"))
    ours, theirs = (2e-9 * m * k * n / each for each in (seconds, pytorch_seconds(type_name, m, k, n, layout)))
    return Row(f"matmul {type_name} {size}, {layout}", ours, theirs, MATMUL_TARGET, "Gop/s")


def measure_round(program: Path, name_filter: str) -> list[Row]:
    return [matmul_row(name, run["cpu_time"] / 1e9) for name, run in run_benchmarks(program, name_filter).items()]


def measure(program: Path, name_filter: str = ".") -> list[Row]:
    torch.set_num_threads(1)
    rounds = [measure_round(program, name_filter) for _ in range(ROUNDS)]
    return [
        tries[0]._replace(figure=max(row.figure for row in tries), baseline=max(row.baseline for row in tries))
        for tries in zip(*rounds, strict=True)
    ]


if __name__ == "__main__":
    for row in measure(Path(sys.argv[1]).resolve(), *sys.argv[2:]):
        verdict = "" if row.ratio >= row.target else f"  below {row.target:.0%}"
        print(f"{row.work:42}{row.figure:7.1f} against{row.baseline:7.1f} {row.unit:6}{row.ratio:6.0%}{verdict}")
