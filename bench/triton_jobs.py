"""Checking Triton recordings, beside Triton's own interpreter and beside a bare MPI start."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from jobs import REPEATS, Job, Row, bare_start, costs

KERNELS = Path(__file__).with_name("triton_kernels.py")


def recorded(name: str, ranks: int, folder: str) -> Path:
    """Another process records. A job inherits the peak memory of this one, which must therefore not load PyTorch."""
    subprocess.run([sys.executable, KERNELS, name, str(ranks), Path(folder) / name], check=True)
    return Path(folder) / name


def interpreter_seconds(name: str) -> float:
    """Of the launch alone, without starting Python."""
    command = [sys.executable, str(KERNELS), name]
    environment = {**os.environ, "TRITON_INTERPRET": "1"}
    return statistics.median(float(subprocess.check_output(command, env=environment)) for _ in range(REPEATS))


def measure(build: Path) -> Iterator[Row]:
    program = build / "flowverify-dist"
    with tempfile.TemporaryDirectory() as folder:
        for name in ("softmax", "matmul"):
            command = [program, recorded(name, 1, folder)]
            source, every = costs(Job(1, [*command, "--stages", "first"]), Job(1, command))
            baseline = interpreter_seconds(name)
            yield Row(f"Triton {name} beside TRITON_INTERPRET, the source", source.seconds, baseline, "s", 0.2)
            yield Row(f"Triton {name} beside TRITON_INTERPRET, every stage", every.seconds, baseline, "s", 0.2)
        job = Job(8, [program, recorded("all_reduce", 8, folder)])
        floor, every = costs(bare_start(build, 8), job)
        yield Row("Triton all-reduce of 2 MiB on 8 ranks, every stage", every.seconds, floor.seconds, "s", 10)
        yield Row("Triton all-reduce of 2 MiB on 8 ranks, largest rank", every.megabytes, 300, "MB", 1)
