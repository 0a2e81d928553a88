"""A ring all-reduce of large tensors, beside the same in Pallas's TPU interpret mode."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from jobs import PROGRAMS, REPEATS, ROOT, Job, Row, costs


def pallas_seconds() -> list[float]:
    """The medians of the two times that pallas_ring.py prints."""
    command = [sys.executable, str(ROOT / "bench/pallas_ring.py")]
    runs = [map(float, subprocess.check_output(command).split()) for _ in range(REPEATS)]
    return [statistics.median(times) for times in zip(*runs, strict=True)]


def ring(build: Path) -> Iterator[Row]:
    """Our time is the whole job's, with starting MPI, the reference and the results file. Pallas's is one call's."""
    (ours,) = costs(Job(8, [build / "flowverify-dist", PROGRAMS / "ring_16mib.fv"]))
    first_call, second_call = pallas_seconds()
    yield Row("ring of 16 MiB beside Pallas, which compiles and runs", ours.seconds, first_call, "s", 0.2)
    yield Row("ring of 16 MiB beside Pallas, which only runs", ours.seconds, second_call, "s", 0.2)
    yield Row("ring of 16 MiB, largest rank", ours.megabytes, 200, "MB", 1)
